"""Totalisers, which wrap, restart and drop out."""

from collections.abc import Iterator
from typing import NamedTuple

from digesta.base.times import MS_PER_DAY
from digesta.estimator.channels.step import Step
from digesta.estimator.readings import Reading

_BURST_DAYS = 0.05
"""A counter may take this much of a day's highest amount in one jump."""


class Rise(NamedTuple):
    since_ms: int
    t_ms: int
    amount: float


class Counter:
    """Turns counts into rises. It remembers the last count, and the last one before a break."""

    def __init__(self, name: str, modulus: float | None, highest_per_day: float) -> None:
        self._key, self._modulus, self._highest = f"{name}:counter", modulus, highest_per_day

    def last_ms(self, step: Step) -> int:
        """Where the next rise will most likely start."""
        return int(step.memory.get(self._key, [[step.end_ms]])[-1][0])

    def rises(self, step: Step, readings: list[Reading]) -> Iterator[Rise]:
        for reading in readings:
            counts, now = step.memory.get(self._key, []), [reading.t_ms, reading.value]
            if counts and reading.t_ms <= counts[-1][0]:
                step.drop([reading], "repeated")
            elif len(counts) == 2 and reading.value == counts[1][1]:
                step.drop([reading], "counter_reset")
            # A count that is back in line with the one before the break ends a dropout.
            elif rise := next(filter(None, (self._rise(reading, *c) for c in counts)), None):
                step.memory[self._key] = [now]
                yield rise
            else:
                step.memory[self._key] = [*counts[:1], now]
                step.drop([reading] if counts else [], "counter_reset")

    def _rise(self, reading: Reading, since_ms: int, count: float) -> Rise | None:
        amount = reading.value - count
        # An exact zero is far more often a dropout than a wrap.
        if self._modulus and amount < -self._modulus / 2 and reading.value:
            amount += self._modulus
        highest = self._highest * ((reading.t_ms - since_ms) / MS_PER_DAY + _BURST_DAYS)
        return Rise(since_ms, reading.t_ms, amount) if 0 <= amount <= highest else None
