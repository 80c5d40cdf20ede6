"""A belief in physical units: the decoded centre, with the σ of the decoded cloud."""

from collections.abc import Sequence
from math import erfc, log, sqrt
from typing import NamedTuple

import numpy as np

from digesta.base.arrays import Array
from digesta.estimator.intake import Piece
from digesta.estimator.process import Process
from digesta.filtering.gaussian import Gaussian, row_norms
from digesta.filtering.mixture import Hypothesis, mixed, weights_of
from digesta.filtering.sigma_points import Symmetric
from digesta.formats.filter_settings import Limits
from digesta.plant import OUTPUT

_RULE = Symmetric()
_TITRATED = [OUTPUT["fos_titrated"], OUTPUT["fos_tac_titrated"]]


class Summary(NamedTuple):
    mean: Array
    std: Array
    derived: dict[str, tuple[float, float]]
    p_above_limit: float


class Summariser:
    def __init__(self, process: Process, limits: Limits) -> None:
        self._process, self._layout, self._limits = process, process.layout, limits
        self._is_factor = np.array([transform == "log" for transform in self._layout.transforms])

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
        mean, std = mixed(weights, np.array(means), np.array(stds))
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
            outputs[:, _TITRATED] *= np.exp(cloud[n])
        log_ratios = np.log(outputs[:, OUTPUT[self._limits.ratio]] + 1e-9)
        points = cloud.shape[1]
        values = np.concatenate(
            [states.reshape(n, points), outputs.reshape(-1, points), log_ratios]
        )
        centre, spread = values[:, 0], row_norms(_RULE.read(values).columns)

        mean, std = belief.mean.copy(), belief.std
        mean[self._is_factor] = factors = np.exp(mean[self._is_factor])
        std[self._is_factor] *= factors
        mean[feeds] = self._process.feeds(belief.mean[:, None], piece)[:, 0]
        std[feeds] *= piece.feed_std_t_per_d
        mean[:n], std[:n] = centre[:n], spread[:n]

        tanks = len(states)
        margins = (log(self._limits.fos_tac) - centre[-tanks:]) / (spread[-tanks:] + 1e-12)
        chance = erfc(float(margins.min()) / sqrt(2)) / 2
        return (
            np.concatenate([mean, centre[n:-tanks]]),
            np.concatenate([std, spread[n:-tanks]]),
            chance,
        )
