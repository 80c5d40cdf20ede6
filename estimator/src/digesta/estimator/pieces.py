"""A step's input as the filter takes it: pieces, each with the readings at its end."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

from digesta.base.arrays import Array
from digesta.base.times import MS_PER_DAY
from digesta.estimator.estimate import Dropped

Memory: TypeAlias = dict[str, Any]
"""What channels carry from step to step, as numbers and lists. A belief's is never changed."""


class Observation(NamedTuple):
    """What one sensor read within an hour or a step, as one value in the channel's unit."""

    sensor: int
    t_ms: int
    value: float
    std: float | None = None
    since_ms: int | None = None
    """The start of the interval that a mean or a total covers."""
    burnt_ch4: float = 0.0
    """Methane that left a gas store, and that `value` lacks because its share of gas is unknown."""

    @property
    def days(self) -> float:
        return 0.0 if self.since_ms is None else (self.t_ms - self.since_ms) / MS_PER_DAY


class Piece(NamedTuple):
    days: float
    feed_t_per_d: Array
    feed_std_t_per_d: Array
    observations: tuple[Observation, ...] = ()
    earlier_shares: tuple[float, ...] = ()
    """For each meter that covers intervals, how much of its open one lies before this piece."""
    temperatures_c: tuple[float, ...] | None = None
    guessed_t_per_d: Array | None = None
    """The part of the feed that nobody reported."""


def observations_of(pieces: Sequence[Piece]) -> list[Observation]:
    return [item for piece in pieces for item in piece.observations]


class StepInput(NamedTuple):
    pieces: tuple[Piece, ...]
    memory: Memory
    dropped: tuple[Dropped, ...] = ()
    flags: tuple[str, ...] = ()
    alarms: tuple[str, ...] = ()
    reopened: tuple[str, ...] = ()
    """Coordinates of which all that was known is void, such as a calibrated probe's offset."""
