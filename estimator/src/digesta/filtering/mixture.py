"""A belief as a few weighted Gaussians, which are pruned and merged as evidence comes in."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from digesta.base.arrays import Array
from digesta.filtering.gaussian import Gaussian, Spread


class Hypothesis(NamedTuple):
    log_weight: float
    gaussian: Gaussian
    label: str = ""
    """Hypotheses with different labels are never merged."""


def weights_of(mixture: Sequence[Hypothesis]) -> Array:
    log_weights = np.array([hypothesis.log_weight for hypothesis in mixture])
    weights: Array = np.exp(log_weights - log_weights.max())
    return weights / weights.sum()


def moments(mixture: Sequence[Hypothesis]) -> Gaussian:
    """The one Gaussian with the mixture's mean and covariance."""
    if len(mixture) == 1:
        return mixture[0].gaussian
    weights, parts = weights_of(mixture), [hypothesis.gaussian for hypothesis in mixture]
    mean = weights @ [part.mean for part in parts]
    columns = [
        np.sqrt(weight) * np.column_stack([part.chol, part.mean - mean])
        for weight, part in zip(weights, parts, strict=True)
    ]
    return Spread(mean, np.hstack(columns)).gaussian()


def mixed(weights: Array, means: Array, stds: Array) -> tuple[Array, Array]:
    """The mean and σ of quantities, given theirs under each hypothesis, one in each row."""
    if len(weights) == 1:
        return means[0], stds[0]
    mean = weights @ means
    return mean, np.sqrt(weights @ (stds**2 + (means - mean) ** 2))


def simplify(
    mixture: Sequence[Hypothesis], prune_nats: float, merge_distance: float
) -> tuple[Hypothesis, ...]:
    """Drop the unlikely, merge the closest pair if it is close, and put the likeliest first.

    Two are close if no coordinate's means are further apart than `merge_distance` times the root
    of their mean variance.
    """
    best = max(hypothesis.log_weight for hypothesis in mixture)
    kept = [h._replace(log_weight=h.log_weight - best) for h in mixture]
    kept = [hypothesis for hypothesis in kept if hypothesis.log_weight > -prune_nats]
    labels = np.array([hypothesis.label for hypothesis in kept])
    if len(set(labels)) < len(kept):
        means = np.array([hypothesis.gaussian.mean for hypothesis in kept])
        variances = np.array([hypothesis.gaussian.std for hypothesis in kept]) ** 2 + 1e-12
        gaps = (2 * (means - means[:, None]) ** 2 / (variances + variances[:, None])).max(axis=2)
        gaps[(labels != labels[:, None]) | np.tri(len(kept), dtype=bool)] = np.inf
        first, second = divmod(int(gaps.argmin()), len(kept))
        if gaps[first, second] < merge_distance**2:
            pair = kept[first], kept.pop(second)
            log_weight = float(np.logaddexp(pair[0].log_weight, pair[1].log_weight))
            kept[first] = Hypothesis(log_weight, moments(pair), pair[0].label)
    return tuple(sorted(kept, key=lambda hypothesis: -hypothesis.log_weight))
