from pathlib import Path
from typing import Annotated

import typer

from digesta.base.errors import InputError
from digesta.cli.bus_options import AllowPlaintext, Broker, Metrics, on_bus
from digesta.cli.options import Example, chosen_plant


def node(
    config: Annotated[
        list[Path] | None,
        typer.Option(help="A plant file, or a folder of them. Repeat it for more plants."),
    ] = None,
    example: Example = None,
    broker: Broker = None,
    clock: Annotated[
        str | None,
        typer.Option(
            metavar="wall|stream",
            help="What closes a step: this machine's clock (the default), or the sender's ticks.",
        ),
    ] = None,
    store: Annotated[
        Path | None,
        typer.Option(help="The folder for inputs and estimates. Default: ~/.local/state/digesta."),
    ] = None,
    reset: Annotated[
        bool, typer.Option("--reset", help="Set the store aside and start a new run.")
    ] = False,
    metrics: Metrics = None,
    workers: Annotated[
        int | None,
        typer.Option(min=1, max=256, help="Default: one a plant, and at most one a core."),
    ] = None,
    allow_plaintext: AllowPlaintext = False,
    trust_clock: Annotated[
        bool,
        typer.Option("--trust-clock", help="The clock is right, although nothing synchronises it."),
    ] = False,
) -> None:
    """Estimate live from the readings on an MQTT broker."""
    from digesta.bridge.node import Node
    from digesta.bridge.systemd import run_until_stopped

    paths = [file for path in config or () for file in _plant_files(path)]
    plants = [chosen_plant(path, example) for path in paths] or [chosen_plant(None, example)]
    plants = [on_bus(plant, broker, clock, allow_plaintext) for plant in plants]
    run_until_stopped(Node(plants, store, metrics, workers, reset, trust_clock).run)


def _plant_files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if files := sorted(path.glob("*.toml")):
        return files
    raise InputError(f"{path} holds no plant file. Their names end in .toml.")
