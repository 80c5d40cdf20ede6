"""`digesta replay`: estimates from logs, or from a node's store."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from digesta.base.errors import InputError
from digesta.cli.estimator_options import Estimators, Weights
from digesta.cli.log_options import DateFormat, Decimal, Encoding, Zone, chosen_logs
from digesta.cli.options import Config, Example, chosen_plant

if TYPE_CHECKING:
    from digesta.estimator import Estimator
    from digesta.estimator.estimate import Estimate
    from digesta.formats.logs.reader import PlantLog


def replay(
    logs: Annotated[
        list[Path], typer.Argument(help="Logs as .csv, .csv.gz or .xlsx, or a node's store.")
    ],
    config: Config = None,
    example: Example = None,
    out: Annotated[
        Path | None, typer.Option(help="The CSV file to write; by default standard output.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(help="A folder for plots, a summary and report.html.")
    ] = None,
    history: Annotated[
        bool, typer.Option("--history", help="Export a store's estimates, and compute none.")
    ] = False,
    smooth: Annotated[
        bool, typer.Option("--smooth", help="Let each estimate use the later readings too.")
    ] = False,
    estimators: Estimators = None,
    weights: Weights = None,
    zone: Zone = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    date_format: DateFormat = None,
) -> None:
    """Estimate a plant from its logs, and write a row for each step."""
    from digesta.base.writing import result_file
    from digesta.bridge import offline
    from digesta.cli.console import progress
    from digesta.estimator.tables import write_estimates
    from digesta.estimator.tally import Tally
    from digesta.neural.choice import choices

    plant, tally = chosen_plant(config, example), Tally()
    stores = [path for path in logs if offline.is_store(path)]
    if (stores and len(logs) > 1) or (history and not stores):
        raise InputError("Give either logs or one node's store. --history is for a store.")
    if smooth and history:
        raise InputError("--history exports what the node estimated. Leave out --smooth.")
    (label, build), *others = choices(plant, estimators or (), weights).items()
    if others and (stores or smooth):
        raise InputError("A store and --smooth are for the UKF. Leave out --estimator.")
    if out is not None and out.suffix.lower() in (".xlsx", ".xls"):
        raise InputError(f"{out}: estimates are written as CSV. End the name in .csv or .csv.gz.")
    with result_file(out, inputs=[*logs, config, weights, *_files_of(stores)]) as text:
        estimator = build(plant)
        if stores and smooth:
            estimates: Iterable[Estimate] = offline.smoothed(plant, stores[0], _smoothing)
        elif stores:
            stored = (offline.history if history else offline.rerun)(plant, stores[0])
            estimates = progress(stored, "Estimating")
        else:
            log = chosen_logs(
                logs, plant, zone=zone, encoding=encoding, decimal=decimal, date_format=date_format
            )
            estimates = _estimated(estimator, log, smooth)
        estimates = tally.counting(estimates)
        if report is not None:
            beside = {name: _estimated(other(plant), log, False) for name, other in others}
            estimates = _reported(estimates, estimator, report, label, beside)
        write_estimates(text, estimator.layout, estimates, [s.name for s in plant.sensors])
    typer.echo("\n".join(tally.lines()), err=True)


def _reported(
    estimates: Iterable["Estimate"],
    estimator: "Estimator",
    folder: Path,
    label: str,
    beside: dict[str, Iterable["Estimate"]],
) -> Iterable["Estimate"]:
    from digesta.twin.report import write_report
    from digesta.twin.results import results_folder
    from digesta.twin.track import Recorder, track_of

    folder, recorder = results_folder(folder, "--report"), Recorder(estimator.layout)
    yield from recorder.passing(estimates)
    first = recorder.track(label) if beside else recorder.track()
    others = (track_of(estimator.layout, run, name) for name, run in beside.items())
    write_report(folder, estimator.config, [first, *others], title="Replay")


def _files_of(stores: list[Path]) -> list[Path]:
    folders = (store if store.is_dir() else store.parent for store in stores)
    return [path for folder in folders for path in folder.glob("*.sqlite*")]


def _estimated(estimator: "Estimator", log: "PlantLog", smooth: bool) -> Iterable["Estimate"]:
    from digesta.cli.console import progress
    from digesta.estimator import smoothing
    from digesta.estimator.tables import log_batches

    step_ms = estimator.config.step_ms
    batches = progress(log_batches(log, step_ms), "Estimating", log.steps(step_ms))
    if smooth:
        return smoothing.smooth(estimator.config, batches, track=_smoothing)
    return (estimate for _, estimate in estimator.run(batches))


def _smoothing(segments: Sequence[int]) -> Iterable[int]:
    from digesta.cli.console import progress

    return progress(segments, "Smoothing")
