"""The coordinates that a plant's channels add to its belief."""

from math import inf
from typing import NamedTuple

from digesta.formats.channels import Sensor
from digesta.formats.filter_settings import Drift
from digesta.formats.plant_file import PlantFile

GAS_FRACTIONS = ("ch4_percent", "co2_percent")
GUESS_FACTOR = "unreported_feed_factor"


class Unknown(NamedTuple):
    """The fields of a layout's coordinate."""

    name: str
    unit: str
    transform: str
    prior_std: float
    reversion_days: float
    walk_per_sqrt_day: float = 0.0


# Nobody knows a meter's conditions, an engine's efficiency or a feed's yield to better than this.
_FLOW_GAIN = Drift(std=0.1, reversion_days=3000)
# An analyser's shares add up to 92 to 101 %.
_SHARE_GAIN = Drift(std=0.03, reversion_days=100)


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


def interval_meters(config: PlantFile) -> dict[int, Sensor]:
    """The sensors whose readings cover intervals. Each has a running mean in the belief."""
    behind_store, sensors = config.behind_store, enumerate(config.sensors)
    return {i: s for i, s in sensors if s.over_interval and s.name not in behind_store}


def _own_gain(config: PlantFile, sensor: Sensor) -> Drift | None:
    if sensor.name in config.behind_store:
        return None
    if sensor.gain or not config.filter.model_errors:
        return sensor.gain
    if sensor.measures in GAS_FRACTIONS:
        return _SHARE_GAIN
    return _FLOW_GAIN if sensor.adds_up else None


def channel_unknowns(config: PlantFile) -> list[Unknown]:
    # The trace of noise keeps the covariance regular when an interval has only just opened.
    unknowns = [
        Unknown(mean_name(sensor), "m3/d", "identity", 1e-6, inf, 1e-6)
        for sensor in interval_meters(config).values()
    ]
    unknowns += [
        Unknown(own_gain_name(sensor), "", "log", gain.std, gain.reversion_days)
        for sensor in config.sensors
        if (gain := _own_gain(config, sensor)) and gain.std
    ]
    if not config.filter.model_errors:
        return unknowns
    drift = config.filter.ph_offset
    unknowns += [
        Unknown(name, "", "identity", drift.std, drift.reversion_days)
        for sensor in config.sensors
        if (name := offset_name(config, sensor)) not in ("", "ph_offset") and drift.std
    ]
    # A step's own feed error averages out over short steps, and that of a guess must not.
    if any(feed.model == "reported" and feed.when_stale != "none" for feed in config.feeds):
        unknowns.append(Unknown(GUESS_FACTOR, "", "log", 0.3, 10.0))
    return unknowns
