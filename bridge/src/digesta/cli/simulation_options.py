"""Options of the commands that simulate a plant."""

from typing import Annotated

import typer

Seed = Annotated[int, typer.Option(help="The same seed gives the same plant and noise.")]
WarmupDays = Annotated[
    float, typer.Option(help="How long the plant runs before its first reading.")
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
