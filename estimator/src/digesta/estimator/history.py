"""What the plant file's `[history]` says of a plant, and a prior that agrees with it."""

from collections.abc import Sequence
from math import log

import numpy as np

from digesta.base.arrays import Array
from digesta.base.errors import NumericalError
from digesta.estimator.process import Process
from digesta.estimator.titration import as_titrated
from digesta.filtering.mixture import Hypothesis
from digesta.filtering.sigma_points import Symmetric
from digesta.filtering.unscented import predict, update
from digesta.formats.filter_settings import History
from digesta.formats.plant_file import PlantFile
from digesta.plant import OUTPUT

# How far a recent value may be from today's: the σ of the pH, and of the others' logarithms.
_STD = {"ph": 0.08, "fos_titrated": 0.2, "tac": 0.05, "nh4_n": 0.07}
_PASSES = 8
_FLOOR_G_L = 0.01


def usual_feed_t_per_d(config: PlantFile, reported: Array | None = None) -> Array:
    """The rates before the first reading: as stated, or else as reported, or else nominal."""
    usual, stated = reported, config.history.feed_t_per_d
    if stated is not None:
        usual = np.array([stated.get(feed.name, 0.0) for feed in config.feeds])
    if usual is None or not usual.any():
        usual = config.nominal_t_per_d
    return usual


class RecentValues:
    """The first tank's recent values, as readings in which the errors are about Gaussian."""

    def __init__(self, history: History) -> None:
        mg_l = {"fos_titrated": history.fos_mg_l, "tac": history.tac_mg_l}
        mg_l["nh4_n"] = history.nh4_n_mg_l
        given = {"ph": history.ph} if history.ph else {}
        given |= {name: log(value / 1000) for name, value in mg_l.items() if value}
        self.names, self.values = tuple(given), np.array(list(given.values()))
        self.std = np.array([_STD[name] for name in given])

    def read(self, outputs: Array) -> Array:
        """What a cloud with these outputs of the first tank gives for each value."""
        values = outputs[[OUTPUT[name] for name in self.names]]
        is_ph = np.array([name == "ph" for name in self.names])[:, None]
        return np.where(is_ph, values, np.log(np.maximum(values, _FLOOR_G_L)))


def agree_with_history(
    mixture: Sequence[Hypothesis], history: History, process: Process
) -> tuple[Hypothesis, ...]:
    """The prior, given the recent values. Each weight is multiplied by their likelihood.

    The simulated prior knows which kinetics and feed errors go with which chemistry, so those move
    too, and the agreement lasts. The values are given in several weak passes, because one strong
    linear update overshoots where the chemistry bends.
    """
    recent = RecentValues(history)
    if not recent.names:
        return tuple(mixture)

    def read(cloud: Array) -> Array:
        outputs = process.plant.outputs(process.states(cloud))
        if (gain := process.layout.index.get("fos_gain")) is not None:
            outputs = as_titrated(outputs, np.exp(cloud[gain]))
        return np.concatenate([recent.read(outputs[0]), cloud])

    rule, agreed = Symmetric(centred=True), []
    for log_weight, belief, label in mixture:
        try:
            for _ in range(_PASSES):
                joint = predict(belief, read, None, rule)
                belief, surprise = update(joint, recent.values, recent.std * _PASSES**0.5)
                log_weight += surprise.log_likelihood
        except NumericalError:
            continue
        agreed.append(Hypothesis(log_weight, belief, label))
    if not agreed:
        raise NumericalError("No simulated plant comes near the values in [history]. Check them.")
    return tuple(sorted(agreed, key=lambda hypothesis: -hypothesis.log_weight))
