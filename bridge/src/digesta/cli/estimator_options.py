"""The options that choose among the filter and the neural estimators."""

from pathlib import Path
from typing import Annotated

import typer

Estimators = Annotated[
    list[str] | None,
    typer.Option(
        "--estimator",
        help="ukf, observer, pinn or fused. A report sets the first beside any more, and the UKF.",
        show_default="ukf",
    ),
]
Weights = Annotated[
    Path | None,
    typer.Option(help="From `digesta train`.", show_default="those for the example benchmark"),
]
