from collections.abc import Iterator
from itertools import takewhile
from math import inf
from typing import Annotated, Any

import typer

from digesta.base.errors import InputError
from digesta.cli import simulation_options as shared
from digesta.cli.bus_options import AllowPlaintext, Broker, on_bus
from digesta.cli.options import Config, Example, chosen_plant

STREAM_SPEED_UP = 3600.0


def simulate(
    config: Config = None,
    example: Example = None,
    broker: Broker = None,
    allow_plaintext: AllowPlaintext = False,
    clock: Annotated[
        str,
        typer.Option(help="stream: plant time, with ticks. wall: real time, for a test node only."),
    ] = "stream",
    speed_up: Annotated[
        float | None,
        typer.Option(help="Plant time over real time; inf for no pause.", show_default="3600"),
    ] = None,
    duration_days: Annotated[float, typer.Option(help="When to stop.", show_default="never")] = inf,
    wait: Annotated[
        bool, typer.Option(help="Wait for a node, and stay at most 288 steps ahead of it.")
    ] = True,
    seed: shared.Seed = 42,
    warmup_days: shared.WarmupDays = None,
    substrate_noise_relative: shared.SubstrateNoise = 0.10,
    kinetic_mismatch: shared.KineticMismatch = 0.0,
    load_changes: shared.LoadChanges = None,
    faults: shared.Faults = None,
) -> None:
    """Publish the readings of a simulated plant."""
    from digesta.base.times import MS_PER_DAY
    from digesta.bridge.clock import now_ms
    from digesta.bridge.publisher import Publisher
    from digesta.bridge.systemd import run_until_stopped
    from digesta.estimator.readings import step_end_ms
    from digesta.simulator import truth
    from digesta.simulator.scenario import Scenario

    for flag, value in (("--speed-up", speed_up), ("--duration-days", duration_days)):
        if value is not None and not value > 0:
            raise InputError(f"{flag} is {value:g}: it should be greater than 0.")
    if clock == "wall" and speed_up not in (None, 1):
        raise InputError("--clock wall runs in real time. For --speed-up, use --clock stream.")
    plant = on_bus(chosen_plant(config, example), broker, clock, allow_plaintext)
    scenario = Scenario(
        seed=seed,
        warmup_days=shared.warmup(plant, warmup_days),
        substrate_noise_relative=substrate_noise_relative,
        kinetic_mismatch=kinetic_mismatch,
        **shared.events(load_changes, faults),
    )
    scenario.check(plant)

    def moments(_: Any) -> Iterator[truth.Moment]:
        begin_ms = truth.START_MS if clock == "stream" else now_ms() - plant.step_ms + 1
        end_ms = step_end_ms(begin_ms, plant.step_ms) + duration_days * MS_PER_DAY + 0.5
        return takewhile(
            lambda m: m.batch.t_ms <= end_ms, truth.simulate(plant, scenario, begin_ms)
        )

    run_until_stopped(Publisher(plant, moments, speed_up or STREAM_SPEED_UP, waits=wait).run)
