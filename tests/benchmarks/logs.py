"""Time and peak memory of reading and replaying large logs: python -m tests.benchmarks.logs"""

import argparse
import os
import subprocess
import tempfile
import time
from datetime import datetime, timedelta
from itertools import islice
from pathlib import Path

import numpy as np
from openpyxl import Workbook

from tests.programs import DIGESTA

START = datetime(2025, 11, 1)  # noqa: DTZ001
ROWS = (8000, 80_000, 800_000, 10_000_000)
MOST_WORKBOOK_ROWS = 800_000
"""Near the limit of a workbook's size."""
TYPICAL = {"q_gas": (1500, 15), "q_ch4": (780, 8), "ph": (7.4, 0.02), "feed_maize": (10, 0.3)}


def rows(count, seconds=1):
    """A time and four values as text, with as many digits as a logger gives."""
    rng, (mean, std) = np.random.default_rng(0), np.array(list(TYPICAL.values())).T
    cells = [
        [f"{value:.6g}" for value in row] for row in rng.normal(mean, std, (min(count, 200_003), 4))
    ]
    for row in range(count):
        yield START + timedelta(seconds=row * seconds), cells[row % len(cells)]


def wide(count, seconds=1):
    yield f"time,{','.join(TYPICAL)}\n"
    yield from (f"{t.isoformat()}Z,{','.join(cells)}\n" for t, cells in rows(count, seconds))


def long(count):
    yield "time,channel,value\n"
    for t, cells in rows(count // len(TYPICAL), seconds=4):
        yield from (f"{t}Z,{name},{cell}\n" for name, cell in zip(TYPICAL, cells, strict=True))


def german(count):
    yield f"Datum;Uhrzeit;{';'.join(TYPICAL)}\n"
    for t, cells in rows(count):
        yield f"{t.day:02}.{t.month:02}.{t.year};{t.time()};{';'.join(cells).replace('.', ',')}\n"


def write_text(path, lines):
    with path.open("w") as file:
        while chunk := list(islice(lines, 100_000)):
            file.writelines(chunk)


def wide_workbook(count):
    yield ["time", *TYPICAL]
    yield from ([t, *map(float, cells)] for t, cells in rows(count))


def long_workbook(count):
    yield ["time", "channel", "value"]
    for t, cells in rows(count // len(TYPICAL), seconds=4):
        yield from ([t, name, float(cell)] for name, cell in zip(TYPICAL, cells, strict=True))


def write_workbook(path, lines):
    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    for cells in lines:
        sheet.append(cells)
    book.save(path)


def measure(name, command, log, *options, plant=None):
    chosen = ("--config", plant) if plant else ("--example", "simple")
    arguments = [command, log, *chosen, "--zone", "Europe/Berlin", *options]
    start = time.perf_counter()
    with subprocess.Popen([*DIGESTA, *arguments], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
    assert status == 0, f"{name} failed"
    seconds, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    size, peak = log.stat().st_size / 1e6, usage.ru_maxrss / 1e3
    print(f"{name:40}{size:6.1f} MB file {seconds:6.1f} s, CPU {cpu:6.1f} s, peak {peak:5.0f} MB")


def time_reading(folder, layout, count):
    is_workbook = layout.__name__.endswith("workbook")
    if is_workbook and count > MOST_WORKBOOK_ROWS:
        return
    log = folder / ("log.xlsx" if is_workbook else "log.csv")
    (write_workbook if is_workbook else write_text)(log, layout(count))
    measure(f"read {count:,} rows, {layout.__name__}", "check", log)


def time_replays(folder, count):
    log, plant, out = (folder / name for name in ("log.csv", "plant.toml", "estimates.csv"))
    write_text(log, long(count))
    measure(f"replay {count:,} rows, long", "replay", log, "--out", out)
    text = subprocess.check_output([*DIGESTA, "init", "-", "--example", "simple"], text=True)
    plant.write_text(text.replace("step_minutes = 60", "step_minutes = 5"))
    steps = 105_120 * count // ROWS[-1]
    write_text(log, wide(steps, seconds=300))
    measure(f"replay {steps:,} steps of 5 min", "replay", log, "--out", out, plant=plant)


def main():
    layouts = {one.__name__: one for one in (wide, german, long, wide_workbook, long_workbook)}
    cases = (*layouts, "replays")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", type=int, default=ROWS)
    parser.add_argument("--only", nargs="+", choices=cases, default=cases)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in filter(layouts.get, options.only):
            for count in options.rows:
                time_reading(Path(folder), layouts[name], count)
        if "replays" in options.only:
            time_replays(Path(folder), max(options.rows))


if __name__ == "__main__":
    main()
