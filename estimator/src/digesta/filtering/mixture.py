"""A belief as a few weighted Gaussians, which are pruned and merged as evidence comes in."""

from collections.abc import Sequence
from math import exp, log
from typing import NamedTuple

import numpy as np

from digesta.base.arrays import Array
from digesta.base.compiling import ORDERED, compiled
from digesta.filtering.gaussian import Gaussian, Spread

PRUNE_NATS = 12.0


class Hypothesis(NamedTuple):
    log_weight: float
    gaussian: Gaussian
    label: str = ""
    """Hypotheses with different labels are never merged."""


def normalised(mixture: Sequence[Hypothesis]) -> tuple[list[float], float]:
    """The weights as shares, and the logarithm of their sum."""
    if len(mixture) == 1:
        return [1.0], mixture[0].log_weight
    best = max([hypothesis.log_weight for hypothesis in mixture])
    weights = [exp(hypothesis.log_weight - best) for hypothesis in mixture]
    total = sum(weights)
    return [weight / total for weight in weights], best + log(total)


def weights_of(mixture: Sequence[Hypothesis]) -> Array:
    return np.array(normalised(mixture)[0])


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


def mixed(weights: Sequence[float], parts: Sequence[tuple[Array, Array]]) -> tuple[Array, Array]:
    """The mean and σ of quantities, given theirs under each hypothesis."""
    return parts[0] if len(parts) == 1 else _mixed(np.array(weights), np.array(parts))


@compiled(ORDERED)
def _mixed(weights: Array, parts: Array) -> tuple[Array, Array]:
    mean, std = np.zeros(parts.shape[2]), np.zeros(parts.shape[2])
    for i in range(len(mean)):
        for k, weight in enumerate(weights):
            mean[i] += weight * parts[k, 0, i]
        for k, weight in enumerate(weights):
            std[i] += weight * (parts[k, 1, i] ** 2 + (parts[k, 0, i] - mean[i]) ** 2)
        std[i] = np.sqrt(std[i])
    return mean, std


def simplify(mixture: Sequence[Hypothesis], allowed_loss: float) -> tuple[Hypothesis, ...]:
    """Drop the unlikely, merge one pair if little is lost by it, and put the likeliest first."""
    best = max([hypothesis.log_weight for hypothesis in mixture])
    kept = [
        Hypothesis(log_weight - best, gaussian, label)
        for log_weight, gaussian, label in mixture
        if log_weight - best > -PRUNE_NATS
    ]
    if len(kept) == 1:
        return (kept[0],)
    pairs = [(i, j) for j in range(len(kept)) for i in range(j) if kept[i].label == kept[j].label]
    if pairs:
        parts = [(h.gaussian.mean, h.gaussian.std) for h in kept]
        weights, _ = normalised(kept)
        loss, i, j = min(
            (_merge_loss(weights[i], *parts[i], weights[j], *parts[j]), i, j) for i, j in pairs
        )
        if loss < allowed_loss:
            pair = kept[i], kept.pop(j)
            kept[i] = Hypothesis(normalised(pair)[1], moments(pair), pair[0].label)
    return tuple(sorted(kept, key=lambda hypothesis: -hypothesis.log_weight))


@compiled(ORDERED)
def _merge_loss(
    weight_a: float, mean_a: Array, std_a: Array, weight_b: float, mean_b: Array, std_b: Array
) -> float:
    """Twice Runnalls' (2007) bound on the information lost, in the coordinate that loses most."""
    share, worst = weight_a / (weight_a + weight_b), 0.0
    for i in range(len(mean_a)):
        a, b = std_a[i] ** 2 + 1e-12, std_b[i] ** 2 + 1e-12
        merged = share * a + (1 - share) * (b + share * (mean_a[i] - mean_b[i]) ** 2)
        worst = max(worst, weight_a * np.log(merged / a) + weight_b * np.log(merged / b))
    return worst
