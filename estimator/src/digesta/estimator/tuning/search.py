"""Raises a sum of log-likelihoods in a few rounds, each of whose runs can go side by side.

It is the method of Berndt, Hall, Hall and Hausman (1974): the outer product of the steps' own
slopes stands in for the curvature, so one run for each unknown gives a whole Newton step.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
from scipy.optimize import lsq_linear

from digesta.base.arrays import Array

Evaluate: TypeAlias = Callable[[Sequence[Array]], list[Array]]
"""For each point, the log-likelihood of every step."""

_STRIDES = (0.25, 0.5, 1.0, 2.0)
"""The multiples of the Newton step that each round tries."""
_PROBE = 0.1
_LONGEST_STEP = 1.0
_WORTHWHILE_NATS = 2.0


def maximise(evaluate: Evaluate, low: Array, high: Array, rounds: int) -> Array:
    """The best point between the bounds, from a start at 0 and with a standard normal prior."""
    point = np.zeros(len(low))
    (terms,) = evaluate([point])
    for _ in range(rounds):
        step = _newton_step(evaluate, point, terms, low - point, high - point)
        tried = [np.clip(point + stride * step, low, high) for stride in _STRIDES]
        results = evaluate(tried)
        gains = np.array(list(map(_posterior, tried, results))) - _posterior(point, terms)
        best = int(gains.argmax())
        if gains[best] > 0:
            point, terms = tried[best], results[best]
        if gains[best] < _WORTHWHILE_NATS:
            break
    return point


def _posterior(point: Array, terms: Array) -> float:
    return float(terms.sum() - point @ point / 2)


def _newton_step(evaluate: Evaluate, point: Array, terms: Array, low: Array, high: Array) -> Array:
    free = np.flatnonzero(high - low > 2 * _PROBE)
    probes = np.where(high[free] >= _PROBE, _PROBE, -_PROBE)
    probed = evaluate(list(point + probes[:, None] * np.eye(len(point))[free]))
    slopes = (np.array(probed) - terms) / probes[:, None]
    # Where a σ is far too small, the slopes' variance is 1 + their mean times the true curvature.
    means = slopes.mean(axis=1, keepdims=True)
    centred = (slopes - means) / np.sqrt(1 + np.maximum(means, 0))
    curvature = centred @ centred.T
    # A one-sided difference gives the slope half-way to the probe.
    gradient = slopes.sum(axis=1) + probes / 2 * curvature.diagonal() - point[free]

    root = np.linalg.cholesky(curvature + np.eye(len(free)))
    bounds = np.maximum(low[free], -_LONGEST_STEP), np.minimum(high[free], _LONGEST_STEP)
    step = np.zeros(len(point))
    step[free] = lsq_linear(root.T, np.linalg.solve(root, gradient), bounds).x
    return step
