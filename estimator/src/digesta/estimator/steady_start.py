"""The first reports of a steady feed, as evidence of what the plant was fed before them.

The prior is warmed up on one noisy report, and that error would pass into the kinetics. Where the
plant file says that the feed stays steady for a while, each feed's error therefore persists from
the prior on, and every new report measures it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from digesta.base.arrays import Array, Indices
from digesta.base.times import MS_PER_DAY
from digesta.estimator.layout import Layout
from digesta.estimator.pieces import Memory, Piece
from digesta.filtering.gaussian import Spread
from digesta.filtering.mixture import Hypothesis
from digesta.filtering.unscented import Noise, update
from digesta.formats.plant_file import PlantFile

_KEY = ":steady"
_CHANGED_SIGMA = 5.5
"""A report this many of its σ from the first one ends the steady time early."""


class Steady(NamedTuple):
    """One step of the steady time."""

    pieces: tuple[Piece, ...]
    noise: Noise
    rows: Indices
    errors: Array
    """What the step's new reports say of those rows."""

    def measured(self, hypothesis: Hypothesis) -> Hypothesis:
        mean, chol = hypothesis.gaussian
        joint = Spread(np.concatenate([mean[self.rows], mean]), np.vstack([chol[self.rows], chol]))
        after, surprise = update(joint, self.errors, np.ones(len(self.rows)))
        log_weight = hypothesis.log_weight + surprise.log_likelihood
        return hypothesis._replace(log_weight=log_weight, gaussian=after)


class SteadyStart:
    def __init__(self, config: PlantFile, layout: Layout) -> None:
        self._duration_ms = round(config.history.steady_days * MS_PER_DAY)
        self._reported = np.array([feed.model == "reported" for feed in config.feeds])
        self._rows = np.arange(layout.size)[layout.feeds]

    def begin(self, memory: Memory, piece: Piece, t_ms: int) -> None:
        if self._duration_ms:
            rates = piece.feed_t_per_d.tolist()
            memory[_KEY] = [t_ms + self._duration_ms, rates, piece.feed_std_t_per_d.tolist(), rates]

    def step(
        self, memory: Memory, pieces: Sequence[Piece], noise: Noise, t_ms: int
    ) -> Steady | None:
        """None once the steady time is over."""
        if _KEY not in memory:
            return None
        until_ms, *known = memory.pop(_KEY)
        first, std, latest = np.array(known)
        changed = (np.abs(piece.feed_t_per_d - first) > _CHANGED_SIGMA * std for piece in pieces)
        if t_ms > until_ms or any(feeds.any() for feeds in changed):
            return None
        report = pieces[-1].feed_t_per_d
        memory[_KEY] = [until_ms, *known[:2], report.tolist()]

        decay, columns = noise.decay.copy(), noise.columns.copy()
        decay[self._rows[self._reported]], columns[self._rows[self._reported]] = 1.0, 0.0
        new = report != latest  # a value that is held or repeated is no second measurement
        return Steady(
            tuple(piece._replace(feed_t_per_d=first, feed_std_t_per_d=std) for piece in pieces),
            Noise(decay, columns),
            self._rows[new],
            (report - first)[new] / std[new],
        )
