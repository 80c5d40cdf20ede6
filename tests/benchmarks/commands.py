"""Whole commands, and the library's step, on plants and logs of several sizes.

python -m tests.benchmarks.commands
python -m tests.benchmarks.commands --only steps
"""

import argparse
import os
import subprocess
import tempfile
import time
import tomllib
from itertools import islice
from pathlib import Path

from digesta.estimator import Estimator, prepare
from digesta.formats.plant_file import example_text, parse_plant
from digesta.formats.substrates import library_names
from digesta.simulator.faults import LoadChange
from digesta.simulator.scenario import Scenario
from digesta.simulator.truth import simulate
from tests.programs import DIGESTA


def run(title, *arguments, **environment):
    start = time.perf_counter()
    command, quiet = [*DIGESTA, *map(str, arguments)], subprocess.DEVNULL
    child = subprocess.Popen(command, stdout=quiet, stderr=quiet, env=os.environ | environment)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode, seconds = os.waitstatus_to_exitcode(status), time.perf_counter() - start
    cpu = usage.ru_utime + usage.ru_stime
    print(f"{title:44}{seconds:7.2f} s{cpu:7.2f} s of CPU   status {child.returncode}", flush=True)
    return seconds


def commands(folder):
    run("--help", "--help")
    run("init", "init", "--out", folder / "plant.toml")
    run("check", "check", "--example", "benchmark")
    for rows in (1, 1440, 14_400):
        config, log = parse_plant(tomllib.loads(example_text("simple"))), folder / "log.csv"
        inputs = (i for m in islice(simulate(config, Scenario()), rows) for i in m.batch.inputs)
        stamp = "%Y-%m-%dT%H:%MZ"
        lines = (f"{time.strftime(stamp, time.gmtime(i[0] / 1e3))},{i[1]},{i[2]}" for i in inputs)
        log.write_text("\n".join(["time,channel,value", *lines]))
        run(
            f"replay, {rows} steps", "replay", "--example", "simple", log, "--out", folder / "o.csv"
        )
    for days in (5, 50):
        run(f"twin, {days} days", "twin", "--duration-days", days, "--out", folder / "twin")


def campaign(folder):
    arguments = ("twin", "--seeds", 100, "--out", folder / "campaign", "--processes")
    one, two = (run(f"100 twins, {count} processes", *arguments, count) for count in (1, 2))
    print(f"{one / two:.2f} times as fast")


def cold(folder):
    log = folder / "row.csv"
    log.write_text("time,ph\n2026-01-01T00:00Z,7.4\n2026-01-01T01:00Z,7.4\n")
    for title in ("first start", "second start"):
        run(title, "replay", "--example", "simple", log, DIGESTA_CACHE_DIR=str(folder / "cache"))


def steps(_):
    """A new plant file's filter, over 20 days or 600 steps."""
    farm = tomllib.loads(example_text("simple")) | {"filter": {}}
    feeds = [{"name": name, "substrate": name, "nominal_t_per_d": 4} for name in library_names()]
    large = tomllib.loads(example_text("multi-stage")) | {"filter": {}, "feeds": feeds[:10]}
    large["sensors"] = large["sensors"][:3]
    calm, overfed = Scenario(), Scenario(load_changes=(LoadChange(12, day=1),))
    prepare()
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


if __name__ == "__main__":
    parts = {part.__name__: part for part in (commands, steps, campaign, cold)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    with tempfile.TemporaryDirectory() as name:
        for part in parser.parse_args().only:
            parts[part](Path(name))
