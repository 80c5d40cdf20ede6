"""Checks and factors the covariances that users give."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from digesta.base.arrays import Array
from digesta.base.errors import InputError
from digesta.filtering.gaussian import widen

_ROUNDING = 1e-10


def numbers(values: ArrayLike, what: str) -> Array:
    """A copy as floats, which later changes to the user's own array do not reach."""
    try:
        if (given := np.array(values, order="C")).dtype.kind == "c":
            raise ValueError("they are complex")
        return given.astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} is not an array of real numbers: {error}.") from None


def definite_factor(covariance: ArrayLike, names: Sequence[str], what: str) -> Array:
    """The Cholesky factor of a matrix, or of a list of variances."""
    matrix = _matrix(covariance, names, what)
    for name, variance in zip(names, matrix.diagonal(), strict=True):
        if variance == 0:
            raise InputError(
                f"{what} is not positive definite: the variance of {name} is 0. Give one above 0."
            )
    try:
        return np.asarray(np.linalg.cholesky(matrix), float)
    except np.linalg.LinAlgError:
        raise InputError(
            f"{what} is not positive definite: its correlations are too strong. Check them."
        ) from None


def noise_columns(covariance: ArrayLike, names: Sequence[str], what: str) -> Array:
    """The columns of the Cholesky factor that are not zero. The covariance may be singular."""
    matrix = _matrix(covariance, names, what)
    std = np.sqrt(matrix.diagonal())
    scale = np.where(std > 0, std, 1.0)
    values, vectors = np.linalg.eigh(matrix / scale / scale[:, None])
    if values[0] < -_ROUNDING:
        raise InputError(
            f"{what} is not positive semidefinite: its correlations are too strong. Check them."
        )
    root = np.sqrt(np.where(values > 1e-14 * values[-1], values, 0.0))
    chol = widen(np.zeros(matrix.shape), (std[:, None] * vectors * root).copy())
    return chol.compress(chol.any(axis=0), axis=1)


def _matrix(covariance: ArrayLike, names: Sequence[str], what: str) -> Array:
    given, size = np.atleast_1d(numbers(covariance, what)), len(names)
    if given.shape not in ((size,), (size, size)):
        raise InputError(
            f"{what} has shape {given.shape}. Give {size} variances, or a {size} × {size} matrix."
        )
    matrix = np.diag(given) if given.ndim == 1 else given
    for name, row, variance in zip(names, matrix, matrix.diagonal(), strict=True):
        if not np.isfinite(row).all():
            raise InputError(f"{what} is not finite for {name}. Give finite numbers.")
        if variance < 0:
            raise InputError(
                f"{what} is not positive definite: the variance of {name} is {variance:g}."
            )
    std = np.sqrt(matrix.diagonal())
    if (np.abs(matrix - matrix.T) > _ROUNDING * np.outer(std, std)).any():
        raise InputError(f"{what} is not symmetric. Give the covariance, not its factor.")
    return matrix
