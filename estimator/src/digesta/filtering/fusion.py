"""Covariance intersection (Julier and Uhlmann 1997): fusing errors of unknown correlation.

With I the inverse of a covariance, I = ω I_a + (1 − ω) I_b and I m = ω I_a m_a + (1 − ω) I_b m_b.
If neither input is overconfident, then neither is the result, whatever ω is.
"""

from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from digesta.base.arrays import Array
from digesta.base.errors import InputError


class Fused(NamedTuple):
    mean: Array
    std: Array
    omega: Array
    """The weight of the first input."""


class FusedGaussian(NamedTuple):
    mean: Array
    covariance: Array
    omega: Array


def fuse_ci_diagonal(
    mean_a: ArrayLike,
    std_a: ArrayLike,
    mean_b: ArrayLike,
    std_b: ArrayLike,
    omega: float | None = None,
    n_grid: int = 21,
    var_floor: float = 1e-12,
) -> Fused:
    """Fuse two (T, n) estimates with one ω for each time.

    By default that is the point of a grid that gives the smallest determinant. `var_floor` is added
    to every variance, so scale any state whose σ may be as small as its root.
    """
    mean_a, std_a, mean_b, std_b = _alike(mean_a=mean_a, std_a=std_a, mean_b=mean_b, std_b=std_b)
    info_a, info_b = (
        _information("std_a", std_a, var_floor),
        _information("std_b", std_b, var_floor),
    )
    grid = _grid(omega, n_grid)
    gains = [np.log(weight * info_a + (1 - weight) * info_b).sum(axis=-1) for weight in grid]
    best = grid[np.argmax(gains, axis=0)]
    from_a, from_b = best[..., None] * info_a, (1 - best[..., None]) * info_b
    info = from_a + from_b
    return Fused(from_a / info * mean_a + from_b / info * mean_b, info**-0.5, best)


def fuse_ci_blocks(
    mean_a: ArrayLike,
    std_a: ArrayLike,
    mean_b: ArrayLike,
    std_b: ArrayLike,
    blocks: Sequence[Hashable],
    omega: Mapping[str, float] | None = None,
    n_grid: int = 21,
    var_floor: float = 1e-12,
) -> Fused:
    """The same with an ω for each block. `blocks` names the block of each state.

    A block that `omega` leaves out is searched. The result's `omega` is (T, n).
    """
    inputs = _alike(mean_a=mean_a, std_a=std_a, mean_b=mean_b, std_b=std_b)
    shape, fixed = inputs[0].shape, dict[Hashable, float]((omega or {}).items())
    if len(blocks) != shape[-1]:
        raise InputError(f"blocks has {len(blocks)} names for {shape[-1]} states. Give one each.")
    for name in fixed.keys() - set(blocks):
        raise InputError(f"omega names the block {name!r}. Use one of those in `blocks`.")
    mean, std, weights = np.empty((3, *shape))
    for block in dict.fromkeys(blocks):
        own = np.array([name == block for name in blocks])
        a, a_std, b, b_std = (values[..., own] for values in inputs)
        fused = fuse_ci_diagonal(a, a_std, b, b_std, fixed.get(block), n_grid, var_floor)
        mean[..., own], std[..., own], weights[..., own] = *fused[:2], fused.omega[..., None]
    return Fused(mean, std, weights)


def fuse_ci_full(
    mean_a: ArrayLike,
    covariance_a: ArrayLike,
    mean_b: ArrayLike,
    covariance_b: ArrayLike,
    omega: float | None = None,
    n_grid: int = 21,
    var_floor: float = 1e-12,
) -> FusedGaussian:
    """Fuse means of shape (..., n) whose covariances are (..., n, n)."""
    mean_a, mean_b = _alike(mean_a=mean_a, mean_b=mean_b)
    info_a = _inverse("covariance_a", covariance_a, mean_a.shape, var_floor)
    info_b = _inverse("covariance_b", covariance_b, mean_a.shape, var_floor)
    grid = _grid(omega, n_grid)
    gains = [np.linalg.slogdet(weight * info_a + (1 - weight) * info_b)[1] for weight in grid]
    best = grid[np.argmax(gains, axis=0)]
    from_b = (1 - best[..., None, None]) * info_b
    covariance = np.linalg.inv(best[..., None, None] * info_a + from_b)
    mean = mean_a + (covariance @ from_b @ (mean_b - mean_a)[..., None])[..., 0]
    return FusedGaussian(mean, (covariance + covariance.mT) / 2, best)


def _alike(**given: ArrayLike) -> list[Array]:
    arrays = {name: np.asarray(values, float) for name, values in given.items()}
    first, *_ = arrays
    for name, values in arrays.items():
        if values.ndim == 0 or values.shape != arrays[first].shape:
            raise InputError(
                f"{name} has shape {values.shape} and {first} has {arrays[first].shape}. "
                "Give both estimates as (times, states), on the same grid."
            )
        if not np.isfinite(values).all():
            raise InputError(f"{name} holds NaN or infinity. Leave those times out of both inputs.")
    return list(arrays.values())


def _grid(omega: float | None, n_grid: int) -> Array:
    if omega is not None and not 0 <= omega <= 1:
        raise InputError(f"omega is {omega}. Give a weight from 0 to 1, or None to search for it.")
    if n_grid < 2:
        raise InputError(f"n_grid is {n_grid}. Give at least 2 points.")
    return np.linspace(0, 1, n_grid) if omega is None else np.array([float(omega)])


def _information(name: str, std: Array, var_floor: float) -> Array:
    if (std < 0).any():
        place = tuple(np.argwhere(std < 0)[0].tolist())
        raise InputError(
            f"{name} is {std[place]:g} at {place}. Give standard deviations, which are at least 0."
        )
    variance = std**2 + var_floor
    if not (var_floor >= 0 and variance.all()):
        raise InputError(f"var_floor is {var_floor}, which leaves no variance. Give one above 0.")
    return 1 / variance


def _inverse(name: str, given: ArrayLike, shape: tuple[int, ...], var_floor: float) -> Array:
    (covariance,), wanted = _alike(**{name: given}), (*shape, shape[-1])
    if covariance.shape != wanted:
        raise InputError(f"{name} has shape {covariance.shape}. Give one of shape {wanted}.")
    floored = covariance + var_floor * np.eye(shape[-1])
    try:
        root = np.linalg.inv(chol := np.linalg.cholesky(floored))
        scale = np.linalg.norm(chol, axis=-1, keepdims=True)
        if (np.abs(floored - floored.mT) <= 1e-8 * scale * scale.mT).all():
            information: Array = root.mT @ root
            return information
    except np.linalg.LinAlgError:
        pass
    raise InputError(
        f"{name} is not symmetric and positive definite. Give a covariance, not its factor; "
        "if it is singular, raise var_floor."
    )
