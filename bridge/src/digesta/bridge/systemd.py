"""Life as a system service: signals, and the readiness and watchdog of sd_notify(3)."""

import asyncio
import contextlib
import os
import signal
import socket
from collections.abc import Callable, Coroutine
from typing import Any


def notify(state: str) -> None:
    """Does nothing outside a unit of `Type=notify`."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        abstract = address.startswith("@")
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link, contextlib.suppress(OSError):
            link.setblocking(False)
            link.sendto(state.encode(), f"\0{address[1:]}" if abstract else address)


def run_until_stopped(service: Callable[[], Coroutine[Any, Any, object]]) -> None:
    """Run a service as the process's main job. SIGTERM and Ctrl-C cancel it, which is no error."""

    async def main() -> None:
        task = asyncio.create_task(service())
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(
                number, lambda: task.cancelling() or task.cancel()
            )
        with contextlib.suppress(asyncio.CancelledError):
            await task

    asyncio.run(main())
