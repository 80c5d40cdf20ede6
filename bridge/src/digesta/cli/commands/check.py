"""`digesta check`: validate a plant file, and show how logs and a payload are read under it."""

from pathlib import Path
from typing import Annotated

import typer

from digesta.base.errors import InputError
from digesta.cli.log_options import DateFormat, Decimal, Encoding, Zone, chosen_logs
from digesta.cli.options import Config, Example, chosen_plant


def check(
    files: Annotated[
        list[Path] | None, typer.Argument(help="Logs to read; a .toml file is the plant file.")
    ] = None,
    config: Config = None,
    example: Example = None,
    topic: Annotated[str | None, typer.Option(help="The MQTT topic of a sample message.")] = None,
    payload: Annotated[
        str | None, typer.Option(help="Its payload, or @FILE for a file's bytes.")
    ] = None,
    zone: Zone = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    date_format: DateFormat = None,
) -> None:
    """Validate a plant file, and show how it reads logs or a sample message."""
    from digesta.formats.description import describe_log, describe_plant

    logs = list(files or [])
    if config is None and logs and logs[0].suffix.lower() == ".toml":
        config = logs.pop(0)
    if topic is not None and payload is None:
        raise InputError("--topic needs the message's --payload.")
    plant = chosen_plant(config, example)
    lines = list(describe_plant(plant))
    if plant.history.states:
        from digesta.estimator.known_states import settling_notes

        lines += settling_notes(plant)
    if logs:
        log = chosen_logs(
            logs, plant, zone=zone, encoding=encoding, decimal=decimal, date_format=date_format
        )
        lines += describe_log(log, plant.step_ms)
    if payload is not None:
        from digesta.bridge import messages
        from digesta.bridge.explanation import explain

        topic = topic or messages.topic(plant.name, "in/readings")
        lines.append(f"Message on {topic}")
        lines += [f"  {line}" for line in explain(plant, topic, _bytes_of(payload))]
    typer.echo("\n".join(lines))


def _bytes_of(payload: str) -> bytes:
    if not payload.startswith("@"):
        return payload.encode(errors="surrogateescape")
    with Path(payload[1:]).open("rb") as file:
        return file.read(1 << 24)  # Far beyond what the node takes, so that it is still refused.
