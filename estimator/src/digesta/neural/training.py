"""`digesta train`: simulate plants, learn from them, then calibrate on others."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from itertools import chain, cycle, islice
from math import ceil
from typing import Any, TypeAlias

import jax
import numpy as np
from numpy.random import Generator

from digesta.base.errors import InputError
from digesta.formats.plant_file import PlantFile, load_example
from digesta.neural.baseline import WarmUp
from digesta.neural.blending import fit_omega
from digesta.neural.calibration import band_factors, trials
from digesta.neural.features import level_names
from digesta.neural.learning import learn, untrained
from digesta.neural.lessons import Lessons, joined, lessons_from
from digesta.neural.observer import Observer
from digesta.neural.plants import Plants, recipe_plants, varied_plants, with_gaps
from digesta.neural.recording import require_plain_sensors
from digesta.neural.weights import Header, Weights, fingerprint

Progress: TypeAlias = Callable[[Iterable[Any], str, int], Iterable[Any]]
"""It is handed items, a description and their number, and hands the items on."""

CLOUD = 128
_CLOUDS_PER_BATCH, _PLANTS_PER_CLOUD = 8, 4
_TRIAL_CLOUD = 8
_RANGE_MARGIN = 0.15


@dataclass(frozen=True)
class Training:
    """Its length is counted, not timed, so the same settings give the same weights."""

    steps: int = 6000
    plants: int = 12_288
    trials: int = 64
    """Runs of the filter, on which the fusion's weights are fitted."""
    days: float = 60.0
    width: int = 96
    seed: int = 0
    with_recipe: bool = False
    """Half of the plants, and all of the trials, are then series of the benchmark."""

    @classmethod
    def sized_for(cls, config: PlantFile, days: float = 60.0) -> "Training":
        """Less for more tanks and longer runs, so that it takes about as long."""
        if not 2 <= days <= 730:
            raise InputError(f"--days is {days:g}. Give 2 to 730.")
        size = len(config.tanks) * max(days / cls.days, 1)
        trials = max(int(cls.trials / size / len(config.tanks)), 2)
        return cls(int(2 * cls.steps / (1 + size)), int(cls.plants / size), trials, days)

    def rng(self, purpose: str) -> Generator:
        """Each purpose has plants of its own."""
        return np.random.default_rng([self.seed, *purpose.encode()])


def train(
    config: PlantFile, settings: Training, progress: Progress = lambda items, *_: items
) -> Weights:
    _check(config, settings)
    return fit_fusion(config, settings, fit_network(config, settings, progress), progress)


def fit_network(config: PlantFile, settings: Training, progress: Progress) -> Weights:
    count = ceil(settings.plants / CLOUD)
    lessons = _lessons(config, settings, count, settings.rng("learning"))
    clouds = list(progress(lessons, "Simulating plants", count))
    unseen = joined(_lessons(config, settings, ceil(count / 12), settings.rng("calibration")))

    network = untrained(joined(clouds[:8]), settings.width, settings.seed)
    batches = _batches(clouds, settings.steps, settings.rng("order"))
    network = learn(network, progress(batches, "Learning", settings.steps), settings.steps)
    header = Header(
        plant=config.name,
        fingerprint=fingerprint(config),
        width=settings.width,
        warm_up=WarmUp.of(config),
        days=settings.days,
        ranges=_ranges(config, clouds),
        training=asdict(settings),
    )
    arrays = tuple(map(np.asarray, jax.tree.leaves(network)))
    return Weights(header, arrays, band_factors(config, network, unseen))


def fit_fusion(
    config: PlantFile, settings: Training, weights: Weights, progress: Progress
) -> Weights:
    observer, rng, count = Observer(config, weights), settings.rng("fusion"), settings.trials
    clouds = islice(_sources(config, settings, _TRIAL_CLOUD, rng)[-1], count)
    runs = chain.from_iterable(trials(observer, with_gaps(config, p, rng)) for p in clouds)
    omega = fit_omega(config.plant(), progress(islice(runs, count), "Fitting the fusion", count))
    return replace(weights, header=weights.header.model_copy(update={"omega": omega}))


def _check(config: PlantFile, settings: Training) -> None:
    require_plain_sensors(config)
    like_benchmark = fingerprint(config) == fingerprint(load_example("benchmark"))
    if settings.with_recipe and not (like_benchmark and settings.days == Training.days):
        raise InputError("--with-recipe is for the example benchmark and 60 days. Leave it out.")


def _sources(
    config: PlantFile, settings: Training, count: int, rng: Generator
) -> list[Iterator[Plants]]:
    sources = [varied_plants(config, settings.days, count, rng)]
    if settings.with_recipe:
        sources.append(recipe_plants(count, rng))
    return sources


def _lessons(
    config: PlantFile, settings: Training, clouds: int, rng: Generator
) -> Iterator[Lessons]:
    for plants in map(next, islice(cycle(_sources(config, settings, CLOUD, rng)), clouds)):
        lessons = lessons_from(config, plants, rng)
        if len(lessons.day) < CLOUD // 16:
            raise InputError(
                f"Nearly every simulated {config.name!r} sours while it warms up. Check the tanks' "
                "volumes and the feeds' nominal_t_per_d, or give laboratory values in [history]."
            )
        yield lessons


def _batches(clouds: list[Lessons], steps: int, rng: Generator) -> Iterator[Lessons]:
    for _ in range(steps):
        chosen = (clouds[index] for index in rng.integers(len(clouds), size=_CLOUDS_PER_BATCH))
        yield joined(c.take(rng.integers(len(c.day), size=_PLANTS_PER_CLOUD)) for c in chosen)


def _ranges(config: PlantFile, clouds: list[Lessons]) -> dict[str, tuple[float, float]]:
    """What 99 % of the plants stayed within, and a margin."""
    lows = np.concatenate([np.fmin.reduce(cloud.levels, axis=1) for cloud in clouds])
    highs = np.concatenate([np.fmax.reduce(cloud.levels, axis=1) for cloud in clouds])
    low, high = np.nanquantile(lows, 0.005, axis=0), np.nanquantile(highs, 0.995, axis=0)
    margin = _RANGE_MARGIN * (high - low) + 1e-3 * np.abs(high) + 1e-6
    bounds = zip((low - margin).tolist(), (high + margin).tolist(), strict=True)
    return dict(zip(level_names(config), bounds, strict=True))
