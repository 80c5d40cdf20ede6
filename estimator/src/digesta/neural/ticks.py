"""The grid of the neural estimators: ticks of about an hour, or of one step if that is longer."""

from typing import NamedTuple

import numpy as np

from digesta.base.arrays import Array
from digesta.base.times import MS_PER_DAY, MS_PER_HOUR
from digesta.formats.plant_file import PlantFile


class Record(NamedTuple):
    """All that is known of some plants. Both arrays are (ticks, channels, plants)."""

    feed_t_per_d: Array
    """The mean since the tick before; at the first tick, the rate then."""
    readings: Array
    """NaN where there is none."""


def steps_per_tick(config: PlantFile) -> int:
    return max(MS_PER_HOUR // config.step_ms, 1)


def tick_days(config: PlantFile) -> float:
    return steps_per_tick(config) * config.step_ms / MS_PER_DAY


def ticks_in(config: PlantFile, days: float) -> int:
    """With one at the start."""
    return round(days / tick_days(config)) + 1


def ticks_per_day(config: PlantFile) -> int:
    return max(round(1 / tick_days(config)), 1)


def noise_std(config: PlantFile, ideal: Array) -> Array:
    """The σ of readings about these values, whose last axis but one is the sensors."""
    std, relative = np.array([(s.std, s.std_relative) for s in config.sensors]).T[..., None]
    noise: Array = np.sqrt(std**2 + (relative * ideal) ** 2)
    return noise
