"""Feed plans: an array with a row for each day ahead and a column for each feed, in t/d."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from digesta.base.arrays import Array
from digesta.base.errors import InputError
from digesta.base.times import MS_PER_DAY, rfc3339
from digesta.estimator.belief import Belief
from digesta.estimator.channels.feeding import recent_t_per_d
from digesta.estimator.estimator import Estimator
from digesta.formats.log_settings import Log
from digesta.formats.plant_file import PlantFile

if TYPE_CHECKING:
    from digesta.formats.logs.reader import PlantLog

DAYS = 14
MOST_DAYS = 90
_CHANGE = re.compile(r"\s*([\w.-]+)\s*=\s*(\d+\.?\d*|\.\d+)\s*(?:@\s*(\d{1,6})\s*)?", re.ASCII)


def present_plan(estimator: Estimator, belief: Belief, days: int = DAYS) -> Array:
    """Going on as of late: each feed at its recent mean, or as estimated if it is a state."""
    rates = []
    for feed, error in zip(
        estimator.config.feeds, belief.moments().mean[estimator.layout.feeds], strict=True
    ):
        drift = feed.walk * error if feed.model in ("random_walk", "ou") else 0.0
        rates.append(max(recent_t_per_d(feed, belief.memory) + drift, 0.0))
    return np.tile(rates, (checked_days(days), 1))


def checked_days(days: int) -> int:
    if not 1 <= days <= MOST_DAYS:
        raise InputError(f"A forecast of {days} days is asked for. Give 1 to {MOST_DAYS}.")
    return days


def checked_plan(config: PlantFile, plan_t_per_d: Array) -> Array:
    plan = np.asarray(plan_t_per_d, float)
    if plan.ndim != 2 or plan.shape[1] != len(config.feeds):
        raise InputError(f"The plan has the shape {plan.shape}. Give (days, {len(config.feeds)}).")
    checked_days(len(plan))
    volume_m3 = sum(tank.liquid_volume_m3 for tank in config.tanks)
    for day, feed in np.argwhere(~((plan >= 0) & (plan <= volume_m3)))[:1]:
        raise InputError(
            f"The plan feeds {plan[day, feed]:g} t of {config.feeds[feed].name} on day {day + 1}. "
            f"Give 0 to {volume_m3:g} t, which would fill the tanks."
        )
    return plan


def parse_changes(
    config: PlantFile, texts: Iterable[str], days: int
) -> list[tuple[int, int, float]]:
    """Each `NAME=T_PER_D[@DAY]` as its day from 0, its feed's position and its rate, in order."""
    names, changes = [feed.name for feed in config.feeds], []
    for text in texts:
        if not (match := _CHANGE.fullmatch(text)) or match[1] not in names:
            raise InputError(
                f"--feed is {text!r}. Write NAME=T_PER_D or NAME=T_PER_D@DAY, like "
                f"{names[0]}=12.5@3, with one of {', '.join(names)}."
            )
        if not 1 <= (day := int(match[3] or 1)) <= days:
            raise InputError(f"--feed is {text!r}. Give a day from 1 to {days}, or more --days.")
        changes.append((day - 1, names.index(match[1]), float(match[2])))
    return sorted(changes, key=lambda change: change[0])


def with_changes(plan: Array, changes: Iterable[tuple[int, int, float]]) -> Array:
    plan = plan.copy()
    for day, feed, rate_t_per_d in changes:
        plan[day:, feed] = rate_t_per_d
    return plan


def with_table(plan: Array, config: PlantFile, table: "PlantLog", start_ms: int) -> Array:
    """Follow a table that was read `for_plans`. Each of its rates holds until the next."""
    ends_ms = start_ms + MS_PER_DAY * np.arange(1, len(plan) + 1)
    if table.first_ms >= ends_ms[-1] or table.last_ms < start_ms - MS_PER_DAY:
        raise InputError(
            f"The plan runs from {rfc3339(table.first_ms)} to {rfc3339(table.last_ms)}, but the "
            f"forecast is for {len(plan)} days from {rfc3339(start_ms)}. Correct its dates."
        )
    plan = plan.copy()
    for position, feed in enumerate(config.feeds):
        if series := table.series.get(feed.name):
            given = ~np.isnan(series.values)
            rates = np.concatenate([plan[:1, position], series.values[given]])
            if rates.min() < 0:
                raise InputError(f"The plan has {feed.name} = {rates.min():g}. Give 0 or more.")
            shares = np.clip((ends_ms[:, None] - series.t_ms[given]) / MS_PER_DAY, 0, 1)
            plan[:, position] = np.maximum(rates[0] + shares @ np.diff(rates), 0.0)
    return plan


def for_plans(config: PlantFile) -> PlantFile:
    """The plant with every feed as a rate in t/d, whatever its own logs hold."""
    rate = {"model": "reported", "reports": "rate", "unit": "t/d"}
    feeds = tuple(feed.model_copy(update=rate) for feed in config.feeds)
    log = Log(**config.log.model_dump(include={"zone", "encoding", "decimal", "date_format"}))
    return config.model_copy(update={"feeds": feeds, "sensors": (), "log": log})
