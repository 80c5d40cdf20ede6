"""Plants that are quick to filter, and simulated runs of them."""

import tomllib
from functools import cache

import numpy as np

from digesta.formats.plant_file import example_text, parse_plant
from digesta.neural.calibration import batches_of
from digesta.neural.plants import varied_plants
from digesta.neural.quantities import quantities
from digesta.neural.ticks import Record
from digesta.simulator.recipe import generate


def quick(example="benchmark", filter_settings=(), **changes):
    tables = tomllib.loads(example_text(example))
    tables["filter"] |= {"prior_members": 512, "hypotheses": 1, **dict(filter_settings)}
    return parse_plant(tables | changes)


@cache
def series():
    """One of each mode."""
    return generate(4, seed=7)


def simulated(config, days, seed):
    """The batches of a plant whose step is a tick, and its true quantities."""
    plants = next(varied_plants(config, days, 8, np.random.default_rng(seed)))
    record = Record(*(values[..., :1] for values in plants.record))
    truth = quantities(config.plant(), np.moveaxis(plants.states[..., 0], 0, -1))
    return list(batches_of(config, record)), truth
