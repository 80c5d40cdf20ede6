"""Gas, pH and FOS/TAC for the days ahead, under a feed plan."""

from typing import NamedTuple

import numpy as np

from digesta.base.arrays import Array
from digesta.base.errors import NumericalError
from digesta.base.times import MS_PER_DAY
from digesta.estimator.belief import Belief
from digesta.estimator.estimator import Estimator
from digesta.estimator.futures import Futures
from digesta.estimator.plans import checked_plan, present_plan

BAND = 0.95
_MOST_FAILED = 0.01


class Band(NamedTuple):
    """A value for each day. The truth should lie between `low` and `high` 95 times in 100."""

    low: Array
    median: Array
    high: Array


class Forecast(NamedTuple):
    t_ms: list[int]
    """The end of each day."""
    feed_t_per_d: Array
    """(days, feeds)"""
    bands: dict[str, Band]
    """`q_gas` of all tanks as the day's mean, and each tank's `ph` and the ratio of the limit."""
    p_passed_limit: Array
    """The chance that some tank has passed the FOS/TAC limit by the end of each day."""


def forecast(estimator: Estimator, belief: Belief, plan_t_per_d: Array | None = None) -> Forecast:
    """The plan is (days, feeds); by default the recent feed goes on for 14 days."""
    config = estimator.config
    plan = present_plan(estimator, belief) if plan_t_per_d is None else plan_t_per_d
    plan = checked_plan(config, plan)
    days = list(Futures(estimator, belief, len(plan)).run(plan))
    gas_m3, ph, ratio = map(np.array, zip(*days, strict=True))
    sound = np.isfinite(gas_m3 + (ph + ratio).sum(axis=1)).all(axis=0)
    if sound.mean() < 1 - _MOST_FAILED:
        raise NumericalError(
            f"The model could not follow {1 - sound.mean():.0%} of the possible plants under this "
            "plan. Try less feed or fewer days."
        )

    members = {"q_gas": gas_m3}
    for tank, prefix in enumerate(estimator.layout.prefixes):
        members |= {prefix + "ph": ph[:, tank], prefix + config.limits.ratio: ratio[:, tank]}
    levels = [(1 - BAND) / 2, 0.5, (1 + BAND) / 2]
    bands = {name: Band(*np.quantile(x[:, sound], levels, axis=1)) for name, x in members.items()}
    passed = np.logical_or.accumulate([day.passes(config.limits.fos_tac) for day in days])
    t_ms = [(belief.t_ms or 0) + MS_PER_DAY * day for day in range(1, len(plan) + 1)]
    return Forecast(t_ms, plan, bands, passed.mean(axis=1))
