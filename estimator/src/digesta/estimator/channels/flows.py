"""A feed as flows of a constant rate between two times, so that its mass depends on no step."""

from collections.abc import Sequence
from typing import NamedTuple

from digesta.base.times import MS_PER_DAY

GUESS_ERROR = 0.5

Flow = Sequence[float]
"""Its start and end in ms, and its rate in t/d."""
Row = tuple[float, float, float]
"""A feed's mean rate in t/d, its σ, and the part of it that is a guess."""


class Report(NamedTuple):
    """From `t_ms` to `until_ms` the feed is known. With no rate, only its doses go in."""

    t_ms: int
    until_ms: int
    rate_t_per_d: float | None = None


class Supply(NamedTuple):
    """One feed during one step."""

    flows: Sequence[Flow]
    guesses: Sequence[Flow]
    error_relative: float
    stale: bool = False

    def over(self, start_ms: int, end_ms: int) -> Row:
        known = mean_rate(self.flows, start_ms, end_ms)
        guess = mean_rate(self.guesses, start_ms, end_ms)
        return known + guess, known * self.error_relative + guess * GUESS_ERROR, guess


class Held:
    """A feed's rate on its way through a step. It is None until the feed is first heard of."""

    __slots__ = ("_at_ms", "_flows", "gaps", "rate_t_per_d", "stale", "until_ms")

    def __init__(self, at_ms: int, rate: float | None, until_ms: int, flows: list[Flow]) -> None:
        self._at_ms, self.rate_t_per_d, self.until_ms, self._flows = at_ms, rate, until_ms, flows
        self.gaps: list[tuple[int, int]] = []
        self.stale = False

    def go_on_to(self, t_ms: int) -> None:
        """Add to the flows while the rate is good, and to the gaps from then on."""
        at_ms, rate = self._at_ms, self.rate_t_per_d
        if t_ms <= at_ms:
            return
        known_ms = at_ms if rate is None else min(max(self.until_ms, at_ms), t_ms)
        if rate and known_ms > at_ms:
            self._flows.append((at_ms, known_ms, rate))
        if known_ms < t_ms:
            self.gaps.append((known_ms, t_ms))
            self.stale |= t_ms > self.until_ms
        self._at_ms = t_ms

    def take(self, report: Report) -> None:
        t_ms, until_ms, rate = report
        self.go_on_to(t_ms)
        if rate is None:
            rate = self.rate_t_per_d if self.rate_t_per_d and t_ms <= self.until_ms else 0.0
        self.until_ms = until_ms if self.rate_t_per_d is None else max(until_ms, self.until_ms)
        self.rate_t_per_d = rate


def mean_rate(flows: Sequence[Flow], start_ms: int, end_ms: int) -> float:
    mean = 0.0
    for since_ms, until_ms, rate in flows:
        if since_ms < end_ms and until_ms > start_ms:
            mean += rate * ((min(until_ms, end_ms) - max(since_ms, start_ms)) / (end_ms - start_ms))
    return mean


def spread(mass_t: float, start_ms: int, end_ms: int) -> Flow:
    end_ms = max(end_ms, start_ms + 1)
    return [start_ms, end_ms, mass_t * (MS_PER_DAY / (end_ms - start_ms))]
