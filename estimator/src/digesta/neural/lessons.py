"""Simulated plants as the network meets them: features in, departures from the baseline out."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from digesta.base.arrays import Array, Indices
from digesta.formats.plant_file import PlantFile
from digesta.neural.baseline import WarmUp
from digesta.neural.features import view
from digesta.neural.plants import Plants, with_gaps
from digesta.neural.quantities import compress, quantities
from digesta.neural.ticks import ticks_per_day

_QUESTIONS = 48
"""The ticks of a run at which the network is asked. Their neighbours would teach it little more."""


class Lessons(NamedTuple):
    """Every array has one plant in each entry of its first axis."""

    daily: Array
    """(plants, days, features)"""
    asked: Array
    """(plants, questions, features)"""
    day: Indices
    """(plants, questions): the last row of `daily` that each question may know."""
    answers: Array
    """(plants, questions, targets): the quantities less the baseline's, then the log kinetics."""
    baseline: Array
    levels: Array

    def take(self, plants: Indices) -> "Lessons":
        return Lessons(*(values[plants] for values in self))  # type: ignore[arg-type]


def joined(parts: Iterable[Lessons]) -> Lessons:
    return Lessons(*map(np.concatenate, zip(*parts, strict=True)))


def lessons_from(config: PlantFile, plants: Plants, rng: Generator) -> Lessons:
    """Plants whose truth or baseline is not finite are left out."""
    ticks, per_day, plant = len(plants.states), ticks_per_day(config), config.plant()
    # A run's first hours hold its largest errors, so they are asked about more often.
    shares = (np.arange(_QUESTIONS) + rng.random(_QUESTIONS)) / _QUESTIONS
    asked, daily = (shares**1.3 * ticks).astype(int), np.arange(0, ticks, per_day)
    record = with_gaps(config, plants, rng).record
    seen = view(config, WarmUp.of(config), record, np.concatenate([asked, daily]))

    baseline, count = seen.baseline[:_QUESTIONS], plants.states.shape[-1]
    truth = np.array([compress(quantities(plant, plants.states[row])) for row in asked])
    departures = (truth - baseline).reshape(_QUESTIONS, -1, count)
    kinetics = np.broadcast_to(plants.log_kinetics, (_QUESTIONS, *plants.log_kinetics.shape))
    lessons = Lessons(
        daily=_by_plant(seen.features[_QUESTIONS:]),
        asked=_by_plant(seen.features[:_QUESTIONS]),
        day=np.tile(asked // per_day, (count, 1)),
        answers=_by_plant(np.concatenate([departures, kinetics], axis=1)),
        baseline=_by_plant(baseline),
        levels=_by_plant(seen.levels),
    )
    finite = [np.isfinite(values).all(axis=(1, 2)) for values in (lessons.daily, lessons.answers)]
    return lessons.take(np.flatnonzero(np.all(finite, axis=0)))


def _by_plant(values: Array) -> Array:
    return np.ascontiguousarray(np.moveaxis(values, -1, 0), np.float32)
