"""The square-root unscented Kalman filter's step, as plain functions of values."""

from collections.abc import Callable
from math import inf, isfinite, lgamma, log, log1p, pi
from typing import NamedTuple

import numpy as np

from digesta.base.arrays import Array, Mask
from digesta.base.compiling import VECTORISED, compiled, inlined
from digesta.base.errors import NumericalError
from digesta.filtering.gaussian import Gaussian, Spread, row_norms, whiten, widen
from digesta.filtering.sigma_points import Rule


class Noise(NamedTuple):
    """One step's process noise: x becomes decay · x + columns · w, with w standard normal."""

    decay: Array
    columns: Array

    def added_to(self, belief: Gaussian) -> Gaussian:
        return Gaussian(*_added(*belief, *self))


@compiled(VECTORISED)
def _added(mean: Array, chol: Array, decay: Array, columns: Array) -> tuple[Array, Array]:
    decayed = np.empty(chol.shape)
    for i in range(len(mean)):
        for k in range(i + 1):
            decayed[i, k] = decay[i] * chol[i, k]
    return decay * mean, widen(decayed, columns)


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
    noise_chol = noise if noise.ndim == 2 else _diagonal(noise)
    mean, chol, fields = _update(*joint, readings, noise_chol, float(huber_sigma))
    if not isfinite((surprise := Surprise(*fields)).log_likelihood):
        raise NumericalError("The update gave values that are not finite.")
    return Gaussian(mean, chol), surprise


@compiled(VECTORISED)
def _total(matrix: Array) -> float:
    values, total = matrix.ravel(), 0.0
    for i in range(len(values)):
        total += values[i]
    return total


@compiled(VECTORISED)
def _diagonal(values: Array) -> Array:
    return np.diag(values)


@inlined
def _fit(chol: Array, innovation: Array) -> tuple[Array, float, float]:
    """The whitened innovation, the NIS, and the logarithm of the determinant of S_y."""
    whitened, nis, log_scale = whiten(chol, innovation), 0.0, 0.0
    for k in range(len(whitened)):
        nis, log_scale = nis + whitened[k] ** 2, log_scale + np.log(chol[k, k])
    return whitened, nis, log_scale


@compiled(VECTORISED)
def _update(
    joint_mean: Array, columns: Array, readings: Array, stated: Array, huber_sigma: float
) -> tuple[Array, Array, tuple[Array, Array, Mask, float, float, float, Array]]:
    """The posterior's mean and factor, and then the fields of `Surprise`."""
    count, size = len(readings), len(joint_mean) - len(readings)
    predicted, mean = joint_mean[:count], joint_mean[count:].copy()
    innovation = readings - predicted
    std = np.sqrt(row_norms(columns[:count]) ** 2 + row_norms(stated) ** 2)
    gated, noise_chol = np.abs(innovation) > huber_sigma * std, stated
    if gated.any():
        excess = np.abs(innovation) / (huber_sigma * std)
        noise_chol = widen(stated, np.diag(np.sqrt(np.maximum(excess - 1, 0)) * std))

    joint = widen(noise_chol, columns)
    whitened, nis, log_scale = _fit(joint, innovation)
    chol = np.zeros((size, size))
    for i in range(size):
        row = joint[count + i]
        for k in range(count):
            mean[i] += row[k] * whitened[k]
        for k in range(i + 1):
            chol[i, k] = row[count + k]
    log_likelihood = -nis / 2 - log_scale
    if gated.any():
        _, nis, log_scale = _fit(widen(stated, columns[:count]), innovation)
    return mean, chol, (predicted, std, gated, nis, log_likelihood, log_scale, noise_chol)
