"""The true plant, step by step, and what its instruments report."""

import math
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from digesta.base.arrays import Array
from digesta.base.errors import NumericalError
from digesta.estimator.readings import MS_PER_DAY, Batch, Reading, step_end_ms
from digesta.estimator.sensors import sensor_matrix
from digesta.formats.channels import Sensor
from digesta.formats.plant_file import PlantFile
from digesta.plant import KINETIC, KINETIC_NAMES, Advance
from digesta.simulator.faults import INHIBITED, Fault
from digesta.simulator.scenario import Scenario
from digesta.simulator.sensor import PhysicalSensor, SensorTraits

START_MS = 1_767_225_600_000
"""2026-01-01T00:00:00Z"""
LAB_INTERVAL_MINUTES = 7 * 24 * 60
"""Of a laboratory channel whose plant file states none."""


class Moment(NamedTuple):
    """The plant at the end of a step. Only `batch` is for the estimator's eyes."""

    states: Array
    """(tanks, 41)"""
    outputs: Array
    """(tanks, outputs)"""
    feed_t_per_d: Array
    """During the step that has just ended."""
    ideal: Array
    """What each of the plant file's sensors would read if it were perfect."""
    batch: Batch


def simulate(config: PlantFile, scenario: Scenario, start_ms: int = START_MS) -> Iterator[Moment]:
    """The plant after its warm-up, and then after each step, without end."""
    scenario.check(config)
    return _moments(config, scenario, step_end_ms(start_ms, config.step_ms))


def _moments(config: PlantFile, scenario: Scenario, start_ms: int) -> Iterator[Moment]:
    kinetics_rng, feed_rng, *channel_rngs = np.random.default_rng(scenario.seed).spawn(
        2 + len(config.channels)
    )
    plant, matrix = config.plant(), sensor_matrix(config)
    instruments = Instruments(config, scenario, channel_rngs)
    kinetics = kinetics_rng.lognormal(0, scenario.kinetic_mismatch, (len(KINETIC_NAMES), 1))
    nominal = np.array([[feed.nominal_t_per_d] for feed in config.feeds])

    def dosed(planned: Array) -> Array:
        noise = feed_rng.normal(1, scenario.substrate_noise_relative, planned.shape)
        return np.maximum(planned * noise, 0)

    warm_up = plant.advance(plant.start_state(nominal), nominal, scenario.warmup_days, kinetics)
    states, fed = _checked(warm_up, "during the warm-up"), dosed(nominal)
    for step in count():
        t_ms, day = start_ms + step * config.step_ms, step * config.step_ms / MS_PER_DAY
        faults, coming = scenario.faults_on(day), dosed(nominal * scenario.load_on(day))
        outputs = plant.outputs(states)[..., 0]
        ideal = matrix @ np.concatenate([outputs.ravel(), fed[:, 0]])
        readings = instruments.read(t_ms, ideal, coming[:, 0], faults, day)
        yield Moment(states[..., 0], outputs, fed[:, 0], ideal, Batch(t_ms, readings))

        rates, strength = _impaired(config, kinetics, faults)
        moved = plant.advance(states, coming, config.step_ms / MS_PER_DAY, rates, strength)
        states, fed = _checked(moved, f"on day {day:.2f}"), coming


def _checked(advance: Advance, when: str) -> Array:
    if advance.failed.any():
        raise NumericalError(f"The simulated plant could not be integrated {when}.")
    return advance.states


def _impaired(config: PlantFile, kinetics: Array, faults: Sequence[Fault]) -> tuple[Array, Array]:
    """The kinetic factors and the feeds' strengths under these faults."""
    kinetics, strength = kinetics.copy(), np.ones((len(config.feeds), 1))
    for fault in faults:
        if fault.kind == "inhibition":
            kinetics[[KINETIC[name] for name in INHIBITED]] *= 1 - fault.size
        elif fault.kind == "weaker":
            strength[[fault.target in (None, feed.name) for feed in config.feeds]] *= 1 - fault.size
    return kinetics, strength


class Instruments:
    """A sensor for each channel, each with its own random stream, so a fault changes no other."""

    def __init__(
        self, config: PlantFile, scenario: Scenario, rngs: Sequence[np.random.Generator]
    ) -> None:
        reported = {i: feed for i, feed in enumerate(config.feeds) if feed.name in config.channels}
        traits = {sensor.name: _traits(sensor, scenario) for sensor in config.sensors} | {
            feed.name: SensorTraits(noise_relative=feed.error_relative, value_range=(0, math.inf))
            for feed in reported.values()
        }
        self._reported = list(reported)
        self._sensors = dict(zip(traits, map(PhysicalSensor, traits.values(), rngs), strict=True))
        self._last: dict[str, float] = {}

    def read(
        self, t_ms: int, ideal: Array, coming_t_per_d: Array, faults: Sequence[Fault], day: float
    ) -> tuple[Reading, ...]:
        """A reported feed tells of the coming step, and a dose sensor of the last."""
        truths, readings = [*ideal.tolist(), *coming_t_per_d[self._reported].tolist()], []
        for (name, sensor), truth in zip(self._sensors.items(), truths, strict=True):
            own = [fault for fault in faults if fault.target == name]
            for sample in sensor.read(t_ms, truth):
                self._last[name] = _spoiled(sample.value, self._last.get(name), own, day)
                if all(fault.kind != "silent" for fault in own):
                    readings.append(Reading(sample.t_ms, name, self._last[name]))
        return tuple(readings)


def _traits(sensor: Sensor, scenario: Scenario) -> SensorTraits:
    is_ph, is_lab = sensor.measures == "ph", sensor.kind == "lab"
    interval_minutes = sensor.interval_minutes or (LAB_INTERVAL_MINUTES if is_lab else 0)
    lags = not is_lab and sensor.feed is None
    return SensorTraits(
        noise=sensor.std,
        noise_relative=sensor.std_relative,
        drift_per_day=scenario.ph_drift_per_day if is_ph and not is_lab else 0.0,
        response_ms=(60_000 if is_ph else 30_000) if lags else 0,
        interval_ms=round(interval_minutes * 60_000),
        value_range=(0.0, 14.0 if is_ph else math.inf),
    )


def _spoiled(value: float, last: float | None, faults: Sequence[Fault], day: float) -> float:
    for fault in faults:
        if fault.kind == "frozen" and last is not None:
            return last
        if fault.kind == "bias":
            value += fault.size
        elif fault.kind == "drift":
            value += fault.size * (day - fault.start_day)
    return value
