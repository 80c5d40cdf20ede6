"""How long `digesta forecast` takes, from the start of its process to its end.

python -m tests.benchmarks.forecast_speed
"""

import argparse
import tempfile
import time
import tomllib
from itertools import islice
from pathlib import Path

import tomlkit

from digesta.formats.plant_file import example_text, parse_plant
from digesta.simulator.scenario import Scenario
from digesta.simulator.truth import simulate
from tests.bridge.desk import Desk
from tests.bridge.plants import ticked
from tests.programs import digesta
from tests.rough_plants import farm_tables

HOURS = 72


def stored(tables, folder):
    """The arguments for a node's store that holds three days of this plant."""
    tables = tables | {"bus": {"clock": "stream", "coalesce_seconds": 0}}
    config = parse_plant(tables)
    rows = [
        {
            "t": moment.batch.t_ms // 1000,
            "values": {r.channel: r.value for r in moment.batch.inputs},
        }
        for moment in islice(simulate(config, Scenario()), HOURS)
    ]
    Desk(config, folder / "store").send(*ticked(rows)).settle()
    (folder / "plant.toml").write_text(tomlkit.dumps(tables))
    return folder / "store", "--config", folder / "plant.toml"


def best_seconds(repeats, *arguments):
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        digesta("forecast", *arguments).check_returncode()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats = parser.parse_args().repeats
    three_tanks = tomllib.loads(example_text("multi-stage")) | {"limits": {"fos_tac": 0.8}}
    for name, tables in {
        "one tank": farm_tables(ammonia_tolerance=2),
        "three": three_tanks,
    }.items():
        with tempfile.TemporaryDirectory() as folder:
            arguments = stored(tables, Path(folder))
            plain = best_seconds(repeats, *arguments)
            drawn = best_seconds(repeats, *arguments, "--plot", Path(folder, "ahead.png"))
            print(f"{name}: {plain:.2f} s, and {drawn:.2f} s with a plot")


if __name__ == "__main__":
    main()
