"""`digesta init`: a commented plant file, from flags, from answers or from PyADM1ODE's files."""

from pathlib import Path
from typing import Annotated

import typer

from digesta.base.errors import InputError


def init(
    file: Annotated[Path | None, typer.Argument(help="The same as --out.")] = None,
    out: Annotated[
        Path, typer.Option("--out", "--config", help="The file to write; - is standard output.")
    ] = Path("plant.toml"),
    force: Annotated[bool, typer.Option("--force", help="Replace a file that exists.")] = False,
    example: Annotated[str | None, typer.Option(help="Copy a built-in plant as it is.")] = None,
    name: Annotated[str | None, typer.Option(help="The plant's name.")] = None,
    volume: Annotated[float | None, typer.Option(help="The tank's liquid, in m³.")] = None,
    temperature: Annotated[float | None, typer.Option(help="Its temperature, in °C.")] = None,
    feed: Annotated[
        list[str] | None,
        typer.Option(help="SUBSTRATE=T_PER_D for each feed, by a library name or a file."),
    ] = None,
    step_minutes: Annotated[float | None, typer.Option(help="By default 60.")] = None,
    zone: Annotated[str | None, typer.Option(help="The time zone of the plant's logs.")] = None,
    ph: Annotated[float | None, typer.Option(help="A recent pH.")] = None,
    fos: Annotated[float | None, typer.Option(help="A recent titrated FOS, in mg/L.")] = None,
    tac: Annotated[float | None, typer.Option(help="A recent TAC, in mg/L.")] = None,
    ammonium: Annotated[float | None, typer.Option(help="A recent NH4-N, in mg/L.")] = None,
    source: Annotated[
        Path | None, typer.Option("--from", help="PyADM1ODE's plant JSON, for tanks and rates.")
    ] = None,
    calibration: Annotated[
        Path | None, typer.Option(help="A calibration artifact, for kinetics and states.")
    ] = None,
    state: Annotated[
        Path | None, typer.Option(help="An initial-state CSV or a plant JSON, to start from.")
    ] = None,
) -> None:
    """Write a plant file. In a terminal, it asks for what no option gives."""
    from digesta.base.writing import result_file
    from digesta.cli.interview import Answers, interviewed
    from digesta.formats.plant_file import example_text

    path = None if str(file or out) == "-" else file or out
    if path is not None and path.is_file() and not force:
        raise InputError(f"{path} exists. Give another name, or --force to replace it.")
    plant, recent = (name, volume, temperature, feed or []), (ph, fos, tac, ammonium)
    answers = Answers(*plant, step_minutes, zone, *recent, source, calibration, state)
    if example is not None and answers != Answers():
        raise InputError("--example copies a plant as it is. Leave the other options out.")
    with result_file(path, inputs=answers.files) as text:
        text.write(interviewed(answers) if example is None else example_text(example))
    if path is not None:
        typer.echo(f"Wrote {path}. Edit it, then run: digesta check --config {path}", err=True)
