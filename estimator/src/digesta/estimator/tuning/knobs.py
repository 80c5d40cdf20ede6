"""The numbers of a plant file that tuning may change."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from digesta.estimator.layout import Layout
from digesta.estimator.tolerance import TOLERANCES
from digesta.estimator.tuning.editing import Key
from digesta.formats.filter_settings import Drift
from digesta.formats.plant_file import PlantFile

# The drifts that are tuned, by a coordinate that shows them to be in use. The methanogens' own are
# left alone: a calm history would teach the filter that they never change.
_DRIFTS = {
    "k_m_ac_factor": "kinetics",
    "hydrolysis_factor": "hydrolysis",
    "feed_nitrogen_factor": "feed_nitrogen",
    "gas_gain": "gas_gain",
    "fos_gain": "fos_gain",
    "ph_offset": "ph_offset",
    "strong_ion_bias": "strong_ion_bias_kmol_m3",
}
_SLOWEST_TUNED_DAYS = 100.0
"""A history shows only the rate of a slower drift, which its σ alone can set."""
_MOST_CHANGE = 30.0


class Knob(NamedTuple):
    """Values that are multiplied by one factor, which lies between `least` and `most`."""

    name: str
    values: dict[Key, float]
    least: float = 1 / _MOST_CHANGE
    most: float = _MOST_CHANGE

    def turned(self, factor: float) -> dict[Key, float]:
        if factor == 1:
            return self.values
        return {key: float(f"{value * factor:.3g}") for key, value in self.values.items()}


def bounded_knob(name: str, key: Key, value: float, low: float, high: float) -> Knob:
    """One value, which may stay where it is even if that lies outside the bounds."""
    least, most = max(low / value, 1 / _MOST_CHANGE), min(high / value, _MOST_CHANGE)
    return Knob(name, {key: value}, min(least, 1), max(most, 1))


def knobs_of(config: PlantFile, read: set[str]) -> list[Knob]:
    """All that bears on these sensors. What the plant file has set to 0 stays off."""
    return [*_sensor_knobs(config, read), *_feed_knobs(config), *_model_knobs(config)]


def changed(knobs: Sequence[Knob], factors: Sequence[float]) -> dict[Key, float]:
    pairs = zip(knobs, factors, strict=True)
    return {key: value for knob, factor in pairs for key, value in knob.turned(factor).items()}


def _sensor_knobs(config: PlantFile, read: set[str]) -> Iterator[Knob]:
    for index, sensor in enumerate(config.sensors):
        if sensor.name not in read:
            continue
        values: dict[Key, float] = {("sensors", index, "std"): sensor.std}
        most = _MOST_CHANGE
        if sensor.std_relative:
            values["sensors", index, "std_relative"] = sensor.std_relative
            most = min(most, 1 / sensor.std_relative)
        yield Knob(f"{sensor.name}: noise", values, most=most)


def _feed_knobs(config: PlantFile) -> Iterator[Knob]:
    for index, feed in enumerate(config.feeds):
        if feed.error_relative and feed.model in ("reported", "nominal"):
            key = ("feeds", index, "error_relative")
            yield bounded_knob(f"{feed.name}: error", key, feed.error_relative, 0.005, 0.5)
        strength = feed.strength or config.filter.feed_strength
        if config.filter.model_errors and strength.std:
            name = f"{feed.name}: strength"
            yield from _drift_knobs(name, ("feeds", index, "strength"), strength, whole=True)


def _model_knobs(config: PlantFile) -> Iterator[Knob]:
    settings, estimated = config.filter, Layout(config).index
    for coordinate, name in _DRIFTS.items():
        if coordinate in estimated:
            yield from _drift_knobs(name, ("filter", name), getattr(settings, name))
    walks = {"slow_noise_per_sqrt_day": 0.05}
    if settings.model_errors:
        walks["cation_noise_kmol_m3_per_sqrt_day"] = 0.01
    for name, high in walks.items():
        if value := getattr(settings, name):
            yield bounded_knob(name, ("filter", name), value, 0, high)

    tolerances = [tank.ammonia_tolerance for tank in config.tanks]
    yield Knob(
        "ammonia_tolerance",
        {("tanks", index, "ammonia_tolerance"): value for index, value in enumerate(tolerances)},
        least=min(TOLERANCES[0] / min(tolerances), 1),
        most=max(TOLERANCES[1] / max(tolerances), 1),
    )


def _drift_knobs(name: str, key: Key, drift: Drift, whole: bool = False) -> Iterator[Knob]:
    """With `whole`, both keys must be written, because the table has no defaults."""
    yield bounded_knob(f"{name} σ", (*key, "std"), drift.std, 0, 0.8)
    days = bounded_knob(f"{name} days", (*key, "reversion_days"), drift.reversion_days, 0.5, 300)
    if drift.reversion_days <= _SLOWEST_TUNED_DAYS:
        yield days
    elif whole:
        yield days._replace(least=1, most=1)
