"""Options of the commands that simulate a plant."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from digesta.formats.plant_file import PlantFile

Seed = Annotated[int, typer.Option(help="The same seed gives the same plant and noise.")]
WarmupDays = Annotated[
    float | None,
    typer.Option(
        help="How long the plant runs before its first reading.",
        show_default="30, unless the plant file's history says that it is older",
    ),
]
SubstrateNoise = Annotated[
    float, typer.Option(help="The relative σ of each feed, drawn anew on each step.")
]
KineticMismatch = Annotated[
    float, typer.Option(help="The σ of each true log kinetic constant about the plant file's.")
]
LoadChanges = Annotated[
    list[str] | None,
    typer.Option(
        "--load-change",
        metavar="FACTOR@DAY",
        help="Scale the nominal feeds from a day on. Repeatable.",
    ),
]
Faults = Annotated[
    list[str] | None,
    typer.Option(
        "--fault",
        metavar="FAULT",
        help="Such as drift:ph=0.05@2, bias:q_gas=-200@2, frozen:ph@2, silent:ph@2-3, "
        "weaker:feed_maize=0.2@2 or inhibition=0.5@2. Repeatable.",
    ),
]
Processes = Annotated[
    int | None,
    typer.Option(min=1, max=256, help="How many runs at a time.", show_default="one for each core"),
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler instead.")
]
Filter = Annotated[
    str,
    typer.Option(
        "--filter",
        help="reuse, classic, redraw, augmented, simplex, constrained or constrained-nlp.",
    ),
]
Coordinates = Annotated[str, typer.Option(help="log, or raw for the states themselves.")]
GammaOverride = Annotated[
    float | None, typer.Option(help="Put the sigma points at this many σ, with unchanged weights.")
]
Workers = Annotated[
    int,
    typer.Option(help="Processes that share one cloud. The results are the same for any number."),
]


def events(load_changes: list[str] | None, faults: list[str] | None) -> dict[str, Any]:
    """As fields of a scenario."""
    from digesta.simulator.faults import Fault, LoadChange

    return {
        "load_changes": tuple(map(LoadChange.parse, load_changes or ())),
        "faults": tuple(map(Fault.parse, faults or ())),
    }


def warmup(plant: "PlantFile", days: float | None) -> float:
    """By default the simulated plant does not contradict what its file tells the estimator."""

    from digesta.estimator.prior import youngest_days

    nominal = plant.nominal_t_per_d
    return max(30, youngest_days(plant.history, plant.plant(), nominal)) if days is None else days
