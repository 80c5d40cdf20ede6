"""A filter is three parts: a sigma-point rule, a treatment of noise, and an update."""

from collections.abc import Callable
from math import inf
from typing import NamedTuple, TypeAlias, cast

from digesta.base.arrays import Array
from digesta.base.errors import InputError
from digesta.filtering.constrained_update import constrained, constrained_nlp
from digesta.filtering.gaussian import Gaussian
from digesta.filtering.predictions import (
    Model,
    Prediction,
    Predictor,
    augmented,
    noise_first,
    noise_last,
    noiseless,
    redrawn,
)
from digesta.filtering.sigma_points import Rule, Scaled, Simplex, Symmetric
from digesta.filtering.unscented import Noise, Surprise, update

Corrector: TypeAlias = Callable[[Prediction, Array, Array, float, Rule], tuple[Gaussian, Surprise]]


def kalman(
    prediction: Prediction, readings: Array, noise: Array, huber_sigma: float, rule: Rule
) -> tuple[Gaussian, Surprise]:
    """The plain update, after which the mean is clipped to any bounds."""
    (mean, chol), surprise = update(prediction.joint, readings, noise, huber_sigma)
    return prediction.with_late_noise(Gaussian(prediction.model.clip(mean), chol)), surprise


class Filter(NamedTuple):
    """The pure step. It holds no belief, and any three parts go together."""

    rule: Rule = Symmetric()
    predictor: Predictor = noise_first
    corrector: Corrector = kalman

    def predict(self, belief: Gaussian, model: Model, noise: Noise | None) -> Prediction:
        if noise is None:
            return noiseless(belief, model, self.rule)
        return self.predictor(belief, model, noise, self.rule)

    def update(
        self, prediction: Prediction, readings: Array, noise: Array, huber_sigma: float = inf
    ) -> tuple[Gaussian, Surprise]:
        """`noise` is the σ of each reading, or the factor of their covariance."""
        return self.corrector(prediction, readings, noise, huber_sigma, self.rule)

    @property
    def constrains(self) -> bool:
        return self.corrector in (constrained, constrained_nlp)

    @property
    def measures_again(self) -> bool:
        """Whether it reads the sensors on points that have not come through the model."""
        return self.predictor in (redrawn, augmented) or self.corrector is constrained_nlp


FILTERS = {
    "reuse": Filter(),
    "classic": Filter(predictor=noise_last),
    "redraw": Filter(predictor=redrawn),
    "augmented": Filter(predictor=augmented),
    "simplex": Filter(Simplex()),
    "constrained": Filter(Symmetric(None), noise_last, constrained),
    "constrained-nlp": Filter(Symmetric(None), noise_last, constrained_nlp),
}


def named_filter(
    name: str, gamma_override: float | None = None, bounded: bool = False, centred: bool = False
) -> Filter:
    """One of `FILTERS`, fitted to its job.

    Clipped points need the canonical radius, whose weights are positive: at a radius of 1 the
    mean moves by half of every point's clip. `gamma_override` is defined on those weights too.
    """
    if name not in FILTERS:
        raise InputError(f"There is no filter {name!r}. Use one of {', '.join(FILTERS)}.")
    if gamma_override is not None and not 0 < gamma_override < inf:
        raise InputError(f"The gamma override is {gamma_override}. Give a radius above 0.")
    rule = cast(Scaled, FILTERS[name].rule)
    if bounded or gamma_override or rule.radius is None:
        return FILTERS[name]._replace(rule=type(rule)(None, gamma_override=gamma_override))
    return FILTERS[name]._replace(rule=type(rule)(centred=centred))
