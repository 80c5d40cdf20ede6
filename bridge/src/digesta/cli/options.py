"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from digesta.base.errors import InputError

if TYPE_CHECKING:
    from digesta.formats.plant_file import PlantFile

Config = Annotated[Path | None, typer.Option(help="A plant file; `digesta init` writes one.")]
Example = Annotated[
    str | None,
    typer.Option(help="A built-in plant: simple, multi-stage, benchmark or muscatine."),
]


def chosen_plant(
    config: Path | None, example: str | None, default: str | None = None
) -> "PlantFile":
    from digesta.formats.plant_file import load_example, load_plant

    if config is not None and example is not None:
        raise InputError("--config and --example each name a plant. Give only one of them.")
    if config is not None:
        return load_plant(config)
    if name := example or default:
        return load_example(name)
    raise InputError("No plant is named. Give --config plant.toml or --example NAME.")
