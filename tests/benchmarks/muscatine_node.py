"""Sends Muscatine's daily feeds, gas and pH through `digesta replay` and through a live node.

python -m tests.benchmarks.muscatine_node LABS-raw.csv

The record is converted to replay's plain columns, and the plant file has only the example's tank
and substrates, with the default filter. It needs Mosquitto.
"""

import argparse
import tempfile
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import tomlkit

from digesta.formats.plant_file import example_text
from digesta.plant import N_STATES, STATE_NAMES
from tests.benchmarks.muscatine import HALVES, PH, daily_feeds_m3, daily_gas_m3, read_record
from tests.bridge.live import Process, Watcher
from tests.mosquitto import Mosquitto
from tests.programs import digesta

DAY = pd.Timedelta(days=1)
DAYS_PER_BURST = 25


def plain_plant():
    example = tomllib.loads(example_text("muscatine"))
    kept = ("name", "substrate", "nominal_t_per_d")
    return {key: example[key] for key in ("name", "step_minutes", "tanks", "substrates")} | {
        "feeds": [{key: feed[key] for key in kept} for feed in example["feeds"]],
        "sensors": [
            {"name": "q_gas", "measures": "q_gas", "std": 250}
            | {"reports": "mean", "interval_minutes": 1440},
            {"name": "ph", "measures": "ph", "std": 0.06},
        ],
    }


def plain_log(record):
    """A day's feed holds from its start, and its gas and pH are stamped at its end."""
    read = pd.DataFrame({"q_gas": daily_gas_m3(record), "ph": record[PH].mean(axis=1)})
    log = daily_feeds_m3(record).join(read.shift(freq=DAY), how="outer").dropna(how="all")
    return log.tz_localize("UTC").rename_axis("time")


def through_node(folder, plant_file, log):
    """The 41 states at each step. The clock ticks on days with no readings too."""
    log = log.asfreq("D")
    with Mosquitto(folder) as broker, Watcher(broker, "muscatine") as watcher:
        flags = ("--config", plant_file, "--broker", broker.address, "--clock", "stream")
        with Process(folder, "node", *flags, "--metrics", "127.0.0.1:0"):
            watcher.wait_until("online")
            for first in range(0, len(log), DAYS_PER_BURST):
                for time, row in log[first : first + DAYS_PER_BURST].iterrows():
                    t = int(time.timestamp())
                    if values := row.dropna().to_dict():
                        watcher.send(("readings", {"t": t, "values": values}))
                    watcher.send(("tick", {"t": t}))
                watcher.wait_for_step(t)
        steps = watcher.out.last_revisions()
    return np.array([steps[t][0][:N_STATES] for t in sorted(steps)])


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", help="LABS-raw.csv, unchanged")
    log = plain_log(read_record(parser.parse_args(arguments).path))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        plant_file, log_file, out = (folder / f for f in ("plant.toml", "log.csv", "out.csv"))
        plant_file.write_text(tomlkit.dumps(plain_plant()))
        log.to_csv(log_file)
        digesta("replay", "--config", plant_file, log_file, "--out", out).check_returncode()
        exactly = dict.fromkeys(STATE_NAMES, float)
        table = pd.read_csv(out, index_col=0, parse_dates=True, converters=exactly)
        live = through_node(folder, plant_file, log)

    states = table[list(STATE_NAMES)].to_numpy()
    finite, equal = np.isfinite(states).all(), np.array_equal(states, live)
    failed = table["flags"].fillna("").str.contains("step_failed").sum()
    print(f"days: {len(table) - 1}; finite: {finite}; equal in the node: {equal}; failed: {failed}")
    gas = log["q_gas"].reindex(table.index)
    errors = pd.DataFrame({"filter": table["q_gas_predicted"], "persistence": gas.ffill().shift()})
    errors = errors.sub(gas, axis=0).shift(freq=-DAY).dropna()
    for half, days in HALVES.items():
        rmse = np.sqrt((errors[days] ** 2).mean()).map("{:.0f}".format).to_dict()
        print(f"{half} half, one-day gas RMSE in m³/d:", *(f"{k} {v}" for k, v in rmse.items()))
    if not (finite and equal):
        raise SystemExit(1)


if __name__ == "__main__":
    main()
