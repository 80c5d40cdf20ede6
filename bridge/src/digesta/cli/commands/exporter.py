from pathlib import Path
from typing import Annotated

import typer

from digesta.cli.bus_options import AllowPlaintext, Broker, Metrics, with_options


def exporter(
    broker: Broker = None,
    config: Annotated[
        Path | None, typer.Option(help="A plant file whose [bus] says how to reach the broker.")
    ] = None,
    plant: Annotated[
        list[str] | None, typer.Option(help="Serve only this plant. Repeat it for more.")
    ] = None,
    metrics: Metrics = None,
    allow_plaintext: AllowPlaintext = False,
) -> None:
    """Serve to Prometheus what the nodes on a broker publish."""
    from digesta.bridge.exporter import Exporter
    from digesta.bridge.systemd import run_until_stopped
    from digesta.formats.bus_settings import Bus
    from digesta.formats.plant_file import load_plant

    bus = Bus() if config is None else load_plant(config).bus
    service = Exporter(with_options(bus, broker, allow_plaintext=allow_plaintext), plant or ())
    run_until_stopped(lambda: service.run(metrics))
