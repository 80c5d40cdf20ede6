"""Four ways to carry a belief through a model. They differ in where the process noise enters."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from digesta.base.arrays import Array, Indices
from digesta.filtering.bounds import Bounds
from digesta.filtering.gaussian import Gaussian, Spread, widen
from digesta.filtering.sigma_points import Rule
from digesta.filtering.unscented import Noise, read_finite


class Model(NamedTuple):
    """One step of a model, as functions of a cloud that has one point in each column."""

    move: Callable[[Array], Array]
    """The readings at the step's end, above the moved cloud."""
    measure: Callable[[Array], Array]
    """The readings on a cloud as it stands."""
    bounds: Bounds | None = None

    def clip(self, values: Array) -> Array:
        return self.bounds.clip(values) if self.bounds else values

    def moved(self, cloud: Array) -> Array:
        if not self.bounds:
            return self.move(cloud)
        joint = self.move(self.bounds.clip(cloud))
        return np.concatenate([joint[: -len(cloud)], self.bounds.clip(joint[-len(cloud) :])])

    def measured(self, cloud: Array) -> Array:
        cloud = self.clip(cloud)
        return np.concatenate([self.measure(cloud), cloud])


class Prediction(NamedTuple):
    """A step's readings and the state at its end, before the readings are known."""

    cloud: Array
    """The predicted readings above the states, for each point."""
    joint: Spread
    size: int
    """How many of the last rows are the state."""
    model: Model
    late_noise: Array | None = None
    """The columns of process noise that the cloud does not hold."""

    def with_late_noise(self, belief: Gaussian) -> Gaussian:
        if self.late_noise is None:
            return belief
        return Gaussian(belief.mean, widen(belief.chol, self.late_noise))

    def belief(self) -> Gaussian:
        mean, columns = self.joint
        return self.with_late_noise(Spread(mean[-self.size :], columns[-self.size :]).gaussian())

    def of_channels(self, channels: Indices) -> "Prediction":
        """The same with only these of its readings."""
        rows = np.concatenate([channels, np.arange(-self.size, 0)])
        measure = self.model.measure
        return self._replace(
            cloud=self.cloud[rows],
            joint=Spread(self.joint.mean[rows], self.joint.columns[rows]),
            model=self.model._replace(measure=lambda cloud: measure(cloud)[channels]),
        )


Predictor: TypeAlias = Callable[[Gaussian, Model, Noise, Rule], Prediction]


def noiseless(belief: Gaussian, model: Model, rule: Rule) -> Prediction:
    cloud = model.moved(rule.draw(belief))
    return Prediction(cloud, read_finite(cloud, rule), len(belief.mean), model)


def standing(belief: Gaussian, model: Model, rule: Rule) -> Prediction:
    """The readings on a fresh cloud, for an update with no predict."""
    cloud = model.measured(rule.draw(belief))
    return Prediction(cloud, read_finite(cloud, rule), len(belief.mean), model)


def noise_first(belief: Gaussian, model: Model, noise: Noise, rule: Rule) -> Prediction:
    """One cloud, drawn after Q is added. On a linear model P⁻ = F (P + Q) Fᵀ."""
    return noiseless(noise.added_to(belief), model, rule)


def noise_last(belief: Gaussian, model: Model, noise: Noise, rule: Rule) -> Prediction:
    """One cloud, with Q added after the update and so left out of the gain."""
    belief, columns = _with_input_noise(belief, noise)
    return noiseless(belief, model, rule)._replace(late_noise=columns)


def redrawn(belief: Gaussian, model: Model, noise: Noise, rule: Rule) -> Prediction:
    """A second cloud for the sensors, drawn about P⁻ = F P Fᵀ + Q."""
    return standing(noise_last(belief, model, noise, rule).belief(), model, rule)


def augmented(belief: Gaussian, model: Model, noise: Noise, rule: Rule) -> Prediction:
    """One cloud over the state and the noise w, read at f(x) + w (Wu et al. 2005)."""
    belief, columns = _with_input_noise(belief, noise)
    size, extra = columns.shape
    chol = np.eye(size + extra)
    chol[:size, :size] = belief.chol
    drawn = rule.draw(Gaussian(np.concatenate([belief.mean, np.zeros(extra)]), chol))
    # The points that differ from the centre only in their noise share its propagation.
    distinct = (drawn[:size] != drawn[:size, :1]).any(axis=0)
    moved = model.moved(drawn[:size].take([0, *np.flatnonzero(distinct)], axis=1))[-size:]
    cloud = model.measured(moved.take(distinct * distinct.cumsum(), 1) + columns @ drawn[size:])
    return Prediction(cloud, read_finite(cloud, rule), size, model)


def _with_input_noise(belief: Gaussian, noise: Noise) -> tuple[Gaussian, Array]:
    """Add the noise that must come first, and return the columns of the rest.

    A coordinate that keeps nothing of its past is an input's error. It acts only through the model.
    """
    inputs = noise.columns[noise.decay == 0].any(axis=0)
    first = Noise(noise.decay, noise.columns.compress(inputs, axis=1))
    return first.added_to(belief), noise.columns.compress(~inputs, axis=1)
