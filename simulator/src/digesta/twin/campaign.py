"""Many twins that differ only in their seed, and the spread of their figures."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from digesta.base.errors import NumericalError
from digesta.formats.plant_file import PlantFile
from digesta.twin.acceptance import judged
from digesta.twin.experiment import DEFAULT_BUILDS, Builds, Experiment, run_twin
from digesta.twin.parallel import Failure, run_all
from digesta.twin.scores import Summary, score

Outcome = tuple[int, dict[str, Summary] | Failure]
"""A seed, and the figures of each estimator."""


def run_campaign(
    config: PlantFile,
    experiment: Experiment,
    count: int,
    workers: int = 1,
    scheduler: str | None = None,
    builds: Builds = DEFAULT_BUILDS,
) -> Iterator[Outcome]:
    """The seeds count up from the experiment's."""
    experiment.plant(config)
    seeds = range(experiment.seed, experiment.seed + count)
    job = partial(_one_seed, config, experiment, builds)
    return zip(seeds, run_all(job, seeds, min(workers, count), scheduler), strict=True)


def _one_seed(
    config: PlantFile, experiment: Experiment, builds: Builds, seed: int
) -> dict[str, Summary]:
    run = run_twin(config, experiment.model_copy(update={"seed": seed}), builds)
    return {track.label: score(run.config, track, run.truth) for track in run.tracks}


def pool(outcomes: Iterable[Outcome]) -> dict[str, Summary]:
    """For each estimator, its figures over all seeds, judged as one long run."""
    by_seed = dict(outcomes)
    failed = {seed: one.cause for seed, one in by_seed.items() if isinstance(one, Failure)}
    finished = {seed: one for seed, one in by_seed.items() if not isinstance(one, Failure)}
    if not finished:
        seed, cause = next(iter(failed.items()))
        raise NumericalError(f"No seed finished. Seed {seed} ended with {cause}")
    labels = next(iter(finished.values()))
    return {
        label: _pooled({seed: one[label] for seed, one in finished.items()}, failed)
        for label in labels
    }


def _pooled(by_seed: Mapping[int, Summary], failed: Mapping[int, str]) -> Summary:
    runs, seeds = list(by_seed.values()), len(by_seed) + len(failed)
    verdicts = {seed: judged(run) for seed, run in by_seed.items()}
    counts = {
        "steps": runs[0]["steps"],
        "failed_steps": sum(run["failed_steps"] for run in runs),
        "implausible_steps": sum(run["implausible_steps"] for run in runs),
        "seeds": seeds,
        "seeds_accepted": sum(verdict["accepted"] for verdict in verdicts.values()),
        "failed_seeds": failed,
    }
    spread = {
        name: _across(runs, partial(np.percentile, q=percent))
        for name, percent in (("p5", 5), ("p50", 50), ("p95", 95))
    }
    return judged(_across(runs, np.mean) | counts | {"spread": spread, "by_seed": verdicts})


def _across(trees: Sequence[Any], reduce: Callable[[Sequence[float]], Any]) -> Any:
    """Reduce each figure over summaries of one shape."""
    if isinstance(trees[0], Mapping):
        return {key: _across([t[key] for t in trees if key in t], reduce) for key in trees[0]}
    return float(reduce(trees))
