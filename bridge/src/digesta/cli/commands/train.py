"""`digesta train`: weights of the amortised observer for one plant."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from digesta.base.errors import InputError
from digesta.cli.options import Config, Example, chosen_plant


def _count(text: str, most: int) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(
        min=1, max=most, help=text, show_default="by the plant's size"
    )
    return option


def train(
    config: Config = None,
    example: Example = None,
    out: Annotated[Path, typer.Option(help="The file for the weights.")] = Path("observer.npz"),
    days: Annotated[float, typer.Option(help="The longest run that it is to serve.")] = 60,
    steps: Annotated[int | None, _count("Steps of gradient descent.", 10**6)] = None,
    plants: Annotated[int | None, _count("Simulated plants to learn from.", 10**5)] = None,
    trials: Annotated[int | None, _count("Runs of the UKF to fit the fusion on.", 10**4)] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31, help="Of the plants and the network.")] = 0,
    with_recipe: Annotated[
        bool, typer.Option("--with-recipe", help="Draw half of the plants as `benchmark` does.")
    ] = False,
) -> None:
    """Train the observer on simulated plants, for --estimator observer and fused."""
    from digesta.base.writing import result_file
    from digesta.cli.console import progress
    from digesta.neural.extra import require_extra

    plant = chosen_plant(config, example)
    if out.suffix != ".npz":
        raise InputError(f"{out}: weights are NumPy arrays. End the name in .npz.")
    require_extra()
    from digesta.neural import training

    settings = training.Training.sized_for(plant, days)
    settings = replace(
        settings,
        steps=steps or settings.steps,
        plants=plants or settings.plants,
        trials=trials or settings.trials,
        seed=seed,
        with_recipe=with_recipe,
    )
    with result_file(out) as file:
        training.train(plant, settings, progress).write(file.buffer)
    print(f"The weights are in {out}. Use them with --estimator fused --weights {out}")
