"""Rules that stand a cloud of points in for a Gaussian, and read a Gaussian off a moved cloud."""

from dataclasses import dataclass

import numpy as np

from digesta.base.arrays import Array
from digesta.base.compiling import VECTORISED, compiled
from digesta.filtering.gaussian import Gaussian, Spread


@dataclass(frozen=True)
class Symmetric:
    """The scaled unscented transform: the centre, and points at ± radius columns of the factor.

    With dᵢ the offsets from the moved centre, w = 1 / (2 radius²) and δ = Σ w dᵢ, the mean is the
    centre plus δ and the covariance is Σ w dᵢdᵢᵀ + (2 − radius²/n) δδᵀ. Every term is positive.
    """

    radius: float = 1.0
    centred: bool = False
    """Take the moved centre for the mean. It is steadier where the model bends sharply."""

    def draw(self, belief: Gaussian) -> Array:
        return _draw(belief.mean, belief.chol, self.radius)

    def read(self, cloud: Array) -> Spread:
        return Spread(*_read(cloud, self.radius, self.centred))


@compiled(VECTORISED)
def _draw(mean: Array, chol: Array, radius: float) -> Array:
    size = len(mean)
    cloud = np.empty((size, 2 * size + 1))
    for i in range(size):
        cloud[i, 0] = mean[i]
        for j in range(size):
            cloud[i, 2 * j + 1] = mean[i] + radius * chol[i, j]
            cloud[i, 2 * j + 2] = mean[i] - radius * chol[i, j]
    return cloud


@compiled(VECTORISED)
def _read(cloud: Array, radius: float, centred: bool) -> tuple[Array, Array]:
    rows, points = cloud.shape
    root_weight = 1 / (np.sqrt(2.0) * radius)
    centre_weight = np.sqrt(2 - radius * radius / (points // 2))
    mean, columns = np.empty(rows), np.empty((rows, points))
    for i in range(rows):
        centre, total = cloud[i, 0], 0.0
        for k in range(points):
            columns[i, k] = offset = (cloud[i, k] - centre) * root_weight
            total += offset
        shift = 0.0 if centred else total * root_weight
        mean[i], columns[i, 0] = centre + shift, centre_weight * shift
    return mean, columns
