"""The coordinates that a plant's channels add to its belief."""

from math import inf
from typing import NamedTuple

from digesta.formats.channels import Sensor
from digesta.formats.plant_file import PlantFile

GUESS_FACTOR = "unreported_feed_factor"


class Unknown(NamedTuple):
    """The fields of a layout's coordinate."""

    name: str
    unit: str
    transform: str
    prior_std: float
    reversion_days: float
    walk_per_sqrt_day: float = 0.0


# An engine's efficiency is known to a few percent, and an analyser's shares fall short of 100 %.
_OWN_GAINS = {"chp_power": (0.05, 100), "ch4_percent": (0.03, 100), "co2_percent": (0.05, 100)}


def mean_name(sensor: Sensor) -> str:
    return f"{sensor.name}_interval_mean"


def own_gain_name(sensor: Sensor) -> str:
    return f"{sensor.name}_meter_gain"


def offset_name(config: PlantFile, sensor: Sensor) -> str:
    """Each pH channel drifts in its own way. The first one's offset is the layout's `ph_offset`."""
    if sensor.measures != "ph":
        return ""
    first = next(other for other in config.sensors if other.measures == "ph")
    return "ph_offset" if sensor.name == first.name else f"{sensor.name}_probe_offset"


def _consumers(config: PlantFile) -> set[str]:
    return {name for sensor in config.sensors for name in sensor.consumers}


def interval_meters(config: PlantFile) -> dict[int, Sensor]:
    """The sensors whose readings cover intervals. Each has a running mean in the belief."""
    behind_store, sensors = _consumers(config), enumerate(config.sensors)
    return {i: s for i, s in sensors if s.over_interval and s.name not in behind_store}


def channel_unknowns(config: PlantFile) -> list[Unknown]:
    # The trace of noise keeps the covariance regular when an interval has only just opened.
    unknowns = [
        Unknown(mean_name(sensor), "m3/d", "identity", 1e-6, inf, 1e-6)
        for sensor in interval_meters(config).values()
    ]
    if not config.filter.model_errors:
        return unknowns
    behind_store, drift = _consumers(config), config.filter.ph_offset
    for sensor in config.sensors:
        if sensor.measures in _OWN_GAINS and sensor.name not in behind_store:
            unknowns.append(Unknown(own_gain_name(sensor), "", "log", *_OWN_GAINS[sensor.measures]))
        if (name := offset_name(config, sensor)) not in ("", "ph_offset") and drift.std:
            unknowns.append(Unknown(name, "", "identity", drift.std, drift.reversion_days))
    # A step's own feed error averages out over short steps, and that of a guess must not.
    if any(feed.model == "reported" and feed.when_stale != "none" for feed in config.feeds):
        unknowns.append(Unknown(GUESS_FACTOR, "", "log", 0.3, 10.0))
    return unknowns
