"""From a wall clock to UTC, through the hour that autumn repeats and the one that spring skips."""

from datetime import timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from digesta.base.arrays import Array, Mask
from digesta.base.times import EPOCH, MS_PER_HOUR, day_start_ms

_CHANGE_MS = 900_000
"""Clocks change only on the quarter hour."""
_NIGHT_MS = 6 * MS_PER_HOUR


def as_first_shown(wall_ms: Array, zone: str) -> Array:
    """For times that a setting chose, which have no order to tell the two passes apart."""
    return wall_ms - _offsets_ms(wall_ms, zone, fold=0)


def start_of_day(utc_ms: Array, zone: str) -> Array:
    # Every zone's days begin on a quarter of an hour, so one answer serves each quarter.
    quarters, place = np.unique(utc_ms // _CHANGE_MS * _CHANGE_MS, return_inverse=True)
    starts = [np.nan if np.isnan(t) else day_start_ms(int(t), zone) for t in quarters]
    return np.array(starts, np.float64)[place]


def as_logged(wall_ms: Array, zone: str) -> Array:
    """For times in the order of their rows. NaN for one that never was, or that may be either."""
    utc_ms = as_first_shown(wall_ms, zone)
    repeat_ms = wall_ms - _offsets_ms(wall_ms, zone, fold=1) - utc_ms
    utc_ms[repeat_ms < 0] = np.nan
    repeated = np.flatnonzero(repeat_ms > 0)
    steps = np.diff(wall_ms)
    direction = -1 if (steps < 0).sum() > (steps > 0).sum() else 1
    while len(repeated):
        tonight = abs(wall_ms[repeated] - wall_ms[repeated[0]]) < _NIGHT_MS
        rows, repeated = repeated[tonight][::direction], repeated[~tonight]
        second = _second_pass(wall_ms[rows]) if np.ptp(rows) < len(rows) else None
        utc_ms[rows] += np.nan if second is None else second * repeat_ms[rows]
    return utc_ms


def _second_pass(wall_ms: Array) -> Mask | None:
    """Which rows of the repeated hour came after the clock was put back, if their order tells."""
    steps = np.diff(wall_ms, prepend=-np.inf)
    if (steps < 0).any():
        return np.cumsum(steps < 0) > 0 if (steps < 0).sum() == 1 else None
    again = steps == 0  # An hourly log, or one that was sorted by its wall clock.
    return None if (again[1:] & again[:-1]).any() else again


def _offsets_ms(wall_ms: Array, zone: str, fold: int) -> Array:
    codes, quarters = pd.factorize(np.floor(wall_ms / _CHANGE_MS))
    rules = ZoneInfo(zone)
    walls = (EPOCH + timedelta(milliseconds=quarter * _CHANGE_MS) for quarter in quarters.tolist())
    offsets = (rules.utcoffset(wall.replace(tzinfo=None, fold=fold)) for wall in walls)
    seconds = np.array([offset.total_seconds() if offset else 0 for offset in offsets])
    by_code: Array = 1000 * np.append(seconds, np.nan)  # A missing time has the code -1.
    return by_code.take(codes)
