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
        size = len(self.mean)
        return Gaussian(self.mean, widen(np.zeros((size, size)), self.columns))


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
def _reflect(chol: Array, i: int, j: int, head: float, product: float) -> float:
    """Apply pivot j's reflection to chol[i, j]. Return the share of the pivot that row i loses."""
    if head == 0:
        return 0.0
    share = (head * chol[i, j] + product) / (chol[j, j] * abs(head))
    chol[i, j] = np.copysign(1.0, head) * (share * head - chol[i, j])
    return float(share)


@inlined
def _reflect_four(chol: Array, block: Array, heads: Array, widths: Indices, i: int) -> None:
    """Apply all earlier pivots to four rows: one pass takes off a pivot and measures the next."""
    a, b, c, d = block[i], block[i + 1], block[i + 2], block[i + 3]
    share_a = share_b = share_c = share_d = 0.0
    for j in range(i + 1):
        last, following = block[max(j - 1, 0)], block[min(j, i - 1)]
        on_a = on_b = on_c = on_d = 0.0
        for k in range(widths[min(j, i - 1)]):
            p, q = last[k], following[k]
            x, y, z, w = (
                a[k] - share_a * p,
                b[k] - share_b * p,
                c[k] - share_c * p,
                d[k] - share_d * p,
            )
            a[k], b[k], c[k], d[k] = x, y, z, w
            on_a, on_b, on_c, on_d = on_a + x * q, on_b + y * q, on_c + z * q, on_d + w * q
        if j < i:
            share_a = _reflect(chol, i, j, heads[j], on_a)
            share_b = _reflect(chol, i + 1, j, heads[j], on_b)
            share_c = _reflect(chol, i + 2, j, heads[j], on_c)
            share_d = _reflect(chol, i + 3, j, heads[j], on_d)


@compiled(VECTORISED)
def widen(chol: Array, columns: Array) -> Array:
    """The factor of chol · cholᵀ + columns · columnsᵀ, by Householder QR of [chol, columns]ᵀ.

    LAPACK takes twice as long at this size, and its last bits depend on its threads. Here a row's
    bits do not even depend on the rows below it.
    """
    size, width = columns.shape
    rows = -(-size // 4) * 4
    factor, block = np.zeros((rows, rows)), np.zeros((rows, -(-width // 8) * 8))
    # Columns that have been zero so far take no part yet.
    heads, widths, used = np.zeros(rows), np.zeros(rows, np.int64), 0
    for i in range(size):
        for k in range(i + 1):
            factor[i, k] = chol[i, k]
        for k in range(width):
            block[i, k] = columns[i, k]
        for k in range(used, width):
            if columns[i, k] != 0:
                used = k // 8 * 8 + 8
        widths[i] = used

    for i in range(size):
        if i > 0 and i % 4 == 0:
            _reflect_four(factor, block, heads, widths, i)
        row = block[i]
        for j in range(i - i % 4, i):
            pivot = block[j]
            share = _reflect(factor, i, j, heads[j], _dot(pivot, row, widths[j]))
            for k in range(widths[j]):
                row[k] -= share * pivot[k]
        squares, corner = _dot(row, row, widths[i]), factor[i, i]
        if not squares < 1e-300:
            factor[i, i] = np.sqrt(corner * corner + squares)
            heads[i] = corner + np.copysign(factor[i, i], corner)
    return np.ascontiguousarray(factor[:size, :size])


@compiled(VECTORISED)
def whiten(chol: Array, offset: Array) -> Array:
    """chol⁻¹ · offset."""
    solved = np.empty(len(offset))
    for i in range(len(offset)):
        solved[i] = (offset[i] - _dot(chol[i], solved, i)) / chol[i, i]
    return solved
