"""What a step reports."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from digesta.base.arrays import Array


class Innovation(NamedTuple):
    """One reading beside what the filter expected before it saw it, in the channel's unit."""

    channel: str
    t_ms: int
    value: float
    predicted: float
    std: float
    """The σ of value − predicted, sensor noise included."""
    gated: bool = False
    """The reading was so unexpected that it was given less weight."""

    @property
    def nis(self) -> float:
        return ((self.value - self.predicted) / self.std) ** 2


class Dropped(NamedTuple):
    """An input that the step did not use."""

    channel: str
    t_ms: int
    reason: str


@dataclass(frozen=True, slots=True)
class Estimate:
    """The plant at the end of one step, in physical units.

    `mean` and `std` follow the layout's `names`, which start with the first tank's 41 states.
    `derived` maps outputs such as `ph` and `fos_tac` to their mean and σ.
    """

    t_ms: int
    mean: Array
    std: Array
    derived: Mapping[str, tuple[float, float]]
    probabilities: Mapping[str, float]
    """`p_above_limit`, that FOS/TAC is above the plant's limit, and any others."""
    nis: float
    """Of all the step's readings together, before any of them is gated."""
    dof: int
    innovations: tuple[Innovation, ...] = ()
    dropped: tuple[Dropped, ...] = ()
    flags: tuple[str, ...] = ()
    """Such as `predicted` (no readings), `feed_stale`, `implausible` and `filter_reset`."""
    alarms: tuple[str, ...] = ()
    """Limits that a measured value has passed, whatever the filter believes."""
