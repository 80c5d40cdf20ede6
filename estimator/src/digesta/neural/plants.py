"""Simulated plants to learn from: what the plant file allows, read with gaps."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from digesta.base.arrays import Array, Mask
from digesta.estimator.layout import Layout
from digesta.estimator.pieces import Observation
from digesta.estimator.prior import SOURED_PH
from digesta.estimator.process import Process
from digesta.formats.plant_file import PlantFile
from digesta.neural.baseline import WarmUp
from digesta.neural.feed_plans import feed_plans, log_uniform
from digesta.neural.quantities import KINETIC_FACTORS
from digesta.neural.ticks import Record, noise_std, tick_days, ticks_in, ticks_per_day
from digesta.plant import OUTPUT
from digesta.simulator import recipe

_VISIT_DAYS = (1.0, 3.0, 7.0, 7.0, 14.0)
_AGE_GROUPS = 8
_RTOL = 1e-3


class Plants(NamedTuple):
    """Every array has one plant in each entry of its last axis."""

    record: Record
    states: Array
    """(ticks, tanks, 41, plants); NaN for a plant that had soured before it started, or failed."""
    log_kinetics: Array


def varied_plants(config: PlantFile, days: float, count: int, rng: Generator) -> Iterator[Plants]:
    """Clouds without end. Kinetics, pasts and the model's errors follow the plant file's priors."""
    process = Process(config, Layout(config))
    ticks = ticks_in(config, days)
    while True:
        yield _simulate(config, process, feed_plans(config, ticks, count, rng), rng)


def recipe_plants(count: int, rng: Generator) -> Iterator[Plants]:
    """Clouds of the benchmark's own series, from a seed that no one would type."""
    stream = recipe.stream(int(rng.integers(2**32, 2**63)))
    while True:
        series = list(islice(stream, count))
        reported = np.stack([one.reported_t_per_d for one in series], axis=-1)
        readings = np.stack([np.hstack([one.readings, one.lab_mg_l]) for one in series], axis=-1)
        yield Plants(
            Record(np.concatenate([reported[:1], reported[:-1]]), readings),
            np.stack([one.states for one in series], axis=-1)[:, None],
            np.log([one.kinetic_factors for one in series]).T,
        )


def with_gaps(config: PlantFile, plants: Plants, rng: Generator) -> Plants:
    """Sensors keep their intervals, laboratories are rare, and a third of the plants lose data."""
    readings, days = plants.record.readings, tick_days(config)
    ticks, _, count = readings.shape
    tick, unlucky = np.arange(ticks)[:, None], rng.random(count) < 1 / 3
    elapsed_days = np.asarray(tick * days, float)
    outage = _outage(elapsed_days, count, rng) & unlucky
    visit_days, no_laboratory = rng.choice(_VISIT_DAYS, count), rng.random(count) < 0.65
    read = np.empty(readings.shape, bool)
    for index, sensor in enumerate(config.sensors):
        interval_days = np.full(count, (sensor.interval_minutes or 0) / 1440)
        absent = unlucky & (rng.random(count) < 0.15)
        if sensor.kind == "lab":
            interval_days, absent = visit_days, no_laboratory
        period = np.maximum(np.round(interval_days / days), 1)
        due = (tick + rng.integers(0, period) * unlucky) % period == 0
        lost = _outage(elapsed_days, count, rng) | (rng.random(due.shape) < rng.random(count) ** 4)
        read[:, index] = due & ~absent & ~outage & ~(lost & unlucky)
    return plants._replace(record=plants.record._replace(readings=np.where(read, readings, np.nan)))


def _outage(days: Array, count: int, rng: Generator) -> Mask:
    start = rng.uniform(-0.1, 1.5, count) * days[-1]
    return np.asarray((days >= start) & (days < start + rng.exponential(4.0, count)))


def _simulate(config: PlantFile, process: Process, plan: Array, rng: Generator) -> Plants:
    layout, days, count = process.layout, tick_days(config), plan.shape[-1]
    error = np.array([[feed.error_relative] for feed in config.feeds])
    noisy = np.maximum(plan * (1 + error * rng.standard_normal(plan.shape)), 0.0)
    models = np.array([[feed.model] for feed in config.feeds])
    fed = np.where(models == "nominal", noisy, plan)
    known = np.where(models == "reported", noisy, config.nominal_t_per_d[:, None])

    cloud = layout.prior_std[:, None] * rng.standard_normal((layout.size, count))
    start = _warm_up(config, process, cloud, plan[0], rng)
    soured = (process.plant.outputs(start)[:, OUTPUT["ph"]] < SOURED_PH).any(axis=0)
    states, ideal = np.empty((len(plan), *start.shape)), []
    everything = [Observation(index, 0, 0.0) for index in range(len(config.sensors))]
    drift_ticks = max(ticks_per_day(config) // 4, 1)
    drift = layout.noise(drift_ticks * days)
    for tick, feed in enumerate(fed):
        if tick % drift_ticks == 0:
            shocks = rng.standard_normal((drift.columns.shape[1], count))
            cloud = drift.decay[:, None] * cloud + drift.columns @ shocks
            parameters, factors = process.parameters(cloud)
        if tick:
            start = process.advance(start, feed, days, cloud, factors, _RTOL).states
        states[tick], outputs = start, process.plant.outputs(start)
        ideal.append(process.sensors.read(everything, outputs, feed, parameters, factors))

    states[..., soured] = np.nan
    clean = np.array(ideal)
    readings = clean + noise_std(config, clean) * rng.standard_normal(clean.shape)
    kinetics = parameters[layout.rows(*KINETIC_FACTORS)]
    return Plants(Record(known, np.maximum(readings, 0.0)), states, kinetics)


def _warm_up(
    config: PlantFile, process: Process, cloud: Array, first_t_per_d: Array, rng: Generator
) -> Array:
    """Plants of random age and past load."""
    history, count = config.history, cloud.shape[1]
    feed = WarmUp.of(config).feed(config, first_t_per_d)
    feed = feed * np.exp(log_uniform(history.load_factor, (count,), rng))
    states, factors = process.plant.start_state(feed), process.parameters(cloud)[1]
    for group in np.array_split(np.arange(count), _AGE_GROUPS):
        age = float(np.exp(log_uniform(history.age_days, (), rng)))
        past = feed[:, group], age, cloud[:, group], factors[:, group]
        states[..., group] = process.advance(states[..., group], *past, _RTOL).states
    return states
