"""Gaussians in square-root form: `chol` is lower triangular, and P = chol · cholᵀ."""

from typing import NamedTuple

import numpy as np

from digesta.base.arrays import Array, Indices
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
        return Gaussian(self.mean, widen(np.zeros((0, 0)), self.columns))


@inlined
def _dot(a: Array, b: Array, width: int) -> float:
    total = 0.0
    for k in range(width):
        total += a[k] * b[k]
    return total


@compiled(VECTORISED)
def row_norms(matrix: Array) -> Array:
    norms = np.empty(len(matrix))
    for i in range(len(matrix)):
        norms[i] = np.sqrt(_dot(matrix[i], matrix[i], matrix.shape[1]))
    return norms


@inlined
def _reflect(factor: Array, i: int, j: int, head: float, scale: float, product: float) -> float:
    """Apply pivot j's reflection to factor[i, j]. Return how much of the pivot row i loses."""
    share = (head * factor[i, j] + product) * scale
    factor[i, j] = share * head - factor[i, j]
    return float(share)


@compiled(VECTORISED | {"_nrt": False})
def _reflect_four(
    factor: Array, block: Array, pivots: Array, widths: Indices, first: int, i: int
) -> None:
    """Apply the pivots above row i to it and the next three, two at a time: that spares loads."""
    a, b, c, d = block[i], block[i + 1], block[i + 2], block[i + 3]
    for j in range(first, i, 2):
        u, v = block[j], block[j + 1]
        au = bu = cu = du = av = bv = cv = dv = 0.0
        for k in range(widths[j + 1]):
            au, bu, cu, du = au + a[k] * u[k], bu + b[k] * u[k], cu + c[k] * u[k], du + d[k] * u[k]
            av, bv, cv, dv = av + a[k] * v[k], bv + b[k] * v[k], cv + c[k] * v[k], dv + d[k] * v[k]
        head, scale = pivots[j, 0], pivots[j, 1]
        au = _reflect(factor, i, j, head, scale, au)
        bu = _reflect(factor, i + 1, j, head, scale, bu)
        cu = _reflect(factor, i + 2, j, head, scale, cu)
        du = _reflect(factor, i + 3, j, head, scale, du)
        head, scale, uv = pivots[j + 1, 0], pivots[j + 1, 1], pivots[j + 1, 2]
        av = _reflect(factor, i, j + 1, head, scale, av - au * uv)
        bv = _reflect(factor, i + 1, j + 1, head, scale, bv - bu * uv)
        cv = _reflect(factor, i + 2, j + 1, head, scale, cv - cu * uv)
        dv = _reflect(factor, i + 3, j + 1, head, scale, dv - du * uv)
        for k in range(widths[j + 1]):
            p, q = u[k], v[k]
            a[k], b[k] = a[k] - au * p - av * q, b[k] - bu * p - bv * q
            c[k], d[k] = c[k] - cu * p - cv * q, d[k] - du * p - dv * q


@compiled(VECTORISED)
def widen(chol: Array, columns: Array) -> Array:
    """The factor of chol · cholᵀ + columns · columnsᵀ, by Householder QR of [chol, columns]ᵀ.

    A smaller `chol` is the top left corner of one that is otherwise zero. LAPACK takes twice as
    long at this size, and its last bits depend on its threads. Here a row's bits do not even depend
    on the rows below it.
    """
    size, width = columns.shape
    rows = -(-size // 4) * 4
    factor, block = np.zeros((rows, size)), np.zeros((rows, -(-width // 8) * 8))
    signs = np.where(np.diag(chol) < 0, -1.0, 1.0)
    for i in range(len(chol)):
        for k in range(i + 1):
            factor[i, k] = chol[i, k] * signs[k]
    widths, used = np.zeros(size, np.int64), 0  # columns that were zero so far take no part yet
    for i in range(size):
        for k in range(width):
            block[i, k] = columns[i, k]
        for k in range(used, width):
            if columns[i, k] != 0:
                used = k // 8 * 8 + 8
        widths[i] = used

    # Each reflection's first entry, its scale, and the product of its rest with the one before.
    pivots, first = np.zeros((size, 3)), int(np.count_nonzero(widths == 0)) // 4 * 4
    for i in range(first, size):
        if i % 4 == 0:
            _reflect_four(factor, block, pivots, widths, first, i)
        row = block[i]
        for j in range(i - i % 4, i):
            pivot = block[j]
            share = _reflect(factor, i, j, pivots[j, 0], pivots[j, 1], _dot(pivot, row, widths[j]))
            for k in range(widths[j]):
                row[k] -= share * pivot[k]
        norm = np.sqrt(factor[i, i] ** 2 + _dot(row, row, widths[i]))
        factor[i, i], pivots[i, 0] = norm, factor[i, i] + norm
        pivots[i, 1] = 0.0 if norm < 1e-150 else 1 / (norm * pivots[i, 0])
        if i % 2:
            pivots[i, 2] = _dot(row, block[i - 1], widths[i])
    return factor[:size]


@compiled(VECTORISED)
def whiten(chol: Array, offset: Array) -> Array:
    """chol⁻¹ · offset."""
    solved = np.empty(len(offset))
    for i in range(len(offset)):
        solved[i] = (offset[i] - _dot(chol[i], solved, i)) / chol[i, i]
    return solved
