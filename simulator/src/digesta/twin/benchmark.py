"""Scores estimators on series of the benchmark, side by side."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from digesta.estimator import Batch, Estimate, Estimator
from digesta.formats.filter_settings import History
from digesta.formats.plant_file import PlantFile, load_example
from digesta.plant import N_STATES, OUTPUT
from digesta.simulator.series import Series
from digesta.simulator.series_files import write_series
from digesta.twin.benchmark_scores import TITLES, Guess, Score, scores, tally
from digesta.twin.open_loop import open_loop
from digesta.twin.parallel import Failure, run_all

Method: TypeAlias = Callable[[list[Batch]], Guess]
"""It is handed the readings and nothing else. It goes to the workers by pickle."""


class Scored(NamedTuple):
    series: str
    tallies: Mapping[str, dict[str, float] | Failure]
    """By method."""


def benchmark_plant(unknown_history: bool = False) -> PlantFile:
    """With `unknown_history`, as little is assumed of the past as in a new plant file."""
    config = load_example("benchmark")
    return config.model_copy(update={"history": History()}) if unknown_history else config


def guess_of(estimates: Iterable[Estimate]) -> Guess:
    rows = [(e.mean[:N_STATES], e.std[:N_STATES], *e.derived["fos_tac"]) for e in estimates]
    return Guess(*map(np.array, zip(*rows, strict=True)))


@dataclass(frozen=True)
class Filter:
    config: PlantFile
    build: Callable[[PlantFile], Estimator] = Estimator

    def __call__(self, batches: list[Batch]) -> Guess:
        with closing(self.build(self.config)) as estimator:
            return guess_of(estimate for _, estimate in estimator.run(batches))


@dataclass(frozen=True)
class OpenLoop:
    config: PlantFile

    def __call__(self, batches: list[Batch]) -> Guess:
        states, outputs = open_loop(self.config, batches)
        mean, fos_tac = states[:, 0], outputs[:, 0, OUTPUT["fos_tac"]]
        return Guess(mean, mean * np.nan, fos_tac, fos_tac * np.nan)


def score_all(
    series: Iterable[Series],
    methods: Mapping[str, Method],
    workers: int,
    titration_days: float | None = None,
    folder: Path | None = None,
    scheduler: str | None = None,
) -> Iterator[Scored]:
    """Each series' figures, in order. With a folder, the series are written there."""
    names: list[str] = []

    def noted() -> Iterator[Series]:
        for one in series:
            names.append(one.name)
            if folder is not None:
                write_series(one, folder)
            yield one

    job = partial(_score, methods=methods, titration_days=titration_days)
    for number, result in enumerate(run_all(job, noted(), workers, scheduler)):
        tallies = dict.fromkeys(methods, result) if isinstance(result, Failure) else result
        yield Scored(names[number], tallies)


def _score(
    series: Series, methods: Mapping[str, Method], titration_days: float | None
) -> dict[str, dict[str, float] | Failure]:
    batches = series.batches(titration_days)
    results = run_all(lambda method: tally(series, method(batches)), methods.values(), workers=1)
    return dict(zip(methods, results, strict=True))


def summarise(results: Iterable[Scored]) -> dict[str, Any]:
    """For each method: its scores, each series' figures, and the series on which it failed."""
    methods: dict[str, dict[str, Any]] = defaultdict(lambda: {"by_series": {}, "failed": {}})
    for name, tallies in results:
        for method, outcome in tallies.items():
            if isinstance(outcome, Failure):
                methods[method]["failed"][name] = outcome.cause
            else:
                methods[method]["by_series"][name] = outcome
    for entry in methods.values():
        found = scores(list(entry["by_series"].values())) if entry["by_series"] else {}
        entry["scores"] = {key: score._asdict() for key, score in found.items()}
    return dict(methods)


def score_rows(summary: Mapping[str, Any]) -> list[list[str]]:
    """A table with its header: a row for each score, a column for each method."""
    counts = ["series", *(str(len(entry["by_series"])) for entry in summary.values())]
    rows = [
        [title, *(_cell(entry["scores"].get(key), title) for entry in summary.values())]
        for key, title in TITLES.items()
    ]
    return [["score ± standard error", *summary], counts, *rows]


def _cell(figures: Mapping[str, float] | None, title: str) -> str:
    digits = 2 if title.endswith("%") else 4
    score = Score(**figures) if figures else Score(math.nan, math.nan)
    return " ± ".join(f"{value:.{digits}f}" for value in score if not math.isnan(value)) or "–"
