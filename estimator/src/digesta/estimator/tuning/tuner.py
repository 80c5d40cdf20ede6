"""Tunes a plant file on the first part of a history, and scores it on the days held back."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from digesta.base.arrays import Array
from digesta.base.errors import InputError
from digesta.base.processes import spawn_pool, usable_cores
from digesta.base.times import MS_PER_DAY
from digesta.estimator import prepare
from digesta.estimator.estimator import Estimator
from digesta.estimator.readings import Batch
from digesta.estimator.tables import log_batches
from digesta.estimator.tuning.editing import Key, rewritten, with_values
from digesta.estimator.tuning.knobs import Knob, changed, knobs_of
from digesta.estimator.tuning.scores import ForecastScore, forecast_scores, log_score
from digesta.estimator.tuning.search import maximise
from digesta.formats.logs.reader import PlantLog
from digesta.formats.plant_file import PlantFile

MAX_STEPS = 20_000
MIN_READINGS = 30
ROUNDS = 4
_SETTLING_SHARE = 0.1
"""The first steps show how good the prior was, and are not fitted."""
_FAILED_STEP_NATS = -100.0
# The search runs one Gaussian from a small prior, several times as fast as the whole filter.
_SEARCHING: dict[Key, float] = {
    ("filter", "upsets", "per_year"): 0,
    ("filter", "hypotheses"): 1,
    ("filter", "prior_members"): 384,
}

Progress = Callable[[Iterable[Any], str, int], Iterable[Any]]


class Tuned(NamedTuple):
    text: str
    """The new plant file, with the old one's comments and layout."""
    changes: list[tuple[Knob, float]]
    """What was changed, and by what factor."""
    split_ms: int
    """The steps that end after this were held back."""
    before: dict[str, ForecastScore]
    after: dict[str, ForecastScore]


def tune(
    text: str,
    batches: Sequence[Batch],
    *,
    source: str | Path = "plant file",
    held_back: float = 1 / 3,
    rounds: int = ROUNDS,
    workers: int | None = None,
    progress: Progress = lambda items, *_: items,
) -> Tuned:
    """Fit the plant file in `text` by the likelihood of its innovations.

    The last `held_back` share of the steps takes no part in the fit.
    """
    config = with_values(text, source, {})
    fitted = batches[: round(len(batches) * (1 - held_back))]
    knobs = knobs_of(config, _read_sensors(config, fitted))
    prepare()
    with spawn_pool(workers or usable_cores()) as pool:

        def evaluate(points: Sequence[Array]) -> list[Array]:
            values = [changed(knobs, np.exp(point).tolist()) | _SEARCHING for point in points]
            configs = [with_values(text, source, own) for own in values]
            runs = pool.map(partial(_log_likelihoods, batches=fitted), configs)
            return list(progress(runs, "Tuning", len(points)))

        try:
            low, high = np.log([(knob.least, knob.most) for knob in knobs]).T
            factors = np.exp(maximise(evaluate, low, high, rounds)).tolist()
            new_text = rewritten(text, changed(knobs, factors))
            score = partial(_scores, batches=batches, since_ms=fitted[-1].t_ms)
            runs = pool.map(score, [config, with_values(new_text, source, {})])
            before, after = progress(runs, "Scoring", 2)
        finally:
            pool.shutdown(cancel_futures=True)
    turns = zip(knobs, factors, strict=True)
    changes = [(knob, factor) for knob, factor in turns if knob.turned(factor) != knob.values]
    return Tuned(new_text, changes, fitted[-1].t_ms, before, after)


def last_batches(log: PlantLog, config: PlantFile, days: int | None = None) -> list[Batch]:
    """The batches of a log's last days, by default of all. Too many are refused at once."""
    steps = log.steps(config.step_ms)
    wanted = steps if days is None else min(steps, days * MS_PER_DAY // config.step_ms)
    if wanted > MAX_STEPS:
        raise InputError(
            f"The logs span {wanted:,} steps, and tuning takes at most {MAX_STEPS:,}. "
            f"Add --last-days {max(MAX_STEPS * config.step_ms // MS_PER_DAY, 1)}, or fewer."
        )
    return list(islice(log_batches(log, config.step_ms), steps - wanted, None))


def _read_sensors(config: PlantFile, fitted: Sequence[Batch]) -> set[str]:
    sensors = {sensor.name for sensor in config.sensors}
    read = [{item.channel for item in batch.inputs} & sensors for batch in fitted]
    if (count := sum(map(bool, read))) < MIN_READINGS:
        raise InputError(
            f"Only {count} of the steps to be fitted have a sensor's reading, and tuning needs "
            f"{MIN_READINGS}. Give a longer history."
        )
    return set().union(*read)


def _log_likelihoods(config: PlantFile, batches: Sequence[Batch]) -> Array:
    terms = [
        _FAILED_STEP_NATS if "filter_reset" in estimate.flags else log_score(estimate)
        for _, estimate in Estimator(config).run(batches)
    ]
    return np.array(terms[int(len(terms) * _SETTLING_SHARE) :])


def _scores(config: PlantFile, batches: Sequence[Batch], since_ms: int) -> dict[str, ForecastScore]:
    return forecast_scores((estimate for _, estimate in Estimator(config).run(batches)), since_ms)
