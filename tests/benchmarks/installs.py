"""Installs the last commit as users do, outside the checkout, and runs it.

`wheel` gives pip a wheel and takes the newest dependencies. `lowest` gives uv a git URL and takes
the lowest that pyproject.toml allows. Both need git and uv on the PATH, and `lowest` Mosquitto.
"""

import argparse
import json
import os
import resource
import socket
import subprocess
import sys
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[2]
DEMO = "digesta demo --duration-days 1"
TWIN = "digesta twin --example benchmark --duration-days 1"
SAMPLE = (
    "tests/formats tests/filtering/test_ukf.py tests/filtering/test_smoother.py "
    "tests/estimator/test_tables.py tests/cli/test_init.py tests/cli/test_replay.py "
    "tests/bridge/test_decoding.py tests/bridge/test_node.py::"
    "test_json_from_mosquitto_pub_gives_the_numbers_of_replay_and_sound_metrics"
)


class Site:
    """A folder with a clone, a venv and a cache of its own, in which commands run."""

    def __init__(self, folder):
        self.folder, self.cache = folder, folder / "cache"
        self.env = {name: text for name, text in os.environ.items() if name[:6] != "PYTHON"} | {
            "PATH": f"{folder / 'venv/bin'}{os.pathsep}{os.environ['PATH']}",
            "VIRTUAL_ENV": str(folder / "venv"),
            "DIGESTA_CACHE_DIR": str(self.cache),
            "CI": "true",  # A missing program fails a test, and does not skip it.
        }

    def start(self, command, *more, **variables):
        return subprocess.Popen(
            [*command.split(), *more],
            cwd=self.folder,
            env=self.env | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def run(self, command, *more, statuses=(0,), **variables):
        process = self.start(command, *more, **variables)
        output = process.communicate()[0]
        assert process.returncode in statuses, f"{command}: status {process.returncode}\n{output}"
        return output

    def demo(self, out, **variables):
        output = self.run(f"{DEMO} --out {out}", **variables)
        assert (self.folder / out / "overview.png").is_file(), output
        return output

    def twin(self, out, options):
        """Status 1 is also a missed criterion, which a single day may well give."""
        output = self.run(f"{TWIN} --out {out} {options}", statuses=(0, 1))
        assert (self.folder / out / "report.html").is_file(), output
        return json.loads((self.folder / out / "summary.json").read_text("utf-8"))

    def compiled(self):
        return {path: path.stat().st_mtime_ns for path in self.cache.rglob("*.nb?")}


def install_wheel(site):
    site.run("uv build --wheel --out-dir dist clone")
    (wheel,) = site.folder.glob("dist/*.whl")
    tracked = site.run("git -C clone ls-files */src/*").split()
    differing = {name.partition("/src/")[2] for name in tracked} ^ {
        name for name in zipfile.ZipFile(wheel).namelist() if name.startswith("digesta/")
    }
    assert not differing, f"in the sources or in the wheel, but not in both: {differing}"
    site.run("pip install --no-compile", wheel)


def install_wheel_extras(site):
    (wheel,) = site.folder.glob("dist/*.whl")
    site.run("pip install --no-compile", f"{wheel}[cluster,neural]")


def install_lowest(site):
    # Given the URL alone, uv takes digesta for the only direct dependency, and the rest newest.
    site.run(
        "uv pip compile clone/pyproject.toml --resolution lowest-direct "
        "--extra cluster --extra neural --output-file lowest.txt"
    )
    requirement = f"digesta[cluster,neural] @ git+{(site.folder / 'clone').as_uri()}"
    site.run("uv pip install --constraint lowest.txt pytest pytest-timeout hypothesis", requirement)


def first_run(site):
    assert not site.compiled()
    site.demo("first")


def two_first_runs(site):
    assert not site.compiled()
    with ThreadPoolExecutor() as threads:
        list(threads.map(site.demo, ("one", "other")))


def second_run(site):
    before = site.compiled()
    site.demo("second")
    assert before
    assert site.compiled() == before, "the second run compiled again"


def unwritable_cache(site):
    """Not even root can make a folder inside a file."""
    scratch = Path(tempfile.mkdtemp(dir=site.folder))
    cache = site.folder / "clone/LICENSE/cache"
    output = site.demo("unwritable", DIGESTA_CACHE_DIR=str(cache), TMPDIR=str(scratch))
    assert "set DIGESTA_CACHE_DIR" in output, output
    assert not list(scratch.iterdir()), "temporary files were left behind"


def missing_extras(site):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        cluster = f"--seeds 2 --scheduler tcp://127.0.0.1:{unused.getsockname()[1]}"
        for extra, options in {"neural": "--estimator fused", "cluster": cluster}.items():
            output = site.run(f"{TWIN} {options}", statuses=(2,))
            assert f'pip install ".[{extra}]"' in output, output


def neural_extra(site):
    fused = site.twin("neural", "--estimator fused")
    assert fused["failed_steps"] == 0
    assert fused["blocks"] != fused["others"]["ukf"]["blocks"]


def training(site):
    site.run("digesta train --example simple --days 2 --steps 20 --plants 16 --trials 4")
    assert (site.folder / "observer.npz").is_file()


def cluster_extra(site):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    address, quiet = f"tcp://127.0.0.1:{port}", "--no-dashboard --dashboard-address 127.0.0.1:0"
    with (
        serving(site, f"dask scheduler --host 127.0.0.1 --port {port} {quiet}", "Scheduler at"),
        serving(site, f"dask worker {address} --host 127.0.0.1 --nthreads 1 {quiet}", "Registered"),
    ):
        on_dask = site.twin("cluster", f"--seeds 2 --scheduler {address}")
    assert on_dask == site.twin("local", "--seeds 2 --processes 1")


@contextmanager
def serving(site, command, ready):
    with site.start(command) as server:
        try:
            assert any(ready in line for line in server.stdout), f"{command} did not start"
            yield
        finally:
            server.terminate()
            server.communicate()


def sample_of_tests(site):
    tests = (f"clone/{test}" for test in SAMPLE.split())
    print(site.run("pytest -q --tb=short", *tests).splitlines()[-1])


EXTRAS = (neural_extra, training, cluster_extra)
WAYS = {
    "wheel": (
        *(install_wheel, two_first_runs, second_run, missing_extras),
        *(install_wheel_extras, *EXTRAS),
    ),
    "lowest": (install_lowest, first_run, second_run, *EXTRAS, sample_of_tests, unwritable_cache),
}


def cpu_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("way", choices=WAYS)
    parser.add_argument("folder", type=Path, help="outside the checkout; it is kept")
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--only", nargs="+", metavar="STEP", help="go on in an earlier folder")
    options = parser.parse_args()
    steps = {step.__name__: step for step in WAYS[options.way]}
    site = Site(options.folder.resolve())
    if not options.only:
        site.folder.mkdir(parents=True)
        site.run("git clone", ROOT, "clone")
        subprocess.run([options.python, "-m", "venv", site.folder / "venv"], check=True)
    for name in options.only or steps:
        before = cpu_seconds()
        steps[name](site)
        print(f"{name}: passed in {cpu_seconds() - before:.0f} s of CPU", flush=True)


if __name__ == "__main__":
    main()
