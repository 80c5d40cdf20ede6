"""The true plant, step by step, and what its instruments report."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from digesta.base.arrays import Array
from digesta.base.errors import NumericalError
from digesta.base.times import MS_PER_DAY
from digesta.estimator.readings import Batch, Dose, Reading, step_end_ms
from digesta.formats.plant_file import PlantFile
from digesta.plant import GAS_FLOWS, KINETIC, KINETIC_NAMES
from digesta.simulator.faults import INHIBITED, Fault
from digesta.simulator.instruments import Feeder, Gauge, IdealSensors
from digesta.simulator.scenario import Scenario

START_MS = 1_767_225_600_000
"""2026-01-01T00:00:00Z"""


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
    # Each channel has a random stream of its own, so that a fault in one changes no other.
    kinetics_rng, feed_rng, *rngs = np.random.default_rng(scenario.seed).spawn(
        2 + len(config.channels)
    )
    gauges = [Gauge(sensor, config.step_ms, scenario, rngs.pop(0)) for sensor in config.sensors]
    feeders = {
        index: Feeder(config, feed, scenario, rngs.pop(0))
        for index, feed in enumerate(config.feeds)
        if feed.name in config.channels
    }
    plant, ideal, step_days = config.plant(), IdealSensors(config), config.step_ms / MS_PER_DAY
    kinetics = kinetics_rng.lognormal(0, scenario.kinetic_mismatch, (len(KINETIC_NAMES), 1))
    nominal = config.nominal_t_per_d[:, None]

    def dosed(planned: Array) -> Array:
        noise = feed_rng.normal(1, scenario.substrate_noise_relative, planned.shape)
        return np.maximum(planned * noise, 0)

    moved = plant.advance(plant.start_state(nominal), nominal, scenario.warmup_days, kinetics)
    fed = dosed(nominal)
    for step in count():
        t_ms, day = start_ms + step * config.step_ms, step * config.step_ms / MS_PER_DAY
        if moved.failed.any():
            raise NumericalError(f"The simulated plant could not be integrated up to day {day:g}.")
        coming = dosed(nominal * scenario.load_on(day))
        rates, strength = _impaired(config, kinetics, scenario.faults_on(day))
        outputs = plant.outputs(moved.states)[..., 0]
        step_means = outputs.copy()
        if step:
            step_means[:, : len(GAS_FLOWS)] = moved.gas_m3[..., 0] / step_days
        now, means = (ideal.read(v, fed[:, 0], strength[:, 0]) for v in (outputs, step_means))

        inputs: list[Reading | Dose] = []
        for gauge, value, mean in zip(gauges, now.tolist(), means.tolist(), strict=True):
            inputs += gauge.read(t_ms, day, value, mean)
        for index, feeder in feeders.items():
            inputs += feeder.read(t_ms, day, float(coming[index, 0]))
        yield Moment(moved.states[..., 0], outputs, fed[:, 0], now, Batch(t_ms, tuple(inputs)))
        moved, fed = plant.advance(moved.states, coming, step_days, rates, strength), coming


def _impaired(config: PlantFile, kinetics: Array, faults: Sequence[Fault]) -> tuple[Array, Array]:
    """The kinetic factors and the feeds' strengths under these faults."""
    kinetics, strength = kinetics.copy(), np.ones((len(config.feeds), 1))
    for fault in faults:
        if fault.kind == "inhibition":
            kinetics[[KINETIC[name] for name in INHIBITED]] *= 1 - fault.size
        elif fault.kind == "weaker":
            strength[[fault.target in (None, feed.name) for feed in config.feeds]] *= 1 - fault.size
    return kinetics, strength
