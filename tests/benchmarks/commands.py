"""Each command on a small input, a usual one and one ten times as large; and the library's step.

python -m tests.benchmarks.commands
python -m tests.benchmarks.commands --only replay steps --sizes small usual

`train` needs the neural extra, and runs only if named. Commands that use a broker are in bus.py.
"""

import argparse
import contextlib
import os
import subprocess
import tempfile
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from itertools import islice
from pathlib import Path

import psutil

from digesta.base.times import MS_PER_DAY, rfc3339
from digesta.estimator import Estimator, prepare
from digesta.formats.plant_file import example_text, parse_plant
from digesta.formats.substrates import library_names
from digesta.simulator.faults import LoadChange
from digesta.simulator.scenario import Scenario
from digesta.simulator.truth import simulate
from tests.programs import DIGESTA

SIZES = ("small", "usual", "large")
SIZED = {
    "check": ("check {five_minute_log}", "days", (1, 36.5, 365)),
    "replay": ("replay {five_minute_log} --out out.csv", "days", (1, 36.5, 365)),
    "report": ("replay {hourly_log} --out out.csv --report report", "days", (1, 10, 100)),
    "smooth": ("replay {hourly_log} --out out.csv --smooth", "days", (1, 10, 100)),
    "forecast": ("forecast {hourly_log}", "days", (1, 10, 100)),
    "tune": ("tune {hourly_log} --out tuned.toml --rounds 1", "days", (2, 4, 40)),
    "twin": ("twin --duration-days {}", "days", (1, 5, 50)),
    "benchmark": ("benchmark --series {}", "series", (1, 2, 20)),
    "train": (
        "train --example simple --days 2 --trials 1 --steps {0} --plants {0}",
        "steps and plants",
        (16, 128, 1280),
    ),
}
STEP_MINUTES = {"five_minute_log": 5, "hourly_log": 60}


def memory_mb(pid):
    """Of a process and its workers. A library that they share counts once for each."""
    total = 0
    with contextlib.suppress(psutil.NoSuchProcess):
        for process in (parent := psutil.Process(pid), *parent.children()):
            total += process.memory_info().rss
    return round(total / 1e6)


def run(title, arguments, **environment):
    """Memory is sampled, since the kernel's own peak starts at that of this process."""
    start, peak_mb = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as log, ThreadPoolExecutor() as threads:
        command = [*DIGESTA, *arguments.split()]
        child = subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | environment)
        ended = threads.submit(os.wait4, child.pid, 0)
        while not wait([ended], timeout=0.05).done:
            peak_mb = max(peak_mb, memory_mb(child.pid))
        seconds, (_, status, usage) = time.perf_counter() - start, ended.result()
        child.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        # A twin that misses a criterion has status 1, and its report all the same.
        assert "The report is" in (output := log.read()) or child.returncode == 0, output
    cpu = usage.ru_utime + usage.ru_stime
    print(f"{title:36}{seconds:7.2f} s{cpu:7.2f} s of CPU{peak_mb:6} MB", flush=True)
    return seconds


@cache
def simulated_log(step_minutes, days):
    """The arguments for a log of the simple plant, and for its plant file at this step."""
    text = example_text("simple").replace("step_minutes = 60", f"step_minutes = {step_minutes}")
    config, name = parse_plant(tomllib.loads(text)), f"{step_minutes}-{days}"
    Path(f"{name}.toml").write_text(text)
    with Path(f"{name}.csv").open("w") as log:
        print("time", *config.channels, sep=",", file=log)
        for moment in islice(simulate(config, Scenario()), int(days * MS_PER_DAY / config.step_ms)):
            values = {reading.channel: f"{reading.value:.6g}" for reading in moment.batch.inputs}
            print(rfc3339(moment.batch.t_ms), *map(values.get, config.channels), sep=",", file=log)
    return f"{name}.csv --config {name}.toml"


def sized(name, size):
    command, unit, amounts = SIZED[name]
    amount = amounts[SIZES.index(size)]
    logs = {
        log: simulated_log(step, amount) for log, step in STEP_MINUTES.items() if log in command
    }
    run(f"{name}, {amount} {unit}", command.format(amount, **logs))


def unsized():
    for command in ("--help", "init", "check plant.toml", "rules --config plant.toml"):
        run(command, command)


def campaign():
    for seeds in (100, 300):
        command = f"twin --seeds {seeds} --processes"
        one, two = (run(f"{seeds} twins, {n} processes", f"{command} {n}") for n in (1, 2))
        print(f"{one / two:.2f} times as fast")


def cold():
    run("a first replay, which compiles", f"replay {simulated_log(60, 1)}", DIGESTA_CACHE_DIR="new")


def steps():
    """A new plant file's filter, over 20 days or 600 steps."""
    farm = tomllib.loads(example_text("simple")) | {"filter": {}}
    feeds = [{"name": name, "substrate": name, "nominal_t_per_d": 4} for name in library_names()]
    large = tomllib.loads(example_text("multi-stage")) | {"filter": {}, "feeds": feeds[:10]}
    large["sensors"] = large["sensors"][:3]
    calm, overfed = Scenario(), Scenario(load_changes=(LoadChange(12, day=1),))
    for title, tables, scenario in (
        ("one tank, steps of a minute", farm | {"step_minutes": 1}, calm),
        ("one tank, steps of an hour", farm, calm),
        ("one tank, steps of a day", farm | {"step_minutes": 1440}, calm),
        ("one tank that sours", farm, overfed),
        ("three tanks and ten substrates", large, calm),
    ):
        config = parse_plant(tables)
        count = min(round(20 * 1440 / config.step_minutes), 600)
        moments = list(islice(simulate(config, scenario), count + 1))
        estimates, start = Estimator(config).run(m.batch for m in moments), time.process_time()
        next(estimates)
        first = time.process_time()
        sizes = [len(belief.mixture) for belief, _ in estimates]
        step_ms = (time.process_time() - first) / count * 1e3
        print(
            f"{title:34}prior {first - start:5.2f} s, step {step_ms:6.2f} ms, "
            f"{sum(sizes) / count:.1f} Gaussians",
            flush=True,
        )


def main():
    others = {part.__name__: part for part in (unsized, steps, campaign, cold)}
    parser = argparse.ArgumentParser(description=__doc__)
    usual = [name for name in SIZED | others if name != "train"]
    parser.add_argument("--only", nargs="+", choices=SIZED | others, default=usual)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES)
    options = parser.parse_args()
    prepare()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name in options.only:
            if name in others:
                others[name]()
            else:
                for size in options.sizes:
                    sized(name, size)


if __name__ == "__main__":
    main()
