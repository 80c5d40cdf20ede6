"""Options of the commands that use a broker."""

from typing import Annotated

import typer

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
