from collections.abc import Iterator
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from digesta.base.errors import InputError
from digesta.base.processes import usable_cores
from digesta.cli import simulation_options as shared
from digesta.cli.estimator_options import Estimators, Weights

DEFAULT_SERIES = 20


def benchmark(
    series: Annotated[
        int | None,
        typer.Option(
            min=1, help="How many series.", show_default=f"{DEFAULT_SERIES}, or all of --from"
        ),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same series.")] = 0,
    titration_days: Annotated[
        float | None, typer.Option(help="Give the estimator FOS and TAC every so many days.")
    ] = None,
    unknown_history: Annotated[
        bool,
        typer.Option(
            "--unknown-history",
            help="The past load was half to twice the first feed, and the estimator is not told.",
        ),
    ] = False,
    out: Annotated[
        Path | None, typer.Option(help="A folder for the series and summary.json.")
    ] = None,
    source: Annotated[
        Path | None, typer.Option("--from", help="Score the series in this folder instead.")
    ] = None,
    filter_name: shared.Filter = "reuse",
    coordinates: shared.Coordinates = "log",
    gamma_override: shared.GammaOverride = None,
    workers: shared.Workers = 1,
    estimators: Estimators = None,
    weights: Weights = None,
    processes: shared.Processes = None,
    scheduler: shared.Scheduler = None,
) -> None:
    """Generate 60-day series with a known truth, and score the estimator on them."""
    from digesta.cli.console import progress
    from digesta.estimator.variants import Variant
    from digesta.neural.choice import choices
    from digesta.simulator.recipe import stream
    from digesta.simulator.series import Series
    from digesta.simulator.series_files import read_series, series_names
    from digesta.twin import benchmark as scoring
    from digesta.twin.results import results_folder, text_table, write_summary

    if titration_days is not None and not 0 < titration_days <= 3650:
        raise InputError(f"--titration-days is {titration_days}: give a number of days above 0.")
    chosen: Iterator[Series]
    if source is None:
        total = series or DEFAULT_SERIES
        chosen = islice(stream(seed, unknown_history), total)
    else:
        names = series_names(source)[:series]
        total = len(names)
        chosen = (read_series(source, name) for name in names)

    config = scoring.benchmark_plant(unknown_history)
    variant = Variant(filter_name, coordinates, gamma_override, workers)
    builds = choices(config, estimators or (), weights, variant)
    methods: dict[str, scoring.Method] = {
        **{name: scoring.Filter(config, build) for name, build in builds.items()},
        "open loop": scoring.OpenLoop(config),
    }
    folder = out and results_folder(out)
    processes = min(processes or usable_cores(), total)
    results = scoring.score_all(
        chosen, methods, processes, titration_days, None if source else folder, scheduler
    )
    summary = scoring.summarise(progress(results, "Scoring", total))

    print(text_table(scoring.score_rows(summary)))
    failures = [
        (name, *failure) for name, own in summary.items() for failure in own["failed"].items()
    ]
    for method, name, cause in failures:
        print(f"{method} failed on {name}: {cause}")
    if folder is not None:
        settings = {"titration_days": titration_days, "unknown_history": unknown_history}
        write_summary(
            folder,
            {"seed": None if source else seed, **settings, **asdict(variant), "methods": summary},
        )
    raise typer.Exit(1 if failures else 0)
