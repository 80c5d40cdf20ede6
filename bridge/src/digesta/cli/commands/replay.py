"""`digesta replay`: estimates from logs."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from digesta.cli.log_options import DateFormat, Decimal, Encoding, Zone, chosen_logs
from digesta.cli.options import Config, Example, chosen_plant

if TYPE_CHECKING:
    from digesta.estimator import Estimator
    from digesta.estimator.estimate import Estimate
    from digesta.formats.logs.reader import PlantLog


def replay(
    logs: Annotated[list[Path], typer.Argument(help="Logs as .csv, .csv.gz or .xlsx.")],
    config: Config = None,
    example: Example = None,
    out: Annotated[
        Path | None, typer.Option(help="The CSV file to write; by default standard output.")
    ] = None,
    zone: Zone = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    date_format: DateFormat = None,
) -> None:
    """Estimate a plant from its logs, and write a row for each step."""
    from digesta.base.writing import result_file
    from digesta.estimator import Estimator
    from digesta.estimator.tables import write_estimates
    from digesta.estimator.tally import Tally

    plant, tally = chosen_plant(config, example), Tally()
    with result_file(out, inputs=[*logs, config]) as text:
        log = chosen_logs(
            logs, plant, zone=zone, encoding=encoding, decimal=decimal, date_format=date_format
        )
        estimator = Estimator(plant)
        estimates = tally.counting(_filtered(estimator, log))
        write_estimates(text, estimator.layout, estimates, [s.name for s in plant.sensors])
    typer.echo("\n".join(tally.lines()), err=True)


def _filtered(estimator: "Estimator", log: "PlantLog") -> Iterable["Estimate"]:
    from digesta.cli.console import progress
    from digesta.estimator.tables import log_batches

    step_ms = estimator.config.step_ms
    batches = progress(log_batches(log, step_ms), "Estimating", log.steps(step_ms))
    return (estimate for _, estimate in estimator.run(batches))
