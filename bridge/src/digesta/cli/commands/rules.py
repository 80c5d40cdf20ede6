"""`digesta rules`: Prometheus's alert rules for the step lengths in use."""

import math
from typing import Annotated

import typer

from digesta.base.errors import InputError
from digesta.cli.options import Config, Example, chosen_plant

LONGEST_STEP_MINUTES = 1440


def rules(
    config: Config = None,
    example: Example = None,
    step_minutes: Annotated[
        list[int] | None,
        typer.Option(
            min=1,
            max=LONGEST_STEP_MINUTES,
            help="A step length to cover; repeat it for a fleet with several.",
        ),
    ] = None,
    speed: Annotated[
        float, typer.Option(help="Shorten every window by this factor, for a fast simulator.")
    ] = 1,
) -> None:
    """Print Prometheus's alert rules for a plant, or for the given step lengths."""
    from digesta.base.times import MS_PER_MINUTE
    from digesta.bridge.alerts_prometheus import rule_file

    if not 1 <= speed < math.inf:
        raise InputError(f"--speed is {speed:g}. Give 1 for a real plant, or a larger factor.")
    steps_ms = [minutes * MS_PER_MINUTE for minutes in step_minutes or ()]
    if config or example or not steps_ms:
        steps_ms.append(chosen_plant(config, example).step_ms)
    print(rule_file(steps_ms, speed), end="")
