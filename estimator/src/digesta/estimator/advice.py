"""The most that a plant can be fed while it is unlikely to pass its FOS/TAC limit."""

from collections.abc import Callable
from math import sqrt
from typing import Literal, TypedDict

import numpy as np

from digesta.base.arrays import Array, Indices
from digesta.base.errors import InputError
from digesta.estimator.belief import Belief
from digesta.estimator.estimator import Estimator
from digesta.estimator.futures import MEMBERS, Futures
from digesta.estimator.plans import checked_plan, present_plan

RISK = 0.05
RISKS = (0.01, 0.5)
HIGHEST_LOAD = 3.0
"""No advice goes beyond this multiple of the plan, or of the nominal feed if that is more."""
_RESOLUTION = 0.01
_SURE_SIGMAS = 1.645

Verdict = Literal["limited", "unlimited", "unsafe"]


class Advice(TypedDict):
    """Plain data, for a message or a file."""

    t_ms: int | None
    days: int
    risk: float
    ratio: str
    limit: float
    verdict: Verdict
    """`unlimited`: the search ended below the limit. `unsafe`: even no feed is too risky."""
    factor: float | None
    """On every feed and day of the plan. None if that is no feed, or if none is safe."""
    feed_t_per_d: dict[str, float] | None
    """The advised mean over the days."""
    present_t_per_d: dict[str, float]
    """The mean of the plan."""
    present_risk: float


def feed_advice(
    estimator: Estimator, belief: Belief, plan_t_per_d: Array | None = None, risk: float = RISK
) -> Advice:
    """Scale a plan, by default 14 days of the recent feed, up or down to this chance of passing."""
    config = estimator.config
    plan = present_plan(estimator, belief) if plan_t_per_d is None else plan_t_per_d
    plan, futures = checked_plan(config, plan), Futures(estimator, belief, len(plan))
    nominal = config.nominal_t_per_d
    mix = plan if plan.any() else plan + nominal

    def passing(factor: float, members: Indices) -> Indices:
        days = futures.run(factor * mix, members)
        return members[np.any([day.passes(config.limits.fos_tac) for day in days], axis=0)]

    present = float(plan.any())
    at_present = passing(present, np.arange(MEMBERS))
    usual = max(1.0, float(nominal.sum() / mix.sum(axis=1).mean()))
    verdict, factor = _search(passing, present, at_present, usual, allowed_members(risk))

    def by_feed(days: Array) -> dict[str, float]:
        return dict(zip((f.name for f in config.feeds), days.mean(axis=0).tolist(), strict=True))

    return Advice(
        t_ms=belief.t_ms,
        days=len(plan),
        risk=risk,
        ratio=config.limits.ratio,
        limit=config.limits.fos_tac,
        verdict=verdict,
        factor=factor if verdict != "unsafe" and present else None,
        feed_t_per_d=None if verdict == "unsafe" else by_feed(factor * mix),
        present_t_per_d=by_feed(plan),
        present_risk=len(at_present) / MEMBERS,
    )


def allowed_members(risk: float) -> int:
    """How many may pass. The margin makes it 95 % sure that the sample does not flatter."""
    if not RISKS[0] <= risk <= RISKS[1]:
        raise InputError(f"The risk is {risk:g}. Give {RISKS[0]:g} to {RISKS[1]:g}; 5 % is 0.05.")
    return int(MEMBERS * risk - _SURE_SIGMAS * sqrt(MEMBERS * risk * (1 - risk)))


def _search(
    passing: Callable[[float, Indices], Indices],
    factor: float,
    passed: Indices,
    usual: float,
    allowed: int,
) -> tuple[Verdict, float]:
    """Bisection. More feed never saves a member, so only those still in doubt are run again."""
    low, high, highest = None, None, HIGHEST_LOAD * usual
    doubtful = np.arange(MEMBERS)
    while True:
        if len(passed) > allowed:
            high, doubtful = factor, passed
        else:
            low, doubtful, allowed = factor, np.setdiff1d(doubtful, passed), allowed - len(passed)
        if high == 0:
            return "unsafe", 0.0
        if low is None:
            factor = 0.0
        elif high is None and low < highest:
            factor = min(low + usual * (HIGHEST_LOAD - 1) / 2, highest)
        elif high is not None and high - low > _RESOLUTION * usual:
            factor = (low + high) / 2
        else:
            return "unlimited" if high is None else "limited", low
        passed = passing(factor, doubtful)
