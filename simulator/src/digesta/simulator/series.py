"""One series of the benchmark: what the estimator may see, and the truth to score it against."""

from dataclasses import dataclass
from math import isnan

import numpy as np

from digesta.base.arrays import Array, Indices, Mask
from digesta.base.times import MS_PER_DAY
from digesta.estimator.readings import Batch, Reading

SENSORS = ("q_gas", "q_ch4", "q_co2", "ph", "ts")
FEEDS = ("feed_maize", "feed_solid_manure", "feed_chicken_litter", "feed_slurry", "feed_cereal")
LAB = ("fos", "tac")


@dataclass(frozen=True, eq=False)
class Series:
    """Every array has one row for each time."""

    name: str
    t_ms: Indices
    readings: Array
    """`SENSORS`, at the row's time."""
    reported_t_per_d: Array
    """`FEEDS`, which hold from the row's time to the next row's."""
    lab_mg_l: Array
    """`LAB`. A FOS of 0 is below detection."""
    states: Array
    fos_tac: Array
    transient: Mask

    def batches(self, titration_days: float | None = None) -> list[Batch]:
        """The estimator's input, with a titration at the start and then every so many days."""
        lab = np.full_like(self.lab_mg_l, np.nan)
        if titration_days is not None:
            period = (self.t_ms - self.t_ms[0]) // max(round(titration_days * MS_PER_DAY), 1)
            due = np.diff(period, prepend=-1) > 0
            lab[due] = self.lab_mg_l[due]
        rows = np.hstack([self.readings, self.reported_t_per_d, lab]).tolist()
        return [_batch(t_ms, row) for t_ms, row in zip(self.t_ms.tolist(), rows, strict=True)]


@dataclass(frozen=True, eq=False)
class SimulatedSeries(Series):
    """A series fresh from the recipe, with the truths that its files leave out."""

    mode: str
    kinetic_factors: Array
    """(26,)"""
    feed_t_per_d: Array
    outputs: Array
    """In the order of `OUTPUT_NAMES`."""
    past_load: float
    """The warm-up's feed as a multiple of the first row's."""


def _batch(t_ms: int, row: list[float]) -> Batch:
    values = zip(SENSORS + FEEDS + LAB, row, strict=True)
    return Batch(t_ms, tuple(Reading(t_ms, name, x) for name, x in values if not isnan(x)))
