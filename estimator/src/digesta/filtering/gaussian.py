"""Gaussians in square-root form: `chol` is lower triangular, and P = chol · cholᵀ."""

from typing import NamedTuple

import numpy as np

from digesta.base.arrays import Array
from digesta.base.compiling import VECTORISED, compiled, inlined


class Gaussian(NamedTuple):
    mean: Array
    chol: Array

    @property
    def covariance(self) -> Array:
        return self.chol @ self.chol.T

    @property
    def std(self) -> Array:
        return row_norms(self.chol)


class Spread(NamedTuple):
    """A Gaussian whose factor is not yet triangular: P = columns · columnsᵀ."""

    mean: Array
    columns: Array

    def gaussian(self) -> Gaussian:
        size = len(self.mean)
        return Gaussian(self.mean, widen(np.zeros((size, size)), self.columns))


def row_norms(matrix: Array) -> Array:
    norms: Array = np.sqrt(np.einsum("ij,ij->i", matrix, matrix))
    return norms


@inlined
def _dot(a: Array, b: Array, width: int) -> float:
    total = 0.0
    for k in range(width):
        total += a[k] * b[k]
    return total


@compiled(VECTORISED)
def widen(chol: Array, columns: Array) -> Array:
    """The factor of chol · cholᵀ + columns · columnsᵀ, by Householder QR of [chol, columns]ᵀ.

    LAPACK takes several times as long at this size, and its last bits depend on its threads.
    """
    chol, block = chol.copy(), columns.copy()
    size, width = len(chol), 0
    for j in range(size):
        pivot = block[j]
        # Columns that have been zero so far take no part yet.
        for k in range(len(pivot) - 1, width - 1, -1):
            if pivot[k] != 0:
                width = min(k // 16 * 16 + 16, len(pivot))
                break
        squares, corner = _dot(pivot, pivot, width), chol[j, j]
        if squares < 1e-300:
            continue
        norm = np.sqrt(corner * corner + squares)
        head = corner + np.copysign(norm, corner)
        scale, sign = 1 / (norm * abs(head)), -np.copysign(1.0, corner)
        chol[j, j] = norm
        for i in range(j + 1, size):
            row = block[i]
            share = (head * chol[i, j] + _dot(pivot, row, width)) * scale
            chol[i, j] = sign * (chol[i, j] - share * head)
            for k in range(width):
                row[k] -= share * pivot[k]
    return chol


@compiled(VECTORISED)
def whiten(chol: Array, offset: Array) -> Array:
    """chol⁻¹ · offset."""
    solved = np.empty(len(offset))
    for i in range(len(offset)):
        solved[i] = (offset[i] - _dot(chol[i], solved, i)) / chol[i, i]
    return solved
