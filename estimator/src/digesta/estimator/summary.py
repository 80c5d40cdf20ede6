"""A belief in physical units: the decoded centre, with the σ of the decoded cloud."""

from collections.abc import Sequence
from math import asinh, erfc, log, sqrt
from typing import NamedTuple

import numpy as np

from digesta.base.arrays import Array, Mask
from digesta.base.compiling import VECTORISED, compiled
from digesta.estimator.pieces import Piece
from digesta.estimator.process import Process
from digesta.estimator.titration import as_titrated
from digesta.filtering.gaussian import Gaussian
from digesta.filtering.mixture import Hypothesis, mixed, weights_of
from digesta.filtering.sigma_points import Symmetric
from digesta.formats.filter_settings import Limits

_RULE = Symmetric()


class Summary(NamedTuple):
    mean: Array
    std: Array
    derived: dict[str, tuple[float, float]]
    p_above_limit: float


class Summariser:
    def __init__(self, process: Process, limits: Limits) -> None:
        self._process, self._layout, self._limits = process, process.layout, limits
        self._is_factor = np.array([transform == "log" for transform in self._layout.transforms])
        names = self._layout.derived_names
        self._ratios = [
            self._layout.size + names.index(prefix + limits.ratio)
            for prefix in self._layout.prefixes
        ]

    def _states_and_gain(self, belief: Gaussian) -> Gaussian:
        """The states come first, so only the factor's first columns move them."""
        n, gain = self._layout.n_states, self._layout.index.get("fos_gain")
        if gain is None:
            return Gaussian(belief.mean[:n], belief.chol[:n, :n].copy())
        rows = [*range(n), gain]
        chol = np.ascontiguousarray(belief.chol[rows, : n + 1])
        chol[n, n] = np.linalg.norm(belief.chol[gain, n:])
        return Gaussian(belief.mean[rows], chol)

    def summarise(self, mixture: Sequence[Hypothesis], piece: Piece) -> Summary:
        means, stds, chances = zip(*(self._one(h.gaussian, piece) for h in mixture), strict=True)
        weights, size = weights_of(mixture), self._layout.size
        mean, std = mixed(weights, means, stds)
        pairs = zip(mean[size:].tolist(), std[size:].tolist(), strict=True)
        derived = dict(zip(self._layout.derived_names, pairs, strict=True))
        return Summary(mean[:size], std[:size], derived, min(float(weights @ chances), 1.0))

    def _one(self, belief: Gaussian, piece: Piece) -> tuple[Array, Array, float]:
        """The means and σ of the layout and the outputs, and the chance of passing the limit."""
        n, feeds = self._layout.n_states, self._layout.feeds
        cloud = _RULE.draw(self._states_and_gain(belief))
        states = self._process.states(cloud)
        outputs = self._process.plant.outputs(states)
        if len(cloud) > n:  # a titration is given as the plant's own laboratory would read it
            outputs = as_titrated(outputs, np.exp(cloud[n]))
        values = np.concatenate([states.reshape(n, -1), outputs.reshape(-1, cloud.shape[1])])
        mean, std = _in_units(belief.mean, belief.chol, self._is_factor, values, n)
        mean[feeds] = self._process.feeds(belief.mean[:, None], piece)[:, 0]
        std[feeds] *= piece.feed_std_t_per_d
        chance = max(_chance_above(mean[i], std[i], self._limits.fos_tac) for i in self._ratios)
        return mean, std, chance


def _chance_above(ratio: float, std: float, limit: float) -> float:
    """The ratio is close to log-normal."""
    if not (ratio > 0 and std > 0):
        return float(ratio > limit)
    return erfc(log(limit / ratio) / asinh(std / ratio) / sqrt(2)) / 2


@compiled(VECTORISED)
def _in_units(
    centre: Array, chol: Array, is_factor: Mask, values: Array, n_states: int
) -> tuple[Array, Array]:
    """`values` holds the states and the outputs of a cloud of radius 1. Parameters go between."""
    size = len(centre)
    mean, std = np.empty(size + len(values) - n_states), np.empty(size + len(values) - n_states)
    for i in range(len(values)):
        squares = shift = 0.0
        for value in values[i]:
            squares += (value - values[i, 0]) ** 2 / 2
            shift += (value - values[i, 0]) / 2
        row = i if i < n_states else i + size - n_states
        mean[row], std[row] = values[i, 0], np.sqrt(squares + 2 * shift * shift)
    for i in range(n_states, size):
        squares = 0.0
        for value in chol[i]:
            squares += value * value
        mean[i] = np.exp(centre[i]) if is_factor[i] else centre[i]
        std[i] = np.sqrt(squares) * (mean[i] if is_factor[i] else 1.0)
    return mean, std
