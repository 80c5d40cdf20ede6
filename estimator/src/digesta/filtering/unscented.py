"""The square-root unscented Kalman filter's step, as plain functions of values."""

from collections.abc import Callable
from math import inf, isfinite, lgamma, log, log1p, pi
from typing import NamedTuple

import numpy as np

from digesta.base.arrays import Array, Mask
from digesta.base.compiling import VECTORISED, compiled
from digesta.base.errors import NumericalError
from digesta.filtering.gaussian import Gaussian, Spread, whiten, widen
from digesta.filtering.sigma_points import Rule


class Noise(NamedTuple):
    """One step's process noise: x becomes decay · x + columns · w, with w standard normal."""

    decay: Array
    columns: Array

    def added_to(self, belief: Gaussian) -> Gaussian:
        mean, chol = _decayed(belief.mean, belief.chol, self.decay)
        return Gaussian(mean, widen(chol, self.columns))


@compiled(VECTORISED)
def _decayed(mean: Array, chol: Array, decay: Array) -> tuple[Array, Array]:
    decayed = np.empty(chol.shape)
    for i in range(len(mean)):
        for k in range(len(mean)):
            decayed[i, k] = decay[i] * chol[i, k]
    return decay * mean, decayed


class Surprise(NamedTuple):
    """How a step's readings compare with their prediction, before any is given less weight."""

    predicted: Array
    std: Array
    """Of each reading less its prediction."""
    gated: Mask
    nis: float
    log_likelihood: float
    log_scale: float
    """Half the logarithm of the determinant of the innovations' covariance."""
    noise_chol: Array
    """The factor of the readings' noise as the update used it: raised for those that are gated."""

    def student_t(self, dof: float) -> float:
        """The log density of the readings if their errors have heavy tails."""
        count = len(self.predicted)
        constant = lgamma((dof + count) / 2) - lgamma(dof / 2) - count / 2 * log(dof * pi)
        return constant - self.log_scale - (dof + count) / 2 * log1p(self.nis / dof)


def predict(
    belief: Gaussian, move: Callable[[Array], Array], noise: Noise | None, rule: Rule
) -> Spread:
    """The joint Gaussian of the step's readings and the state at its end.

    `move` takes a cloud, and returns the readings that it predicts above the moved cloud. The
    noise goes in before the cloud is drawn, so on a linear model P⁻ = F (P + Q) Fᵀ.
    """
    return read_finite(move(rule.draw(noise.added_to(belief) if noise else belief)), rule)


def read_finite(cloud: Array, rule: Rule) -> Spread:
    joint = rule.read(cloud)
    if not isfinite(_total(joint.columns)):
        raise NumericalError("The model returned values that are not finite.")
    return joint


def update(
    joint: Spread, readings: Array, noise: Array, huber_sigma: float = inf
) -> tuple[Gaussian, Surprise]:
    """Condition on the readings by one QR, whose factor is [[S_y, 0], [B, S]].

    `noise` is the σ of each reading, or the factor of their covariance. Beyond `huber_sigma`, a
    reading's noise is raised until the variance of its innovation ν is |ν| / (huber_sigma · σ)
    times as large: its pull is bounded, but never lost.
    """
    count, size = len(readings), len(joint.mean)
    noise_chol = stated = noise if noise.ndim == 2 else _diagonal(noise)
    innovation, std, gated, any_gated = _innovation(*joint, readings, stated, float(huber_sigma))
    if any_gated:
        excess = np.abs(innovation) / (huber_sigma * std)
        noise_chol = widen(stated, np.diag(np.sqrt(np.maximum(excess - 1, 0)) * std))

    chol = np.zeros((size, size))
    chol[:count, :count] = noise_chol
    chol = widen(chol, joint.columns)
    mean, posterior_chol, nis, log_scale = _posterior(joint.mean, chol, whiten(chol, innovation))
    log_likelihood = -nis / 2 - log_scale
    if not isfinite(log_likelihood):
        raise NumericalError("The update gave values that are not finite.")
    if any_gated:
        plain_chol = widen(stated, joint.columns[:count])
        plain = whiten(plain_chol, innovation)
        nis, log_scale = float(plain @ plain), float(np.log(plain_chol.diagonal()).sum())
    surprise = Surprise(joint.mean[:count], std, gated, nis, log_likelihood, log_scale, noise_chol)
    return Gaussian(mean, posterior_chol), surprise


@compiled(VECTORISED)
def _total(matrix: Array) -> float:
    total = 0.0
    for value in matrix.ravel():
        total += value
    return total


@compiled(VECTORISED)
def _diagonal(values: Array) -> Array:
    return np.diag(values)


@compiled(VECTORISED)
def _innovation(
    mean: Array, columns: Array, readings: Array, noise_chol: Array, huber_sigma: float
) -> tuple[Array, Array, Mask, bool]:
    """Each reading less its prediction, the σ of that, which are too far out, and if any is."""
    innovation, std = readings - mean[: len(readings)], np.empty(len(readings))
    for i in range(len(std)):
        variance = 0.0
        for value in columns[i]:
            variance += value * value
        for value in noise_chol[i]:
            variance += value * value
        std[i] = np.sqrt(variance)
    gated = np.abs(innovation) > huber_sigma * std
    return innovation, std, gated, bool(gated.any())


@compiled(VECTORISED)
def _posterior(
    joint_mean: Array, chol: Array, whitened: Array
) -> tuple[Array, Array, float, float]:
    """The state's mean and factor, the NIS, and the logarithm of the determinant of S_y."""
    count, nis, log_determinant = len(whitened), 0.0, 0.0
    mean = joint_mean[count:].copy()
    for k in range(count):
        nis += whitened[k] * whitened[k]
        log_determinant += np.log(chol[k, k])
        for i in range(len(mean)):
            mean[i] += chol[count + i, k] * whitened[k]
    return mean, chol[count:, count:].copy(), nis, log_determinant
