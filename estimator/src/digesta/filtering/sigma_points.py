"""Rules that stand a cloud of points in for a Gaussian, and read a Gaussian off a moved cloud."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cache
from math import sqrt
from typing import Protocol

import numpy as np

from digesta.base.arrays import Array
from digesta.base.compiling import VECTORISED, compiled
from digesta.filtering.gaussian import Gaussian, Spread


class Rule(Protocol):
    def draw(self, belief: Gaussian) -> Array: ...

    def read(self, cloud: Array) -> Spread: ...


@dataclass(frozen=True)
class Scaled(ABC):
    """The scaled unscented transform with β = 2: the centre, and N points on a sphere about it.

    With dᵢ the offsets from the moved centre, w = n / (N radius²) and δ = Σ w dᵢ, the mean is the
    centre plus δ and the covariance is Σ w dᵢdᵢᵀ + (2 − radius²/n) δδᵀ. Every term is positive.
    """

    radius: float | None = 1.0
    """In σ. None is the canonical √n, with which the mean is a plain average of the points."""
    centred: bool = False
    """Take the moved centre for the mean. It is steadier where the model bends sharply."""
    gamma_override: float | None = None
    """Draw at this radius, but keep the weights. That scales the covariance by (γ / radius)²."""

    def draw(self, belief: Gaussian) -> Array:
        return self._points(belief, self.gamma_override or self.radius or sqrt(len(belief.mean)))

    def read(self, cloud: Array) -> Spread:
        return Spread(*read_points(cloud, *self.weights(cloud.shape[1]), self.centred))

    def weights(self, points: int) -> tuple[float, float]:
        """Those of each dᵢdᵢᵀ and of δδᵀ, in a cloud of so many points."""
        alpha_squared = self.radius**2 / self._dimensions(points - 1) if self.radius else 1.0
        return 1 / ((points - 1) * alpha_squared), 2 - alpha_squared

    @abstractmethod
    def _points(self, belief: Gaussian, radius: float) -> Array: ...

    @abstractmethod
    def _dimensions(self, outer_points: int) -> int: ...


class Symmetric(Scaled):
    """2n + 1 points: the centre, and ± each column of the factor.

    Given only the first rows of a mean, it draws those from the factor's top left corner.
    """

    def _points(self, belief: Gaussian, radius: float) -> Array:
        return _draw(belief.mean, belief.chol, float(radius))

    def _dimensions(self, outer_points: int) -> int:
        return outer_points // 2


class Simplex(Scaled):
    """n + 2 points: the centre, and the corners of a regular simplex (Julier 2003)."""

    def _points(self, belief: Gaussian, radius: float) -> Array:
        return belief.mean[:, None] + radius * (belief.chol @ _unit_simplex(len(belief.mean)))

    def _dimensions(self, outer_points: int) -> int:
        return outer_points - 1


@cache
def _unit_simplex(size: int) -> Array:
    """Each new dimension j lowers the j corners so far, and adds one that balances them."""
    j, corner = np.arange(1, size + 1)[:, None], np.arange(size + 2)
    steps = np.where(corner == j + 1, j, -1.0 * ((corner > 0) & (corner <= j)))
    points: Array = steps * np.sqrt((size + 1) / (size * j * (j + 1)))
    return points


@compiled(VECTORISED)
def _draw(mean: Array, chol: Array, radius: float) -> Array:
    size = len(mean)
    cloud = np.empty((size, 2 * size + 1))
    for i in range(size):
        cloud[i, 0] = centre = mean[i]
        for j in range(size):
            step = radius * chol[i, j]
            cloud[i, 2 * j + 1], cloud[i, 2 * j + 2] = centre + step, centre - step
    return cloud


@compiled(VECTORISED)
def read_points(
    cloud: Array, weight: float, shift_weight: float, centred: bool
) -> tuple[Array, Array]:
    rows, points = cloud.shape
    root_weight, root_shift_weight = np.sqrt(weight), np.sqrt(shift_weight)
    mean, columns = np.empty(rows), np.empty((rows, points))
    for i in range(rows):
        centre, total = cloud[i, 0], 0.0
        for k in range(points):
            columns[i, k] = offset = (cloud[i, k] - centre) * root_weight
            total += offset
        shift = 0.0 if centred else total * root_weight
        mean[i], columns[i, 0] = centre + shift, root_shift_weight * shift
    return mean, columns
