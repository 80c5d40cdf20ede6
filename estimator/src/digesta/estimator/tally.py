"""What a run did, counted as its estimates go by."""

from collections import Counter
from collections.abc import Iterable, Iterator

from digesta.base.times import rfc3339
from digesta.estimator.estimate import Estimate
from digesta.estimator.plausibility import IMPLAUSIBLE, REMEDY


class Tally:
    def __init__(self) -> None:
        self.steps, self.nis, self.dof = 0, 0.0, 0
        self._counts = Counter[str]()
        self._first_ms: dict[str, int] = {}

    def counting(self, estimates: Iterable[Estimate]) -> Iterator[Estimate]:
        for estimate in estimates:
            self.steps += 1
            self.nis += estimate.nis
            self.dof += estimate.dof
            for item in estimate.dropped:
                self._count(f"Values of {item.channel} dropped as {item.reason}", item.t_ms)
            for flag in estimate.flags:
                self._count(f"Steps flagged {flag}", estimate.t_ms)
            for alarm in estimate.alarms:
                self._count(f"Steps with the alarm {alarm}", estimate.t_ms)
            yield estimate

    def doubts(self) -> Iterator[str]:
        """What whoever takes only the numbers must hear: dropped values, and an untrue run."""
        yield from (self._line(what) for what in self._counts if what.startswith("Values"))
        yield from self._distrust()

    def lines(self) -> Iterator[str]:
        yield from map(self._line, sorted(self._counts, reverse=True))
        yield from self._distrust()
        fit = f", NIS per degree of freedom {self.nis / self.dof:.2f}" if self.dof else ""
        yield f"{self.steps:,} steps, {self.dof:,} measurements{fit}."

    def _line(self, what: str) -> str:
        return f"{what}: {self._counts[what]:,}, first at {rfc3339(self._first_ms[what])}."

    def _distrust(self) -> Iterator[str]:
        if any(f"Steps flagged {flag}" in self._counts for flag in (IMPLAUSIBLE, "filter_reset")):
            yield f"Do not trust these estimates: some readings fit no such plant. {REMEDY}"

    def _count(self, what: str, t_ms: int) -> None:
        self._counts[what] += 1
        self._first_ms.setdefault(what, t_ms)
