"""The benchmark's four ways to load a plant, and the course of FOS/TAC that each must show."""

from math import inf
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from digesta.base.arrays import Array, Mask

PHASES = 6
LOWEST_PH = 6.5
ANY = (-inf, inf)


class Mode(NamedTuple):
    name: str
    phase_loads: tuple[float, ...]
    """In t/d of the nominal mix, before each is multiplied by a draw from `factors`."""
    factors: tuple[float, float]
    warmup_days: float
    start: tuple[float, float] = ANY
    """The range in which FOS/TAC must start; likewise its lowest value, its peak and its end."""
    lowest: tuple[float, float] = ANY
    peak: tuple[float, float] = ANY
    end: tuple[float, float] = ANY

    def loads(self, rng: Generator, points: int) -> Array:
        loads: Array = np.array(self.phase_loads)[:, None]
        return loads * rng.uniform(*self.factors, size=(PHASES, points))

    def fits(self, fos_tac: Array) -> Mask:
        """For (rows, points)."""
        values = np.array([fos_tac[0], fos_tac.min(axis=0), fos_tac.max(axis=0), fos_tac[-1]])
        low, high = np.array([self.start, self.lowest, self.peak, self.end]).T[..., None]
        return np.asarray(((values > low) & (values < high)).all(axis=0))


MODES = (
    Mode("stable_low", (1,) * PHASES, (8, 14), 30, peak=(-inf, 0.35)),
    Mode("low_high", (10, 17, 24, 31, 38, 45), (0.9, 1.1), 30, start=(-inf, 0.25), end=(0.65, 1.3)),
    Mode("stable_high", (1,) * PHASES, (32, 45), 90, lowest=(0.4, inf), peak=(0.65, 1.5)),
    Mode(
        "oscillating",
        (12, 40, 12, 42, 14, 44),
        (0.85, 1.05),
        30,
        start=(-inf, 0.3),
        peak=(0.5, 1.3),
    ),
)
