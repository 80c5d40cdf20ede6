"""A box that states must stay in."""

from typing import NamedTuple

import numpy as np

from digesta.base.arrays import Array, Mask
from digesta.base.errors import NumericalError

_TOLERANCE = 1e-6


class Bounds(NamedTuple):
    """The lowest and highest value of each coordinate. Either may be infinite."""

    lower: Array
    upper: Array

    def clip(self, values: Array) -> Array:
        """A point, or a cloud, moved into the box along each axis."""
        return np.ascontiguousarray(np.clip(values.T, self.lower, self.upper).T)

    def outside(self, cloud: Array) -> Mask:
        beyond: Mask = (cloud < self.lower[:, None]) | (cloud > self.upper[:, None])
        return np.asarray(beyond.any(axis=0))

    def shortest_way_in(self, point: Array, factor: Array) -> Array:
        """The shortest t for which point + factor · t is in the box.

        That is a least-distance problem, whose dual is non-negative least squares (Lawson and
        Hanson 1974, chapter 23). It needs no inverse of the factor, which may be singular. Each
        bound is scaled to its σ, and the problem to the largest violation.
        """
        from scipy.optimize import nnls

        normals = np.concatenate([factor, -factor])
        gaps = np.concatenate([self.lower - point, point - self.upper])
        std = np.linalg.norm(normals, axis=1)
        binding = np.isfinite(gaps) & (std > 0)
        normals, gaps = normals[binding] / std[binding, None], gaps[binding] / std[binding]
        scale, size = gaps.max(initial=0.0), factor.shape[1]
        if scale == 0:
            return np.zeros(size)
        system, target = np.vstack([normals.T, gaps / scale]), np.eye(1, size + 1, size)[0]
        system /= np.linalg.norm(system, axis=0)
        try:
            residual = system @ nnls(system, target, maxiter=10 * len(gaps) + 30)[0] - target
        except (RuntimeError, ValueError) as error:
            raise NumericalError(f"The bounded update did not converge: {error}") from error
        way: Array = -scale * residual[:size] / min(residual[size], -1e-300)
        if not (normals @ way >= gaps - _TOLERANCE * max(scale, 1)).all():
            raise NumericalError("The bounded update did not converge to a point within bounds.")
        return way
