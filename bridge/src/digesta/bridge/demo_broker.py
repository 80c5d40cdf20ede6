"""A broker inside the demo's own process: loopback only, with nothing kept on disk."""

import contextlib
import logging
import socket
from collections.abc import AsyncIterator

from amqtt.broker import Broker  # type: ignore[import-untyped]


@contextlib.asynccontextmanager
async def embedded_broker() -> AsyncIterator[str]:
    """Gives its address."""
    for name in ("amqtt", "transitions"):  # They log every hang-up as a warning.
        logging.getLogger(name).setLevel(logging.CRITICAL)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    anonymous = {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}}
    broker = Broker(
        {"listeners": {"default": {"type": "tcp", "bind": address}}, "plugins": anonymous}
    )
    await broker.start()
    try:
        yield address
    finally:
        await broker.shutdown()
