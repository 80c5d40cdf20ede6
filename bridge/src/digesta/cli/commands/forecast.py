"""`digesta forecast`: the days ahead under a feed plan, and the most that can be fed."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from digesta.base.errors import InputError
from digesta.cli.log_options import DateFormat, Decimal, Encoding, Zone, chosen_logs
from digesta.cli.options import Config, Example, chosen_plant

if TYPE_CHECKING:
    from digesta.estimator import Belief, Estimator


def forecast(
    logs: Annotated[
        list[Path], typer.Argument(help="Logs as .csv, .csv.gz or .xlsx, or a node's store.")
    ],
    config: Config = None,
    example: Example = None,
    days: Annotated[int, typer.Option(help="How far to look ahead.")] = 14,
    feed: Annotated[
        list[str] | None,
        typer.Option(help="NAME=T_PER_D, or NAME=T_PER_D@DAY from that day on. May be repeated."),
    ] = None,
    plan: Annotated[
        Path | None, typer.Option(help="A table of times and feeds in t/d, as CSV or Excel.")
    ] = None,
    risk: Annotated[float, typer.Option(help="The accepted chance of passing the limit.")] = 0.05,
    out: Annotated[Path | None, typer.Option(help="A CSV file for the forecast.")] = None,
    plot: Annotated[Path | None, typer.Option(help="A .png, .svg or .pdf file to draw.")] = None,
    zone: Zone = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    date_format: DateFormat = None,
) -> None:
    """Forecast gas, pH and FOS/TAC, and advise on the most to feed. It controls nothing.

    A feed that no plan names goes on at its recent mean.
    """
    from digesta.base.writing import result_file
    from digesta.estimator import Estimator, advice, forecast_text, plans
    from digesta.estimator.forecast import forecast as look_ahead

    plant, inputs = chosen_plant(config, example), [*logs, config, plan]
    options = {"zone": zone, "encoding": encoding, "decimal": decimal, "date_format": date_format}
    # A mistake in the options should not wait for a long replay.
    changes = plans.parse_changes(plant, feed or (), plans.checked_days(days))
    advice.allowed_members(risk)
    _require_ending("--out", out, ".csv")
    _require_ending("--plot", plot, ".png", ".svg", ".pdf")
    table = chosen_logs([plan], plans.for_plans(plant), **options) if plan else None

    with result_file(out, inputs) as text, result_file(plot, inputs) as picture:
        estimator = Estimator(plant)
        belief = _newest_belief(estimator, logs, options)
        planned = plans.present_plan(estimator, belief, days)
        if table:
            planned = plans.with_table(planned, plant, table, belief.t_ms or 0)
        planned = plans.with_changes(planned, changes)
        result = look_ahead(estimator, belief, planned)
        advised = advice.feed_advice(estimator, belief, planned, risk)

        typer.echo("\n".join(forecast_text.forecast_lines(plant, result)) + "\n")
        typer.echo("\n".join(forecast_text.advice_lines(advised)))
        if out:
            forecast_text.write_forecast(text, plant, result)
        if plot:
            from digesta.twin.forecast_plot import plot_forecast

            plot_forecast(picture.buffer, plot.suffix[1:].lower(), plant, result, advised)


def _require_ending(flag: str, path: Path | None, *endings: str) -> None:
    if path and path.suffix.lower() not in endings:
        raise InputError(f"{flag} is {path}. End the name in {' or '.join(endings)}.")


def _newest_belief(
    estimator: "Estimator", logs: list[Path], options: dict[str, str | None]
) -> "Belief":
    from digesta.bridge import offline

    plant = estimator.config
    if any(map(offline.is_store, logs)):
        if len(logs) > 1:
            raise InputError("Give either logs or one node's store.")
        return offline.newest_belief(plant, logs[0])

    from digesta.cli.console import progress
    from digesta.estimator.tables import log_batches
    from digesta.estimator.tally import Tally

    log, tally = chosen_logs(logs, plant, **options), Tally()
    batches = progress(log_batches(log, plant.step_ms), "Estimating", log.steps(plant.step_ms))
    for belief, estimate in estimator.run(batches):  # noqa: B007
        next(tally.counting([estimate]))
    typer.echo("\n".join(tally.lines()), err=True)
    return belief
