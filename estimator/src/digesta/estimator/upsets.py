"""The standing hypothesis that a tank's methanogens have just been inhibited.

Calm months teach a filter that the methanogens do not change, and it then explains a souring away.
So each tank has one more Gaussian, of small weight, in which their activity has lately dropped.
"""

from collections.abc import Sequence
from itertools import compress, count
from math import erfc, log, sqrt

import numpy as np

from digesta.base.times import MS_PER_DAY
from digesta.estimator.layout import ACTIVITY, Layout
from digesta.filtering.gaussian import Gaussian, widen
from digesta.filtering.mixture import Hypothesis, moments, weights_of
from digesta.formats.plant_file import PlantFile

INHIBITED_ACTIVITY = 0.6
"""Below this share of their usual activity, methanogens count as inhibited."""
TAIL_DOF = 5.0
"""Hypotheses are weighed by a Student-t likelihood, so that one wild reading decides nothing."""

_ONSET_EVERY_MS = MS_PER_DAY // 4
_ESTABLISHED_WEIGHT = 0.1
_MAX_ESTABLISHED = 6


class Upsets:
    def __init__(self, config: PlantFile, layout: Layout) -> None:
        self._settings, self._step_ms = config.filter.upsets, config.step_ms
        self._interval_ms = max(_ONSET_EVERY_MS, config.step_ms)
        self._chance = self._settings.per_year * self._interval_ms / (365 * MS_PER_DAY)
        self._rows = {
            prefix: layout.index[prefix + ACTIVITY]
            for prefix in layout.prefixes
            if prefix + ACTIVITY in layout.index
        }
        self._events = [f"{tank.name}.p_inhibited" for tank in config.tanks]
        telling = (prefix + name for prefix in self._rows for name in ("S_ac", "S_pro", ACTIVITY))
        self._telling_rows = [layout.index[name] for name in telling]

    def branch(self, mixture: Sequence[Hypothesis], t_ms: int) -> Sequence[Hypothesis]:
        """The mixture with a new onset in each tank, if one is due in the step that ends now.

        An onset joins its tank's standing hypothesis, so calm times cost one Gaussian for each
        tank. A standing hypothesis that the readings have borne out goes on as an ordinary one.
        """
        if not (self._rows and self._chance) or t_ms % self._interval_ms >= self._step_ms:
            return mixture
        standing, established = {}, []
        for hypothesis, weight in zip(mixture, weights_of(mixture).tolist(), strict=True):
            if hypothesis.label and weight < _ESTABLISHED_WEIGHT:
                standing[hypothesis.label] = hypothesis._replace(log_weight=log(weight))
            elif weight > self._chance / 10:
                established.append(Hypothesis(log(weight), hypothesis.gaussian))

        branched = self._distinct(established)[:_MAX_ESTABLISHED]
        for prefix, row in self._rows.items():
            label = prefix + "inhibited"
            onset = Hypothesis(log(self._chance), self._dropped(mixture[0].gaussian, row), label)
            branched.append(_joined(onset, standing[label]) if label in standing else onset)
        return branched

    def probabilities(self, mixture: Sequence[Hypothesis]) -> dict[str, float]:
        """`p_inhibited` is the highest of any tank. Several tanks each have their own as well."""
        if not self._rows:
            return {}
        weights, rows = weights_of(mixture), self._rows.values()
        chances = np.array([[_inhibited(h.gaussian, row) for row in rows] for h in mixture])
        by_tank = np.minimum(weights @ chances, 1.0).tolist()
        own = dict(zip(self._events, by_tank, strict=True)) if len(by_tank) > 1 else {}
        return {"p_inhibited": max(by_tank)} | own

    def _distinct(self, mixture: Sequence[Hypothesis]) -> list[Hypothesis]:
        """Joins those that agree on the acids and the methanogens: readings would not part them."""
        kept: list[Hypothesis] = []
        for hypothesis in mixture:
            alike = (self._alike(hypothesis.gaussian, other.gaussian) for other in kept)
            if (place := next(compress(count(), alike), None)) is None:
                kept.append(hypothesis)
            else:
                kept[place] = _joined(kept[place], hypothesis)
        return kept

    def _alike(self, first: Gaussian, second: Gaussian) -> bool:
        rows = self._telling_rows
        variances = (first.chol[rows] ** 2 + second.chol[rows] ** 2).sum(axis=1)
        return bool(((first.mean - second.mean)[rows] ** 2 < variances).all())

    def _dropped(self, belief: Gaussian, row: int) -> Gaussian:
        mean, column = belief.mean.copy(), np.zeros((len(belief.mean), 1))
        mean[row] -= self._settings.drop
        column[row] = self._settings.drop_std
        return Gaussian(mean, widen(belief.chol, column))


def _joined(first: Hypothesis, second: Hypothesis) -> Hypothesis:
    log_weight = float(np.logaddexp(first.log_weight, second.log_weight))
    return Hypothesis(log_weight, moments([first, second]), first.label)


def _inhibited(belief: Gaussian, row: int) -> float:
    std = sqrt(belief.chol[row] @ belief.chol[row])
    return erfc((belief.mean[row] - log(INHIBITED_ACTIVITY)) / (std * sqrt(2))) / 2
