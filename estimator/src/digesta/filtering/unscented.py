"""The square-root unscented Kalman filter's step, as plain functions of values."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from digesta.base.arrays import Array
from digesta.base.errors import NumericalError
from digesta.filtering.gaussian import Gaussian, Spread, row_norms, whiten, widen
from digesta.filtering.sigma_points import Symmetric


class Noise(NamedTuple):
    """One step's process noise: x becomes decay · x + columns · w, with w standard normal."""

    decay: Array
    columns: Array

    def added_to(self, belief: Gaussian) -> Gaussian:
        chol = widen(self.decay[:, None] * belief.chol, self.columns)
        return Gaussian(self.decay * belief.mean, chol)


class Surprise(NamedTuple):
    """How a step's readings compare with their prediction, before any is given less weight."""

    predicted: Array
    std: Array
    """Of each reading less its prediction."""
    gated: Array
    nis: float
    log_likelihood: float


def predict(
    belief: Gaussian, move: Callable[[Array], Array], noise: Noise | None, rule: Symmetric
) -> Spread:
    """The joint Gaussian of the step's readings and the state at its end.

    `move` takes a cloud, and returns the readings that it predicts above the moved cloud. The
    noise goes in before the cloud is drawn, so on a linear model P⁻ = F (P + Q) Fᵀ.
    """
    joint = rule.read(move(rule.draw(noise.added_to(belief) if noise else belief)))
    if not np.isfinite(joint.mean.sum() + joint.columns.sum()):
        raise NumericalError("The model returned values that are not finite.")
    return joint


def update(
    joint: Spread, readings: Array, noise_std: Array, huber_sigma: float = np.inf
) -> tuple[Gaussian, Surprise]:
    """Condition on the readings by one QR, whose factor is [[S_y, 0], [B, S]].

    Beyond `huber_sigma`, a reading's noise is raised until the variance of its innovation ν is
    |ν| / (huber_sigma · σ) times as large: its pull is bounded, but never lost.
    """
    count, size = len(readings), len(joint.mean)
    innovation = readings - joint.mean[:count]
    std = np.hypot(row_norms(joint.columns[:count]), noise_std)
    excess = np.abs(innovation) / (huber_sigma * std)
    gated = excess > 1

    chol = np.zeros((size, size))
    chol[range(count), range(count)] = np.sqrt(noise_std**2 + gated * (excess - 1) * std**2)
    chol = widen(chol, joint.columns)
    whitened = whiten(chol, innovation)
    nis = weighted_nis = float(whitened @ whitened)
    if gated.any():
        plain = whiten(widen(np.diag(noise_std), joint.columns[:count]), innovation)
        nis = float(plain @ plain)

    log_likelihood = -weighted_nis / 2 - float(np.log(chol.diagonal()[:count]).sum())
    mean = joint.mean[count:] + chol[count:, :count] @ whitened
    if not np.isfinite(log_likelihood + mean.sum()):
        raise NumericalError("The update gave values that are not finite.")
    surprise = Surprise(joint.mean[:count], std, gated, nis, log_likelihood)
    return Gaussian(mean, chol[count:, count:].copy()), surprise
