"""The constrained update of Hellmann et al. (2024), cUKF-add: each point is corrected by itself.

A point χ⁻ moves to the χ within the bounds that minimises |y − h(χ)|² in R⁻¹ plus |χ − χ⁻|² in
the inverse of P⁻. The work is scaled: χ = χ⁻ + chol · z, and misfits are in σ of the noise.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from digesta.base.arrays import Array
from digesta.base.errors import NumericalError
from digesta.filtering.bounds import Bounds
from digesta.filtering.gaussian import Gaussian, Spread, row_norms
from digesta.filtering.predictions import Prediction
from digesta.filtering.sigma_points import Rule
from digesta.filtering.unscented import Surprise, update

MAX_ITERATIONS = 200
_CONVERGED = 1e-4
"""A point is done once its step promises to lower its cost by less than this share."""
_DIFFERENCE = 1e-7
_SHORTEST_STEP = 1e-6


class _Problem(NamedTuple):
    prediction: Prediction
    prior: Gaussian
    readings: Array
    weight: Array
    """The inverse of the noise's factor."""
    bounds: Bounds

    @property
    def starts(self) -> Array:
        return self.prediction.cloud[len(self.readings) :]

    def points(self, starts: Array, z: Array) -> Array:
        return self.bounds.clip(starts + self.prior.chol @ z)

    def misfit(self, cloud: Array) -> Array:
        return self.weight @ (self.readings[:, None] - self.prediction.model.measure(cloud))

    def solve(self, starts: Array, slopes: Array, misfit: Array) -> Array:
        """For each point, the z within bounds that minimises |z|² + |misfit − slope · z|².

        `slopes` is (points, readings, states), or has one matrix for all the points.
        """
        left, values, right = np.linalg.svd(slopes, full_matrices=False)
        gains = right.mT * (values / (1 + values**2))[:, None] @ left.mT
        z: Array = (gains @ misfit.T[:, :, None])[:, :, 0].T
        free = starts + self.prior.chol @ z
        for point in np.flatnonzero(self.bounds.outside(free)):
            own = point % len(slopes)
            shrink = 1 - 1 / np.sqrt(1 + values[own] ** 2)
            root = np.eye(len(z)) - right[own].T * shrink @ right[own]  # of the inverse Hessian
            z[:, point] += root @ self.bounds.shortest_way_in(
                free[:, point], self.prior.chol @ root
            )
        return z


def constrained(
    prediction: Prediction, readings: Array, noise: Array, huber_sigma: float, rule: Rule
) -> tuple[Gaussian, Surprise]:
    """With h replaced by its least-squares fit to the cloud, so each point's problem is a QP."""
    return _update(_fitted_points, prediction, readings, noise, huber_sigma, rule)


def constrained_nlp(
    prediction: Prediction, readings: Array, noise: Array, huber_sigma: float, rule: Rule
) -> tuple[Gaussian, Surprise]:
    """With the true h."""
    return _update(_exact_points, prediction, readings, noise, huber_sigma, rule)


def _update(
    corrected: Callable[[_Problem], Array],
    prediction: Prediction,
    readings: Array,
    noise: Array,
    huber_sigma: float,
    rule: Rule,
) -> tuple[Gaussian, Surprise]:
    """P = cov(corrected points) + K R Kᵀ + any late Q, with K and the NIS of the plain update."""
    plain, surprise = update(prediction.joint, readings, noise, huber_sigma)
    count, noise_chol = len(readings), surprise.noise_chol
    if not count:
        return prediction.with_late_noise(plain), surprise
    endless = np.full(prediction.size, np.inf)
    bounds = prediction.model.bounds or Bounds(-endless, endless)
    weight = np.asarray(np.linalg.inv(noise_chol), float)
    mean, columns = rule.read(
        corrected(_Problem(prediction, prediction.belief(), readings, weight, bounds))
    )
    sensed, spread = weight @ prediction.joint.columns[:count], prediction.joint.columns[count:]
    gain_noise = np.linalg.solve(sensed @ sensed.T + np.eye(count), sensed @ spread.T).T
    after = Spread(bounds.clip(mean), np.hstack([columns, gain_noise])).gaussian()
    return prediction.with_late_noise(after), surprise


def _fitted_points(problem: _Problem) -> Array:
    cloud, mean = problem.prediction.cloud, problem.prediction.joint.mean
    sensed, offsets = np.split(cloud - mean[:, None], [len(problem.readings)])
    scale = np.maximum(row_norms(offsets), 1e-300)
    fit = np.linalg.lstsq(offsets.T / scale, sensed.T, rcond=1e-10)[0].T / scale
    innovation = problem.readings - mean[: len(sensed)]
    misfit = problem.weight @ (innovation[:, None] - fit @ offsets)
    slope = problem.weight @ fit @ problem.prior.chol
    return problem.points(problem.starts, problem.solve(problem.starts, slope[None], misfit))


def _exact_points(problem: _Problem) -> Array:
    """Gauss-Newton on all points at once. Each step is a QP, halved until the cost falls."""
    z, active = np.zeros(problem.starts.shape), np.arange(problem.starts.shape[1])
    for _ in range(MAX_ITERATIONS):
        starts, now = problem.starts[:, active], z[:, active]
        misfit, slopes = _linearise(problem, problem.points(starts, now))
        at_start = misfit + np.einsum("pyx,xp->yp", slopes, now)
        goal = problem.solve(starts, slopes, at_start)
        cost = _cost(now, misfit)
        promise = cost - _cost(goal, at_start - np.einsum("pyx,xp->yp", slopes, goal))
        z[:, active], gain = _descend(problem, starts, now, goal, cost)
        active = active[(promise > _CONVERGED * (1 + cost)) & (gain > 0)]
        if not len(active):
            return problem.points(problem.starts, z)
    raise NumericalError(f"The bounded update did not converge in {MAX_ITERATIONS} iterations.")


def _cost(z: Array, misfit: Array) -> Array:
    cost: Array = (z**2).sum(axis=0) + (misfit**2).sum(axis=0)
    return cost


def _linearise(problem: _Problem, cloud: Array) -> tuple[Array, Array]:
    """The misfit of each point and h's slope in z there, by differences that stay in bounds."""
    size, points = cloud.shape
    steps = _DIFFERENCE * (np.abs(cloud) + problem.prior.std[:, None] + 1e-100)
    steps[cloud + steps > problem.bounds.upper[:, None]] *= -1
    probes = cloud[:, :, None] + steps[:, :, None] * np.eye(size, size + 1, 1)[:, None]
    misfits = problem.misfit(probes.reshape(size, -1)).reshape(-1, points, size + 1)
    if not np.isfinite(misfits).all():
        raise NumericalError("The model's readings are not finite at a point within the bounds.")
    slopes = (misfits[:, :, :1] - misfits[:, :, 1:]) / steps.T
    return misfits[:, :, 0], slopes.transpose(1, 0, 2) @ problem.prior.chol


def _descend(
    problem: _Problem, starts: Array, now: Array, goal: Array, cost: Array
) -> tuple[Array, Array]:
    """The first of goal, half way there, and so on, that costs less, and how much less.

    A point that no step improves is at a kink of h, which is a minimum too.
    """
    best, gain, share = now.copy(), np.zeros(len(cost)), 1.0
    while share > _SHORTEST_STEP and len(waiting := np.flatnonzero(gain == 0)):
        trial = (now + share * (goal - now))[:, waiting]
        misfit = problem.misfit(problem.points(starts[:, waiting], trial))
        gain[waiting] = np.fmax(cost[waiting] - _cost(trial, misfit), 0)
        best[:, waiting] = np.where(gain[waiting] > 0, trial, now[:, waiting])
        share /= 2
    return best, gain
