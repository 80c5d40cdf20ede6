"""The amortised observer: a trained network that reads a plant's record in one causal pass."""

from typing import NamedTuple

import jax
import numpy as np

from digesta.base.arrays import Array
from digesta.base.errors import InputError
from digesta.formats.plant_file import PlantFile
from digesta.neural.features import view
from digesta.neural.network import Network, Scales, answers
from digesta.neural.quantities import NAMES, Band, Course, expand
from digesta.neural.ticks import Record, ticks_in, ticks_per_day
from digesta.neural.weights import Weights
from digesta.plant import KINETIC_NAMES, Plant


class Observed(NamedTuple):
    course: Course
    inside: int
    """How many ticks passed before the record left the training ranges. It remembers, so all that
    it says from then on is unfounded."""
    reason: str
    """What left them."""


class Observer:
    def __init__(self, config: PlantFile, weights: Weights) -> None:
        weights.check(config)
        self.config, self.weights = config, weights
        self.ticks = ticks_in(config, weights.header.days)
        """The most that it was trained for."""
        self.network = _restored(weights, len(config.tanks))

    def observe(self, record: Record) -> Observed:
        """For the record of one plant."""
        rows, per_day = np.arange(len(record.readings)), ticks_per_day(self.config)
        with np.errstate(all="ignore"):
            seen = view(self.config, self.weights.header.warm_up, record, rows)
            features = seen.features[None, ..., 0]
            found = answers(self.network, features[:, ::per_day], features, rows[None] // per_day)
            mean, std = (np.asarray(values[0], float) for values in found)
            band = band_of(self.config.plant(), seen.baseline[..., 0], mean, std)
        band = Band(band.mean, band.std * self.weights.band_factors[..., None])
        kinetics = (values[:, -len(KINETIC_NAMES) :].T for values in (mean, std))
        return Observed(Course(band, *kinetics), *self._inside(seen.levels[..., 0], band))

    def _inside(self, levels: Array, band: Band) -> tuple[int, str]:
        header = self.weights.header
        low, high = np.array(list(header.ranges.values())).T
        exits = [(self.ticks, f"the run is longer than the {header.days:g} days of the training")]
        exits += [
            (int(tick), f"{list(header.ranges)[level]} is outside its range in the training")
            for tick, level in np.argwhere((levels < low) | (levels > high))[:1]
        ]
        failed = np.flatnonzero(~np.isfinite(band).all(axis=(0, 1, 2)))
        exits += [(int(tick), "the model cannot follow this feed") for tick in failed[:1]]
        return min(exits)


def band_of(plant: Plant, baseline: Array, mean: Array, std: Array) -> Band:
    """From the network's answers, (rows, targets), and the baseline, (rows, tanks, quantities)."""
    mean, std = (values[:, : baseline[0].size].reshape(baseline.shape) for values in (mean, std))
    return expand(plant, *(np.moveaxis(values, 0, -1) for values in (baseline + mean, std)))


def _restored(weights: Weights, tanks: int) -> Network:
    scales = Scales(*weights.arrays[-len(Scales._fields) :])
    blank, tree = jax.tree.flatten(Network(scales, weights.header.width, jax.random.key(0)))
    shapes = [values.shape for values in (*weights.arrays, weights.band_factors)]
    if shapes != [*(values.shape for values in blank), (tanks, len(NAMES))]:
        raise InputError("The weights do not fit the network. Make them again: `digesta train`.")
    network: Network = jax.tree.unflatten(tree, map(jax.numpy.asarray, weights.arrays))
    return network
