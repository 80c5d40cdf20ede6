"""Getting a connection to the broker, and getting it back."""

import asyncio
import contextlib
import random
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any, NoReturn

from digesta.bridge.connection import HUNG_UP, NO_ANSWER, Connection, Session
from digesta.bridge.endpoint import Endpoint
from digesta.bridge.logs import QuietLog
from digesta.bridge.tasks import until_first
from digesta.formats.bus_settings import Bus

FIRST_PAUSE_SECONDS = 1.0
LONGEST_PAUSE_SECONDS = 30.0
STEADY_SECONDS = 60.0
MQTT5_PATIENCE_SECONDS = 2.0
NO_MQTT5 = "Unsupported protocol version"


class _Dialler:
    """Tries until the broker answers, with a jittered pause that grows."""

    def __init__(self, bus: Bus, session: Session) -> None:
        self._bus, self._session = bus, session
        self._endpoint = Endpoint.of(bus)
        self._has_mqtt5 = False
        self.failures = 0
        self.log = QuietLog(broker=bus.broker, client_id=session.client_id)

    async def dial(self) -> Connection:
        while True:
            try:
                return await self._open_any()
            except OSError as error:
                cause = str(error)
                if cause == HUNG_UP and self._bus.tls:
                    cause += "; does it want a client certificate?"
                self.log.warning("cannot connect; waiting for the broker", cause, cause=cause)
                await self.pause()

    async def _open_any(self) -> Connection:
        """A broker without MQTT 5 may say so, hang up, or say nothing."""
        if self._bus.protocol == "5":
            try:
                patience = None if self._has_mqtt5 else MQTT5_PATIENCE_SECONDS
                connection = await self._open(mqtt5=True, patience_seconds=patience)
            except OSError as error:
                if self._has_mqtt5 or str(error) not in (NO_MQTT5, HUNG_UP, NO_ANSWER):
                    raise
            else:
                self._has_mqtt5 = True
                return connection
        return await self._open(mqtt5=False, patience_seconds=None)

    async def _open(self, mqtt5: bool, patience_seconds: float | None) -> Connection:
        connection = Connection(self._session, mqtt5)
        try:
            await connection.open(self._endpoint, self._bus.keepalive_seconds, patience_seconds)
        except BaseException:
            connection.close()
            raise
        return connection

    async def pause(self) -> None:
        longest = FIRST_PAUSE_SECONDS * 1.5 ** min(self.failures + 1, 20)
        self.failures += 1
        await asyncio.sleep(min(longest, LONGEST_PAUSE_SECONDS) * random.uniform(2 / 3, 1))


@contextlib.asynccontextmanager
async def connect(bus: Bus, session: Session) -> AsyncIterator[Connection]:
    """One connection. A broker that is absent is waited for."""
    connection = await _Dialler(bus, session).dial()
    try:
        yield connection
    finally:
        connection.disconnect()


async def keep_connected(
    bus: Bus, session: Session, serve: Callable[[Connection], Coroutine[Any, Any, object]]
) -> NoReturn:
    """Serve one connection after another. `serve` is cancelled when its connection is lost."""
    dialler = _Dialler(bus, session)
    while True:
        connection = await dialler.dial()
        opened = time.monotonic()
        try:
            with contextlib.suppress(ConnectionError):
                await until_first(serve(connection), asyncio.shield(connection.lost))
        finally:
            connection.close()
        # Two clients with one id throw each other out, so connecting alone is no sign of health.
        if time.monotonic() - opened > STEADY_SECONDS:
            dialler.failures = 0
        cause = connection.lost.result()
        hint = {"hint": "is another client using this id?"} if dialler.failures else {}
        dialler.log.warning("connection lost", f"{cause}{hint}", cause=cause, **hint)
        await dialler.pause()
