"""A plant file's channels as instruments: each reports in its own unit and way, and can fail."""

import math
from collections.abc import Iterator, Sequence
from statistics import fmean

import numpy as np
from numpy.random import Generator

from digesta.base.arrays import Array
from digesta.base.times import MS_PER_DAY, MS_PER_MINUTE
from digesta.estimator.readings import Dose, Reading
from digesta.estimator.sensors import sensor_matrix
from digesta.formats.channel_links import nominal_analysis
from digesta.formats.channels import SUBSTRATE_ANALYSES, Feed, Sensor
from digesta.formats.plant_file import PlantFile
from digesta.simulator.scenario import Scenario
from digesta.simulator.sensor import PhysicalSensor, Sample, SensorTraits

LAB_INTERVAL_MINUTES = 7 * 24 * 60
"""Of a laboratory channel whose plant file states none."""


class IdealSensors:
    """What perfect sensors read; for a total, its rate per day."""

    def __init__(self, config: PlantFile) -> None:
        self._matrix, feeds = sensor_matrix(config), [feed.name for feed in config.feeds]
        self._fixed = np.zeros(len(config.sensors))
        self._per_strength = np.zeros((len(config.sensors), len(feeds)))
        # A store stays half full, and its consumers share the gas as it comes.
        sharers = {name: len(s.consumers) for s in config.sensors for name in s.consumers}
        for row, sensor in enumerate(config.sensors):
            self._matrix[row] /= sharers.get(sensor.name, 1)
            if sensor.measures == "gas_store":
                self._matrix[row] = 0
                self._fixed[row] = sensor.scale * (sensor.capacity_m3 or 1000) / 2
            elif sensor.measures == "temperature":
                tanks = [t for t in config.tanks if t.name in config.tanks_of(sensor)]
                self._fixed[row] = sensor.from_celsius(fmean(t.temperature_c for t in tanks))
            elif sensor.measures in SUBSTRATE_ANALYSES:
                nominal = nominal_analysis(sensor, config.feeds, config.substrates)
                self._per_strength[row, feeds.index(sensor.feed or "")] = nominal

    def read(self, outputs: Array, feed_t_per_d: Array, strength: Array) -> Array:
        values = np.concatenate([outputs.ravel(), feed_t_per_d])
        return np.asarray(self._matrix @ values + self._fixed + self._per_strength @ strength)


class Instrument:
    """A physical sensor and the faults of its channel."""

    def __init__(self, name: str, traits: SensorTraits, scenario: Scenario, rng: Generator) -> None:
        self.name, self._physical = name, PhysicalSensor(traits, rng)
        self._faults = [fault for fault in scenario.faults if fault.target == name]
        self._last: float | None = None

    def _samples(self, t_ms: int, truth: float, day: float) -> Iterator[Sample]:
        for sample in self._physical.read(t_ms, truth):
            self._last = self._spoiled(sample.value, day)
            yield sample._replace(value=self._last)

    def _has(self, kind: str, day: float) -> bool:
        return any(fault.kind == kind and fault.acts_on(day) for fault in self._faults)

    def _spoiled(self, value: float, day: float) -> float:
        if self._last is not None and self._has("frozen", day):
            return self._last
        for fault in self._faults:
            if fault.kind in ("bias", "drift") and fault.acts_on(day):
                value += fault.size * (day - fault.start_day if fault.kind == "drift" else 1)
        return value


class Gauge(Instrument):
    def __init__(self, sensor: Sensor, step_ms: int, scenario: Scenario, rng: Generator) -> None:
        super().__init__(sensor.name, _traits(sensor, scenario), scenario, rng)
        self._sensor, self._step_days = sensor, step_ms / MS_PER_DAY
        self._sums_up = sensor.over_interval and sensor.measures != "gas_store"
        self._step_means: list[float] = []
        self._count = 0.0

    def read(self, t_ms: int, day: float, now: float, step_mean: float) -> list[Reading]:
        sensor, truth = self._sensor, now
        if self._sums_up:
            self._step_means.append(step_mean)
            days = len(self._step_means) * self._step_days
            truth = fmean(self._step_means) * (days if sensor.is_total else 1)
        readings = []
        for sampled_ms, value, _ in self._samples(t_ms, truth, day):
            self._step_means.clear()
            if sensor.reports == "totaliser":
                risen = self._count + (0 if self._has("frozen", day) else value)
                value = self._count = risen % (sensor.modulus or math.inf)
            readings.append(Reading(sampled_ms, self.name, value))
        return [] if sensor.measures == "calibration" or self._has("silent", day) else readings


class Feeder(Instrument):
    """Reports the coming step's feed: as a rate if its channel is one, and otherwise as a dose."""

    def __init__(self, config: PlantFile, feed: Feed, scenario: Scenario, rng: Generator) -> None:
        traits = SensorTraits(noise_relative=feed.error_relative, value_range=(0, math.inf))
        super().__init__(feed.name, traits, scenario, rng)
        self._step_ms, self._is_rate = config.step_ms, feed.reports == "rate"
        self._t_per_unit = feed.tonnes_per_unit(config.substrate(feed).density_kg_m3)

    def read(self, t_ms: int, day: float, t_per_d: float) -> Sequence[Reading | Dose]:
        (sample,) = self._samples(t_ms, t_per_d / self._t_per_unit, day)
        if self._has("silent", day):
            return []
        if self._is_rate:
            return [Reading(t_ms, self.name, sample.value)]
        mass_t = sample.value * self._t_per_unit * self._step_ms / MS_PER_DAY
        return [Dose(t_ms, self.name, mass_t, t_ms + self._step_ms)]


def _traits(sensor: Sensor, scenario: Scenario) -> SensorTraits:
    is_ph, is_lab = sensor.measures == "ph", sensor.kind == "lab"
    minutes = sensor.interval_minutes or (LAB_INTERVAL_MINUTES if is_lab else 0)
    lags = sensor.output is not None and not is_lab and not sensor.over_interval
    return SensorTraits(
        noise=sensor.std,
        noise_relative=sensor.std_relative,
        drift_per_day=scenario.ph_drift_per_day if is_ph and not is_lab else 0.0,
        response_ms=(60_000 if is_ph else 30_000) if lags else 0,
        interval_ms=MS_PER_DAY
        if sensor.reports == "daily_total"
        else round(minutes * MS_PER_MINUTE),
        value_range=(0.0, 14.0 if is_ph else math.inf),
    )
