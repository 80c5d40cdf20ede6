"""Options of the commands that use a broker."""

from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

from digesta.base.errors import InputError

if TYPE_CHECKING:
    from digesta.formats.bus_settings import Bus
    from digesta.formats.plant_file import PlantFile

Broker = Annotated[
    str | None,
    typer.Option(metavar="HOST:PORT", help="Default: the plant file's, or 127.0.0.1:1883."),
]
Metrics = Annotated[
    str | None,
    typer.Option(
        metavar="HOST:PORT",
        help="Where to serve /metrics. Default: 127.0.0.1, port 9480 (node) or 9481 (exporter).",
    ),
]
AllowPlaintext = Annotated[
    bool, typer.Option("--allow-plaintext", help="Reach a broker on another machine without TLS.")
]


def with_options(
    bus: "Bus", broker: str | None = None, clock: str | None = None, allow_plaintext: bool = False
) -> "Bus":
    """The plant file's settings, with those given on the command line in their place."""
    from digesta.bridge.endpoint import parse_address
    from digesta.formats.bus_settings import Clock

    changes: dict[str, Any] = {"allow_plaintext": allow_plaintext or bus.allow_plaintext}
    if broker is not None:
        parse_address(broker, 0, "--broker")
        changes["broker"] = broker
    if clock is not None:
        if clock not in get_args(Clock):
            raise InputError(f"--clock is {clock!r}. Give wall or stream.")
        changes["clock"] = clock
    return bus.model_copy(update=changes)


def on_bus(
    plant: "PlantFile", broker: str | None, clock: str | None, allow_plaintext: bool
) -> "PlantFile":
    return plant.model_copy(update={"bus": with_options(plant.bus, broker, clock, allow_plaintext)})
