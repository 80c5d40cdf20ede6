"""What the node finds in messages."""

from typing import NamedTuple

from digesta.estimator.readings import Dose, Reading


class Entry(NamedTuple):
    """A reading or a dose, with what is needed to tell repeats from corrections."""

    channel: str
    t_ms: int | None
    value: float | None
    """None withdraws an earlier value."""
    rev: int = 0
    id: str | None = None
    std: float | None = None
    end_ms: int | None = None
    """Only a dose has one; its value is in tonnes."""

    @property
    def key(self) -> str:
        """Entries with one key speak of the same thing."""
        kind = "reading" if self.end_ms is None else "dose"
        if self.id is None:
            return f"{kind} {self.t_ms} {self.channel}"
        return f"lab {self.channel} {self.id}" if kind == "reading" else f"feed {self.id}"

    def to_input(self) -> Reading | Dose | None:
        if self.t_ms is None or self.value is None:
            return None
        if self.end_ms is None:
            return Reading(self.t_ms, self.channel, self.value, self.std)
        return Dose(self.t_ms, self.channel, self.value, self.end_ms)


class Invalid(NamedTuple):
    """A value that cannot be used. Its channel is None if the plant has no such channel."""

    channel: str | None
    why: str


class Tick(NamedTuple):
    """Closes every step that ends by `t_ms`, or, with `start`, begins the stream of that name."""

    t_ms: int
    id: object = None
    start: str | None = None
