"""Turns a step's raw inputs into pieces: each a duration, a feed and the readings at its end."""

from collections import defaultdict
from math import fsum
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from digesta.base.arrays import Array
from digesta.estimator.estimate import Dropped
from digesta.estimator.readings import MS_PER_DAY, Batch, Dose, Reading
from digesta.formats.channels import Feed
from digesta.formats.plant_file import PlantFile

Memory: TypeAlias = dict[str, Any]
"""What channels carry from step to step, as numbers and lists. It is never changed in place."""

RESOLUTION_MS = 3_600_000
"""A longer step is cut into pieces at the hours in which something was read."""
UNKNOWN_FEED_ERROR = 0.5


class Observation(NamedTuple):
    sensor: int
    t_ms: int
    value: float
    std: float | None


class Piece(NamedTuple):
    days: float
    feed_t_per_d: Array
    feed_std_t_per_d: Array
    observations: tuple[Observation, ...] = ()


class StepInput(NamedTuple):
    pieces: tuple[Piece, ...]
    memory: Memory
    dropped: tuple[Dropped, ...] = ()
    flags: tuple[str, ...] = ()
    alarms: tuple[str, ...] = ()


class Intake:
    def __init__(self, config: PlantFile) -> None:
        self._config, self._step_ms = config, config.step_ms
        self._sensors = {sensor.name: index for index, sensor in enumerate(config.sensors)}
        self._reported = {feed.name for feed in config.feeds if feed.model == "reported"}

    def cut(self, memory: Memory, batch: Batch, first: bool) -> StepInput:
        """A run's first step has one piece of no duration, with the feed that was last reported."""
        start_ms = batch.t_ms - self._step_ms
        rates: dict[str, list[Reading]] = defaultdict(list)
        slots: dict[int, dict[int, list[Reading]]] = {batch.t_ms: {}}
        dropped = []
        for item in sorted(batch.inputs, key=lambda item: item[:3]):
            sensor = self._sensors.get(item.channel)
            if isinstance(item, Dose):
                dropped.append(Dropped(item.channel, item.t_ms, "unsupported"))
            elif item.channel in self._reported and 0 <= item.value < 1e6:
                rates[item.channel].append(item)
            elif sensor is not None and self._plausible(sensor, item.value):
                early_ms = (batch.t_ms - max(item.t_ms, start_ms + 1)) // RESOLUTION_MS
                end_ms = batch.t_ms - (0 if first else early_ms * RESOLUTION_MS)
                slots.setdefault(end_ms, {}).setdefault(sensor, []).append(item)
            else:
                dropped.append(Dropped(item.channel, item.t_ms, "invalid"))

        after = memory | {name: items[-1].value for name, items in rates.items()}
        pieces = []
        for end_ms in sorted(slots):
            feeds = [
                _feed_over(feed, after.get(feed.name), [], start_ms, end_ms)
                if first
                else _feed_over(feed, memory.get(feed.name), rates[feed.name], start_ms, end_ms)
                for feed in self._config.feeds
            ]
            observations = tuple(
                Observation(
                    sensor, items[-1].t_ms, fsum(i.value for i in items) / len(items), items[-1].std
                )
                for sensor, items in sorted(slots[end_ms].items())
            )
            days = 0.0 if first else (end_ms - start_ms) / MS_PER_DAY
            feed, std = np.array(feeds).T
            pieces.append(Piece(days, feed, std, observations))
            start_ms = end_ms
        return StepInput(tuple(pieces), after, tuple(dropped))

    def _plausible(self, sensor: int, value: float) -> bool:
        low, high = self._config.sensors[sensor].plausible
        return low <= value <= high


def _feed_over(
    feed: Feed, held: float | None, changes: list[Reading], start_ms: int, end_ms: int
) -> tuple[float, float]:
    """A feed's mean rate over an interval, and its σ."""
    if feed.model in ("random_walk", "ou"):
        return feed.nominal_t_per_d, feed.walk
    error = UNKNOWN_FEED_ERROR if held is None and feed.model == "reported" else feed.error_relative
    rate = mean = feed.nominal_t_per_d if held is None else held
    for change in changes:
        if change.t_ms < end_ms:
            mean += (change.value - rate) * min((end_ms - change.t_ms) / (end_ms - start_ms), 1)
            rate = change.value
    return mean, mean * error
