"""What the channels share while they work through one step."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TypeVar

from digesta.base.times import MS_PER_HOUR
from digesta.estimator.estimate import Dropped
from digesta.estimator.pieces import Memory, Observation
from digesta.estimator.readings import Dose, Reading

RESOLUTION_MS = MS_PER_HOUR
"""A longer step is cut at the hours in which something was read."""
_INTERVAL_GRID_MS = 300_000

Timed = TypeVar("Timed", Reading, Observation)


@dataclass(slots=True)
class Step:
    start_ms: int
    end_ms: int
    first: bool
    memory: Memory
    """A shallow copy of the belief's: replace its entries, and never change one in place."""
    dropped: list[Dropped] = field(default_factory=list)

    def drop(self, items: Iterable[Reading | Dose], reason: str) -> None:
        self.dropped += [Dropped(item.channel, item.t_ms, reason) for item in items]

    def slot_ms(self, t_ms: int, grid_ms: int = RESOLUTION_MS) -> int:
        """When a reading is applied. Each cut costs an integration, so an hour's share one."""
        if self.first:
            return self.end_ms
        return self.end_ms - (self.end_ms - max(t_ms, self.start_ms + 1)) // grid_ms * grid_ms

    def edge_ms(self, t_ms: int) -> int:
        """Where the step is cut for the start or the end of a meter's interval."""
        return self.start_ms if t_ms <= self.start_ms else self.slot_ms(t_ms, _INTERVAL_GRID_MS)

    def by_slot(self, items: list[Timed]) -> Iterable[list[Timed]]:
        """Items in time order, in groups that are applied together."""
        if len(items) == 1:
            return (items,)
        groups: dict[int, list[Timed]] = {}
        for item in items:
            groups.setdefault(self.slot_ms(item.t_ms), []).append(item)
        return groups.values()
