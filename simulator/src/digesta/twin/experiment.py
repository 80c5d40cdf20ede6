"""The twin experiment: a simulated plant, and estimators that see only its noisy readings."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from itertools import islice
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from pydantic import Field, model_validator

from digesta.estimator import Batch, Belief, Estimator
from digesta.formats.channels import FeedModel
from digesta.formats.plant_file import PlantFile
from digesta.simulator.scenario import Scenario
from digesta.simulator.truth import Moment, simulate
from digesta.twin.track import FIRST_LABEL, Track, Truth, track_of

MOST_STEPS = 200_000

Builds: TypeAlias = Mapping[str, Callable[[PlantFile], Estimator]]
"""How to make each estimator, by its label. The first is judged, and the others stand beside it."""
DEFAULT_BUILDS: Builds = {FIRST_LABEL: Estimator}


class Experiment(Scenario):
    duration_days: float = Field(5, gt=0)
    dt_hours: float = Field(1.0, ge=1 / 3600, le=24)
    initial_perturbation_relative: float = Field(0.05, ge=0, le=1)
    plot_from_day: float = Field(0.0, ge=0)
    feed_model: FeedModel | None = None
    """What the filter assumes of every feed, in place of the plant file's choice."""
    ph_drift_per_day: float = Field(0.005, ge=-1, le=1)

    @property
    def steps(self) -> int:
        """The first is at day 0."""
        return int(self.duration_days * 24 / self.dt_hours + 1e-6) + 1

    def plant(self, config: PlantFile) -> PlantFile:
        """The plant file with this experiment's step and feed model."""
        feeds = [f.model_copy(update={"model": self.feed_model or f.model}) for f in config.feeds]
        plant = config.model_copy(update={"step_minutes": 60 * self.dt_hours, "feeds": (*feeds,)})
        self.check(plant)
        return plant

    def moments(self, plant: PlantFile) -> Iterable[Moment]:
        return islice(simulate(plant, self), self.steps)

    @model_validator(mode="after")
    def _fits_the_duration(self) -> Self:
        duration = f"--duration-days {self.duration_days:g}"
        if not 1 - 1e-6 <= self.duration_days * 24 / self.dt_hours <= MOST_STEPS:
            raise ValueError(
                f"{duration} with --dt-hours {self.dt_hours:g} must give 1 to {MOST_STEPS:,} steps."
            )
        days = {f"--plot-from-day {self.plot_from_day:g}": self.plot_from_day}
        days |= {f"--load-change {change}": change.day for change in self.load_changes}
        days |= {f"--fault {fault}": fault.start_day for fault in self.faults}
        for flag, day in days.items():
            if day >= self.duration_days:
                raise ValueError(f"{flag} is not within {duration}. Give an earlier day.")
        return self


class Run(NamedTuple):
    config: PlantFile
    tracks: list[Track]
    truth: Truth


def run_twin(
    config: PlantFile,
    experiment: Experiment,
    builds: Builds = DEFAULT_BUILDS,
    progress: Callable[[list[Batch]], Iterable[Batch]] = iter,
) -> Run:
    """Every estimator starts from the same perturbed state, and so does the open-loop model."""
    plant = experiment.plant(config)
    moments = list(experiment.moments(plant))
    batches, true_start = [moment.batch for moment in moments], moments[0].states

    def start_of(estimator: Estimator) -> Belief:
        rng = np.random.default_rng(experiment.seed)
        return estimator.belief_around(true_start, experiment.initial_perturbation_relative, rng)

    tracks = []
    for label, build in builds.items():
        with closing(build(plant)) as estimator:
            run = estimator.run(progress(batches), start_of(estimator))
            tracks.append(track_of(estimator.layout, (estimate for _, estimate in run), label))
    plain = Estimator(plant)
    _, unread = plain.step(start_of(plain), Batch(batches[0].t_ms))
    start = unread.mean[: true_start.size].reshape(true_start.shape)
    return Run(plant, tracks, Truth.of(plant, moments, start))
