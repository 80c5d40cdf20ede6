"""A belief in physical units: the decoded centre, with the σ of the decoded cloud."""

from collections.abc import Sequence
from math import asinh, erfc, log, sqrt
from typing import NamedTuple

import numpy as np

from digesta.base.arrays import Array, Indices, Mask
from digesta.base.compiling import VECTORISED, compiled
from digesta.estimator.pieces import Piece
from digesta.estimator.process import Process
from digesta.estimator.titration import as_titrated
from digesta.filtering.gaussian import Gaussian, row_norms
from digesta.filtering.mixture import Hypothesis, mixed, normalised
from digesta.filtering.sigma_points import Symmetric, read_points
from digesta.formats.filter_settings import Limits

_RULE = Symmetric()


class Summary(NamedTuple):
    mean: Array
    std: Array
    derived: dict[str, tuple[float, float]]
    p_above_limit: float


class Summariser:
    def __init__(self, process: Process, limits: Limits) -> None:
        self._process, self._layout, self._limit = process, process.layout, limits.fos_tac
        self._is_factor = np.array([transform == "log" for transform in self._layout.transforms])
        self._gain, names = self._layout.index.get("fos_gain"), self._layout.derived_names
        self._weights = _RULE.weights(2 * (self._layout.n_states + (self._gain is not None)) + 1)
        ratios = [names.index(prefix + limits.ratio) for prefix in self._layout.prefixes]
        self._ratios = self._layout.size + np.array(ratios)

    def summarise(self, mixture: Sequence[Hypothesis], piece: Piece) -> Summary:
        (weights, _), size, parts, chance = normalised(mixture), self._layout.size, [], 0.0
        for hypothesis, weight in zip(mixture, weights, strict=True):
            parts.append(part := self._described(hypothesis.gaussian, piece))
            chance += weight * _chance_above(*part, self._ratios, self._limit)
        mean, std = mixed(weights, parts)
        pairs = zip(mean[size:].tolist(), std[size:].tolist(), strict=True)
        derived = dict(zip(self._layout.derived_names, pairs, strict=True))
        return Summary(mean[:size], std[:size], derived, min(chance, 1.0))

    def _described(self, belief: Gaussian, piece: Piece) -> tuple[Array, Array]:
        """The means and σ of the layout and of the outputs."""
        cloud = _RULE.draw(self._states_and_gain(belief))
        states = self._process.states(cloud)
        outputs = self._process.plant.outputs(states)
        if self._gain is not None:  # a titration is given as the plant's laboratory would read it
            outputs = as_titrated(outputs, np.exp(cloud[-1]))
        feeds = self._process.feeds(belief.mean[:, None], piece), piece.feed_std_t_per_d
        return _in_units(*belief, self._is_factor, states, outputs, *feeds, *self._weights)

    def _states_and_gain(self, belief: Gaussian) -> Gaussian:
        """The states come first, so only the factor's top left corner moves them."""
        n = self._layout.n_states
        if self._gain is None:
            return Gaussian(belief.mean[:n], belief.chol)
        rows = [*range(n), self._gain]
        chol = np.ascontiguousarray(belief.chol[rows, : n + 1])
        chol[n, n] = np.linalg.norm(belief.chol[self._gain, n:])
        return Gaussian(belief.mean[rows], chol)


@compiled(VECTORISED)
def _chance_above(mean: Array, std: Array, ratios: Indices, limit: float) -> float:
    """In the tank where it is highest. The ratio is close to log-normal."""
    highest = 0.0
    for i in ratios:
        chance = 1.0 if mean[i] > limit else 0.0
        if mean[i] > 0 and std[i] > 0:
            chance = erfc(log(limit / mean[i]) / asinh(std[i] / mean[i]) / sqrt(2)) / 2
        highest = max(highest, chance)
    return highest


@compiled(VECTORISED)
def _in_units(
    centre: Array,
    chol: Array,
    is_factor: Mask,
    states: Array,
    outputs: Array,
    feed_t_per_d: Array,
    feed_std_t_per_d: Array,
    weight: float,
    shift_weight: float,
) -> tuple[Array, Array]:
    """States and outputs come from their cloud. The parameters, which go between, need none."""
    size, points = len(centre), states.shape[2]
    mean, std = np.empty(size + outputs.size // points), np.empty(size + outputs.size // points)
    for first, cloud in ((0, states.reshape(-1, points)), (size, outputs.reshape(-1, points))):
        norms = row_norms(read_points(cloud, weight, shift_weight, False)[1])
        for i in range(len(cloud)):
            mean[first + i], std[first + i] = cloud[i, 0], norms[i]
    n_states = states.size // points
    for i, norm in enumerate(row_norms(chol[n_states:]), n_states):
        mean[i] = np.exp(centre[i]) if is_factor[i] else centre[i]
        std[i] = norm * mean[i] if is_factor[i] else norm
    for k, i in enumerate(range(size - len(feed_t_per_d), size)):
        mean[i], std[i] = feed_t_per_d[k, 0], std[i] * feed_std_t_per_d[k]
    return mean, std
