"""Timestamped readings, and the one rule that groups them into steps."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple


class Reading(NamedTuple):
    """One value of a channel, in the unit that the plant file declares for it."""

    t_ms: int
    channel: str
    value: float
    std: float | None = None
    """The σ of this one value, where a laboratory states it."""


class Dose(NamedTuple):
    """A mass of a feed, given evenly from `t_ms` to `end_ms`, which may be the same instant."""

    t_ms: int
    channel: str
    mass_t: float
    end_ms: int


class Batch(NamedTuple):
    """What was stamped within the step that ends at `t_ms`, in any order."""

    t_ms: int
    inputs: tuple[Reading | Dose, ...] = ()


def step_end_ms(t_ms: int, step_ms: int) -> int:
    """The end of the step that holds this time. Steps cover (t − step, t] on the Unix grid."""
    return -(-t_ms // step_ms) * step_ms


def group_steps(
    inputs: Iterable[Reading | Dose],
    step_ms: int,
    first_ms: int | None = None,
    last_ms: int | None = None,
) -> Iterator[Batch]:
    """One batch for each step, empty ones included, from inputs in time order.

    The steps run from the one that holds `first_ms` to the one that holds `last_ms`, by default
    those of the first and the last input. Earlier inputs join the first step; later ones are left.
    """
    end_ms = None if first_ms is None else step_end_ms(first_ms, step_ms)
    last_end_ms = None if last_ms is None else step_end_ms(last_ms, step_ms)
    held: list[Reading | Dose] = []
    for item in inputs:
        if last_end_ms is not None and item.t_ms > last_end_ms:
            break
        if end_ms is None:
            end_ms = step_end_ms(item.t_ms, step_ms)
        while item.t_ms > end_ms:
            yield Batch(end_ms, tuple(held))
            held, end_ms = [], end_ms + step_ms
        held.append(item)
    if end_ms is not None:
        for t_ms in range(end_ms, (end_ms if last_end_ms is None else last_end_ms) + 1, step_ms):
            yield Batch(t_ms, tuple(held))
            held = []
