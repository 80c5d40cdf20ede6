"""What the observer sees: the baseline, and how the readings differ from it.

Everything at a tick depends on that tick and earlier ones alone.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from digesta.base.arrays import Array, Indices
from digesta.formats.plant_file import PlantFile
from digesta.neural.baseline import PROBES, Runs, WarmUp, run_baseline
from digesta.neural.regression import regress
from digesta.neural.ticks import Record, noise_std, tick_days, ticks_per_day

_MEMORY_DAYS = np.array([0.08, 0.33, 1.5, 6.0, 30.0])
_HOURS, _DAY, _MONTH = 0, 2, 4
# Each regression's offsets wander by so many σ per √d, and it is blind to these outputs. Acids that
# build up hold methane back, which looks like a slow feed.
_REGRESSIONS = ((0.1, ()), (0.1, ("q_gas", "q_ch4")), (0.6, ()))


class View(NamedTuple):
    """Every array is (rows, ..., plants)."""

    features: Array
    baseline: Array
    """(rows, tanks, quantities, plants), compressed."""
    levels: Array
    """What the training ranges bound, in the order of `level_names`; NaN where nothing is read."""


def level_names(config: PlantFile) -> list[str]:
    return [
        *(f"the running mean of {channel.name}" for channel in (*config.feeds, *config.sensors)),
        *(f"the gap between {sensor.name} and the model" for sensor in config.sensors),
    ]


def view(config: PlantFile, warm_up: WarmUp, record: Record, rows: Indices) -> View:
    """The features at these ticks.

    A day's mean says more of the past feed than one rate does, so the baseline then starts anew.
    """
    day, feed = ticks_per_day(config), record.feed_t_per_d
    first_day = Record(*(values[: day + 1] for values in record))
    early = _view(config, warm_up, feed[0], first_day, np.arange(len(first_day.readings)))
    if len(feed) <= day:
        return View(*(values[rows] for values in early))
    seen = _view(config, warm_up, feed[1 : day + 1].mean(axis=0), record, rows)
    for values, at_first in zip(seen, early, strict=True):
        values[rows < day] = at_first[rows[rows < day]]
    return seen


def _view(
    config: PlantFile, warm_up: WarmUp, first_t_per_d: Array, record: Record, rows: Indices
) -> View:
    start = warm_up.feed(config, first_t_per_d), warm_up.days
    runs, days = run_baseline(config, *start, record.feed_t_per_d, rows), tick_days(config)
    knee = np.array([[10 * sensor.std] for sensor in config.sensors])
    gaps = np.arcsinh(record.readings / knee) - np.arcsinh(runs.readings[..., 0] / knee)
    gap, count = _running_means(gaps, days, rows)
    feed, _ = _running_means(record.feed_t_per_d, days, rows)
    reading, _ = _running_means(record.readings, days, rows, _MEMORY_DAYS[[_DAY]])

    baseline, nominal = runs.quantities[..., 0], config.nominal_t_per_d[:, None]
    fits = list(_regressions(config, runs, record.readings, rows))
    effects = runs.quantities[..., 1:] - runs.quantities[..., :1]
    elapsed = np.exp(-rows[:, None] * days / _MEMORY_DAYS[1:])
    parts = (
        baseline,
        np.einsum("rtqpk,rkp->rtqp", effects, fits[-1][:, : len(PROBES)]),
        *fits,
        gap,
        np.log1p(count[:, [_HOURS, _DAY, _MONTH]]),
        np.arcsinh(feed[:, [_HOURS, _DAY]] / (nominal + 0.02 * nominal.sum())),
        elapsed[..., None].repeat(gaps.shape[-1], axis=-1),
    )
    features = np.concatenate([part.reshape(len(rows), -1, gaps.shape[-1]) for part in parts], 1)
    unread = np.where(count[:, _DAY] > 0.5, 0.0, np.nan)
    levels = np.concatenate([feed[:, _DAY], reading[:, 0] + unread, gap[:, _DAY] + unread], axis=1)
    return View(features, baseline, levels)


def _regressions(config: PlantFile, runs: Runs, readings: Array, rows: Indices) -> Iterator[Array]:
    expected = runs.readings[..., 0]
    gaps = runs.readings - expected[..., None]
    gaps[..., 0] = readings - expected
    gaps /= noise_std(config, expected)[..., None]
    for walk, blind_to in _REGRESSIONS:
        heeded = [sensor.measures not in blind_to for sensor in config.sensors]
        yield regress(gaps.compress(heeded, axis=1), walk**2 * tick_days(config), rows)


def _running_means(
    values: Array, days: float, rows: Indices, memory_days: Array = _MEMORY_DAYS
) -> tuple[Array, Array]:
    """Fading means of the values that are there, and how many each holds: (rows, memories, ...)."""
    decay = np.exp(-days / memory_days)[:, None, None, None]
    there = np.isfinite(values)
    terms = np.stack([np.where(there, values, 0.0), there], axis=1)
    sums, kept = np.zeros((len(decay), *terms.shape[1:])), dict.fromkeys(rows.tolist(), terms[0])
    for tick, term in enumerate(terms):
        sums *= decay
        sums += term
        if tick in kept:
            kept[tick] = sums.copy()
    total, count = np.moveaxis(np.array([kept[row] for row in rows]), 2, 0)
    return total / (count + 1e-3), count
