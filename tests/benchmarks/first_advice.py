"""The feed advice on simulated farm plants, a month after `digesta init` fitted their tolerance.

python -m tests.benchmarks.first_advice
"""

import argparse
from itertools import count, islice

import numpy as np

from digesta.estimator import Estimator
from digesta.estimator.advice import feed_advice
from digesta.estimator.tolerance import fitting_tolerance
from digesta.formats.plant_file import parse_plant
from digesta.twin.results import text_table
from tests.benchmarks.forecasts import AHEAD_DAYS, passes
from tests.rough_plants import RATIO, rough_plant

DAYS = 30
CALM = 0.2
LABORATORY = ("none", "once", "weekly")


def drawn_plant(seed):
    """A plant under its limit, with a tolerance of 1 to 4, and its highest FOS/TAC."""
    draws = count(100 * seed)
    while True:
        plant = rough_plant(next(draws), 1440, DAYS + AHEAD_DAYS + 1, (1, 4), most_ratio=0.4)
        ratio = max(moment.outputs[0, RATIO] for moment in islice(plant.moments(), DAYS + 1))
        if ratio < 0.4:
            return plant, ratio


def advised_load(plant, laboratory):
    """`once` gives `init` one result and the filter no titration. `none` gives neither."""
    tables = plant.tables | {"history": {}} if laboratory == "none" else plant.tables
    tank = tables["tanks"][0] | {"ammonia_tolerance": fitting_tolerance(parse_plant(tables))}
    estimator = Estimator(config := parse_plant(tables | {"tanks": [tank]}))
    unread = () if laboratory == "weekly" else ("fos", "tac")
    *_, (belief, _) = estimator.run(
        batch._replace(inputs=tuple(item for item in batch.inputs if item.channel not in unread))
        for *_, batch in islice(plant.moments(), DAYS + 1)
    )
    nominal = np.tile(config.nominal_t_per_d, (AHEAD_DAYS, 1))
    return feed_advice(estimator, belief, nominal)["factor"] or 0.0


def row(plants, laboratory):
    loads = np.array([advised_load(plant, laboratory) for plant in plants])
    passed = sum(passes(plant, DAYS, load) for plant, load in zip(plants, loads, strict=True))
    counts = len(loads), (loads < 1).sum(), (loads < 0.6).sum(), passed
    return [laboratory, *map(str, counts), f"{np.median(loads):.0%}"]


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=40)
    parser.add_argument("--first-seed", type=int, default=1000)
    options = parser.parse_args(arguments)
    drawn = [drawn_plant(options.first_seed + run) for run in range(options.runs)]
    rows = [["plants", "laboratory", "runs", "cut", "cut by over 40 %", "passed", "median load"]]
    for name, calm in (("calm", True), ("strained", False)):
        if plants := [plant for plant, ratio in drawn if (ratio < CALM) == calm]:
            rows += [[name, *row(plants, laboratory)] for laboratory in LABORATORY]
    print(text_table(rows))


if __name__ == "__main__":
    main()
