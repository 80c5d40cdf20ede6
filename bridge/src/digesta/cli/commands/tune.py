"""`digesta tune`: a plant file fitted to the plant's own history."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from digesta.cli.log_options import DateFormat, Decimal, Encoding, Zone, chosen_logs
from digesta.cli.options import Config, Example, chosen_plant

if TYPE_CHECKING:
    from digesta.estimator.tuning.tuner import Tuned


def tune(
    logs: Annotated[list[Path], typer.Argument(help="Logs as .csv, .csv.gz or .xlsx.")],
    out: Annotated[Path, typer.Option(help="The new plant file.")],
    config: Config = None,
    example: Example = None,
    held_back: Annotated[
        float,
        typer.Option(min=0.05, max=0.9, help="The last share of the steps, kept for scoring."),
    ] = 0.33,
    last_days: Annotated[
        int | None, typer.Option(min=1, help="Use only the end of the logs; by default all.")
    ] = None,
    rounds: Annotated[int, typer.Option(min=1, max=20, help="The most rounds of the search.")] = 4,
    workers: Annotated[
        int | None, typer.Option(min=1, max=256, help="Processes; by default one for each core.")
    ] = None,
    zone: Zone = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    date_format: DateFormat = None,
) -> None:
    """Fit noise, priors and ammonia tolerance to a plant's logs, and write a new plant file."""
    from digesta.base.writing import result_file
    from digesta.cli.console import progress
    from digesta.estimator.tuning import tuner
    from digesta.formats.plant_file import example_text

    plant = chosen_plant(config, example)
    text = config.read_text(encoding="utf-8-sig") if config else example_text(example or "")
    with result_file(out, inputs=[*logs, config]) as new_file:
        log = chosen_logs(
            logs, plant, zone=zone, encoding=encoding, decimal=decimal, date_format=date_format
        )
        tuned = tuner.tune(
            text,
            tuner.last_batches(log, plant, last_days),
            source=config or f"example {example}",
            held_back=held_back,
            rounds=rounds,
            workers=workers,
            progress=progress,
        )
        new_file.write(tuned.text)
    typer.echo("\n".join([*_changes(tuned), "", *_scores(tuned), "", f"Wrote {out}."]))


def _changes(tuned: "Tuned") -> list[str]:
    def listed(values: dict[tuple[str | int, ...], float]) -> str:
        return ", ".join(f"{value:g}" for value in values.values())

    lines = [
        f"{knob.name:36} {listed(knob.values)} -> {listed(knob.turned(factor))}"
        for knob, factor in tuned.changes
    ]
    return lines or ["No change made the readings likelier."]


def _scores(tuned: "Tuned") -> list[str]:
    from digesta.base.times import rfc3339

    lines = [
        f"Forecasts of the next reading, on the steps held back (after {rfc3339(tuned.split_ms)}):",
        f"{'channel':16}{'file':7}{'readings':>9}{'RMSE':>10}{'persistence':>13}"
        f"{'in band':>9}{'band':>10}{'NIS':>7}",
    ]
    for channel in tuned.after:
        for name, scores in (("old", tuned.before), ("new", tuned.after)):
            if score := scores.get(channel):
                lines.append(
                    f"{channel:15} {name:7}{score.readings:9}{score.rmse:10.4g}"
                    f"{score.persistence_rmse:13.4g}{score.coverage:9.0%}{score.band:10.4g}"
                    f"{score.mean_nis:7.2f}"
                )
    return lines if tuned.after else ["The steps held back have no readings to score."]
