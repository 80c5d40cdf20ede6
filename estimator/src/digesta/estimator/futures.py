"""Plants drawn from a belief, each with its own luck, to be run under any feed."""

from collections.abc import Iterator
from math import sqrt
from typing import NamedTuple

import numpy as np

from digesta.base.arrays import Array, Indices, Mask
from digesta.base.times import MS_PER_DAY
from digesta.estimator.belief import Belief
from digesta.estimator.channels.conditions import measured_temperatures_c
from digesta.estimator.estimator import Estimator
from digesta.estimator.layout import ACTIVITY
from digesta.estimator.titration import as_titrated
from digesta.filtering.mixture import weights_of
from digesta.plant import OUTPUT

MEMBERS = 512
SEED = 0
_RTOL = 3e-3


class Day(NamedTuple):
    """As the plant's own instruments would read it without noise. A member that failed is NaN."""

    gas_m3: Array
    """(members,), of all tanks over the day."""
    ph: Array
    """(tanks, members), at the day's end."""
    ratio: Array
    """(tanks, members): the FOS/TAC that the plant's limit is on."""

    def passes(self, limit: float) -> Mask:
        return np.asarray(~(self.ratio <= limit).all(axis=0))


class Futures:
    """Every run meets the same drifts, feed errors and upsets, so that plans can be compared."""

    def __init__(self, estimator: Estimator, belief: Belief, days: int) -> None:
        self.config, self._layout = estimator.config, estimator.layout
        self._process, rng = estimator.process, np.random.default_rng(SEED)
        self._temperatures_c = measured_temperatures_c(self.config, belief.memory)
        self._start = _drawn(belief, rng)
        # A day runs on the parameters that it has at noon.
        noises = [self._layout.noise(0.5), *[self._layout.noise(1.0)] * (days - 1)]
        self._luck = [
            (noise.decay, noise.columns @ rng.standard_normal((noise.columns.shape[1], MEMBERS)))
            for noise in noises
        ]
        for _, kicks in self._luck:
            self._add_upsets(kicks, rng)
        # The errors of a day's steps partly cancel.
        errors = np.array([[feed.error_relative] for feed in self.config.feeds])
        errors *= sqrt(self.config.step_ms / MS_PER_DAY)
        self._dosing = np.maximum(rng.normal(1, errors, (days, len(errors), MEMBERS)), 0)

    def run(self, plan_t_per_d: Array, members: Indices | None = None) -> Iterator[Day]:
        """Each day of a plan, which is (days, feeds), for these members or for all."""
        chosen = np.arange(MEMBERS) if members is None else members
        process, cloud = self._process, self._start.take(chosen, axis=1)
        for planned, (decay, kicks), dosing in zip(
            plan_t_per_d, self._luck, self._dosing, strict=False
        ):
            with np.errstate(all="ignore"):
                cloud = decay[:, None] * cloud + kicks.take(chosen, axis=1)
                parameters, factors = process.parameters(cloud)
                feed = planned[:, None] * dosing.take(chosen, axis=1)
                moved = process.advance(
                    process.states(cloud), feed, 1.0, cloud, factors, _RTOL, self._temperatures_c
                )
                outputs = process.plant.outputs(moved.states)
                cloud[: self._layout.n_states] = process.coordinates(moved.states, outputs)
            yield self._read(moved.gas_m3, outputs, parameters, factors)

    def _read(self, gas_m3: Array, outputs: Array, parameters: Array, factors: Array) -> Day:
        ratio, sensors = self.config.limits.ratio, self._process.sensors
        (fos_gain,) = factors[self._layout.rows("fos_gain")]
        return Day(
            gas_m3[:, 0].sum(axis=0) * factors[sensors.gas_gains].prod(axis=0),
            outputs[:, OUTPUT["ph"]] + parameters[sensors.ph_offsets],
            as_titrated(outputs, fos_gain)[:, OUTPUT[ratio]],
        )

    def _add_upsets(self, kicks: Array, rng: np.random.Generator) -> None:
        upsets = self.config.filter.upsets
        for prefix in self._layout.prefixes:
            if (row := self._layout.index.get(prefix + ACTIVITY)) is not None:
                struck = rng.random(MEMBERS) < upsets.per_year / 365
                kicks[row] -= struck * rng.normal(upsets.drop, upsets.drop_std, MEMBERS)


def _drawn(belief: Belief, rng: np.random.Generator) -> Array:
    """Each hypothesis gets its share of the members, side by side, so that they integrate alike."""
    owners = np.searchsorted(
        np.cumsum(weights_of(belief.mixture)), (np.arange(MEMBERS) + 0.5) / MEMBERS
    )
    clouds = []
    for owner, count in zip(*np.unique(owners, return_counts=True), strict=True):
        mean, chol = belief.mixture[owner].gaussian
        clouds.append(mean[:, None] + chol @ rng.standard_normal((len(mean), count)))
    return np.hstack(clouds)
