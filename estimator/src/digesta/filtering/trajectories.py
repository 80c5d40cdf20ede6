"""Estimates of a whole window, and their fusion."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

from digesta.base.arrays import Array
from digesta.base.errors import InputError
from digesta.filtering.fusion import fuse_ci_diagonal


@dataclass(frozen=True, eq=False)
class TrajectoryEstimate:
    """`mean` and `std` have a row for each time and a column for each name."""

    times: Array
    mean: Array
    std: Array
    names: tuple[str, ...]

    def __post_init__(self) -> None:
        object.__setattr__(self, "names", tuple(self.names))
        for field in ("times", "mean", "std"):
            object.__setattr__(self, field, np.asarray(getattr(self, field), float))
        wanted = (self.times.size, len(self.names))
        if not (self.times.ndim == 1 and self.mean.shape == self.std.shape == wanted):
            raise InputError(
                f"times has shape {self.times.shape}, mean {self.mean.shape} and std "
                f"{self.std.shape}. Give a row for each time and a column for each name: {wanted}."
            )
        for row, column in np.argwhere(self.std < 0)[:1]:
            raise InputError(
                f"The σ of {self.names[column]} is {self.std[row, column]:g} in row {row}. "
                "Give standard deviations, which are at least 0."
            )


@runtime_checkable
class BatchEstimator(Protocol):
    """An estimator that has been handed a whole window."""

    def estimate(self) -> TrajectoryEstimate: ...


@dataclass(frozen=True)
class HybridEstimator:
    """The covariance intersection of two estimates of the same window. ω weighs the first."""

    traj_a: TrajectoryEstimate
    traj_b: TrajectoryEstimate
    omega: float | None = None
    var_floor: float = 1e-12

    def estimate(self) -> TrajectoryEstimate:
        a, b = self.traj_a, self.traj_b
        _check_comparable(a, b)
        fused = fuse_ci_diagonal(a.mean, a.std, b.mean, b.std, self.omega, var_floor=self.var_floor)
        return TrajectoryEstimate(a.times, fused.mean, fused.std, a.names)


def fuse_trajectories_ci(
    a: TrajectoryEstimate, b: TrajectoryEstimate, omega: float | None = None
) -> TrajectoryEstimate:
    return HybridEstimator(a, b, omega).estimate()


def _check_comparable(a: TrajectoryEstimate, b: TrajectoryEstimate) -> None:
    remedy = "Estimate both on the same grid, or interpolate one to the other's times."
    if len(a.times) != len(b.times):
        raise InputError(f"The trajectories have {len(a.times)} and {len(b.times)} times. {remedy}")
    # Relative to the step, not to the times, which may count from 1970.
    rounding = 1e-6 * np.abs(np.diff(a.times)).min() if len(a.times) > 1 else 0.0
    for row in np.flatnonzero(~(np.abs(a.times - b.times) <= rounding))[:1]:
        raise InputError(
            f"Row {row} is at {a.times[row]} in one trajectory and at {b.times[row]} in the other. "
            + remedy
        )
    if a.names != b.names:
        raise InputError(
            f"The trajectories hold {', '.join(a.names)} and {', '.join(b.names)}. "
            "Give both the same states in the same order."
        )
