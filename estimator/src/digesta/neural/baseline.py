"""The model run blind on the known feed, and how it would differ with other kinetics."""

from typing import NamedTuple

import numpy as np

from digesta.base.arrays import Array, Indices
from digesta.estimator.sensors import sensor_matrix
from digesta.formats.plant_file import PlantFile
from digesta.neural.quantities import compress, quantities
from digesta.neural.ticks import tick_days
from digesta.plant import KINETIC_NAMES

PROBES = (("k_dis_PS",), ("k_dis_PF",), ("k_m_pro", "k_m_ac"))
"""The constants that the sensors say most about. Each group is raised in a run of its own."""
PROBE_STEP = 0.1
_LOG_FACTORS = PROBE_STEP * np.array(
    [[name in probe for probe in ((), *PROBES)] for name in KINETIC_NAMES]
)
_RTOL = 1e-2


class WarmUp(NamedTuple):
    """How the baseline reaches its start. With no feed of its own it takes the first reported."""

    days: float
    feed_t_per_d: list[float] | None

    @classmethod
    def of(cls, config: PlantFile) -> "WarmUp":
        past = config.history.feed_t_per_d
        feed = None if past is None else [past.get(feed.name, 0.0) for feed in config.feeds]
        return cls(float(np.sqrt(np.prod(config.history.age_days))), feed)

    def feed(self, config: PlantFile, first_t_per_d: Array) -> Array:
        own = self.feed_t_per_d
        feed = first_t_per_d if own is None else np.zeros_like(first_t_per_d) + np.c_[own]
        return np.where(feed.any(axis=0), feed, config.nominal_t_per_d[:, None])


class Runs(NamedTuple):
    """The last two axes are the plants, and their runs: the nominal one, then each probe's."""

    quantities: Array
    """(rows, tanks, quantities, ...), compressed."""
    readings: Array
    """(ticks, sensors, ...): what ideal sensors would read."""


def run_baseline(
    config: PlantFile, past_t_per_d: Array, past_days: float, feed_t_per_d: Array, rows: Indices
) -> Runs:
    plant, matrix, days = config.plant(), sensor_matrix(config), tick_days(config)
    plants, runs = feed_t_per_d.shape[-1], 1 + len(PROBES)
    factors = np.tile(np.exp(_LOG_FACTORS), plants)
    past = past_t_per_d.repeat(runs, axis=1)
    states = plant.advance(plant.start_state(past), past, past_days, factors).states

    wanted, kept = set(rows.tolist()), {}
    readings = np.empty((len(feed_t_per_d), len(matrix), plants * runs))
    for tick, known in enumerate(feed_t_per_d):
        feed = known.repeat(runs, axis=1)
        if tick:
            states = plant.advance(states, feed, days, factors, rtol=_RTOL).states
        readings[tick] = matrix @ np.vstack([*plant.outputs(states), feed])
        if tick in wanted:
            kept[tick] = compress(quantities(plant, states))
    both = np.array([kept[row] for row in rows]), readings
    return Runs(*(values.reshape(*values.shape[:-1], plants, runs) for values in both))
