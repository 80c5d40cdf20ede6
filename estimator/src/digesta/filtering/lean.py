"""A sigma-point rule for a model that bends along only a few columns of the factor."""

from collections.abc import Sequence

import numpy as np

from digesta.base.arrays import Array, Indices
from digesta.base.compiling import VECTORISED, compiled
from digesta.filtering.gaussian import Gaussian, Spread

_NEAR = 0.3
"""In σ. Further out a single point's slope is biased, and closer in the model's rounding shows."""


class Lean:
    """The symmetric rule about the moved centre, less the mirror points that would tell nothing.

    A pair of points at ± a column gives the model's slope and its bend there, and the bend counts
    as noise. Where the model is straight, one point near the centre gives the same slope.
    """

    def __init__(self, size: int, bent: Sequence[int]) -> None:
        self._bent, self._radii = np.array(bent, np.int64), np.full(size, _NEAR)
        self._radii[self._bent] = 1.0

    def draw(self, belief: Gaussian) -> Array:
        return _draw(belief.mean, belief.chol, self._radii, self._bent)

    def read(self, cloud: Array) -> Spread:
        return Spread(*_read(cloud, self._radii, self._bent))


@compiled(VECTORISED)
def _draw(mean: Array, chol: Array, radii: Array, bent: Indices) -> Array:
    """The centre, a point for each column, and then the mirror points."""
    size = len(mean)
    cloud = np.empty((size, 1 + size + len(bent)))
    for i in range(size):
        cloud[i, 0] = centre = mean[i]
        for j in range(size):
            cloud[i, 1 + j] = centre + radii[j] * chol[i, j]
        for k in range(len(bent)):
            cloud[i, 1 + size + k] = centre - chol[i, bent[k]]
    return cloud


@compiled(VECTORISED)
def _read(cloud: Array, radii: Array, bent: Indices) -> tuple[Array, Array]:
    """The moved centre, and the slopes followed by the bends."""
    size, per_radius = len(radii), 1 / radii
    mean, columns = np.empty(len(cloud)), np.empty((len(cloud), size + len(bent)))
    for i in range(len(cloud)):
        mean[i] = centre = cloud[i, 0]
        for j in range(size):
            columns[i, j] = (cloud[i, 1 + j] - centre) * per_radius[j]
        for k in range(len(bent)):
            plus, minus = columns[i, bent[k]], cloud[i, 1 + size + k] - centre
            columns[i, bent[k]] = (plus - minus) / 2
            columns[i, size + k] = (plus + minus) / 2
    return mean, columns
