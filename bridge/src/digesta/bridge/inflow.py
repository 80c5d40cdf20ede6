"""One connection's incoming side: commit, then acknowledge, and on the wall clock tick."""

import asyncio
import time
from typing import NoReturn

from digesta.bridge import clock
from digesta.bridge.connection import Connection
from digesta.bridge.intake import Ticket
from digesta.bridge.logs import QuietLog
from digesta.bridge.messages import Message, encode, topic
from digesta.bridge.writer import Writer
from digesta.formats.plant_file import PlantFile

COMMIT_MESSAGES = 20
DEAF_SECONDS = 60.0
STALL_SECONDS = 5.0


class Inflow:
    def __init__(
        self, config: PlantFile, connection: Connection, writer: Writer, guard: clock.ClockGuard
    ) -> None:
        self._bus, self._tick_topic = config.bus, topic(config.name, "in/tick")
        self._connection, self._writer = connection, writer
        self._guard = guard
        self._ticket = Ticket()
        self._waiting: list[Message] = []
        self._in_order = asyncio.Lock()
        self._silent_since: float | None = None
        """Set while a tick is out."""
        self._log = QuietLog(plant=config.name)

    async def receive_forever(self) -> NoReturn:
        while True:
            messages = await self._connection.receive()
            self._waiting += messages
            # Sharing a commit spares flash memory, but nothing may keep a tick waiting.
            if (
                self._bus.clock == "stream"
                or self._silent_since is not None
                or len(self._waiting) >= COMMIT_MESSAGES
                or not self._clock_is_sound()
            ):
                await self._commit()

    async def tick_forever(self) -> NoReturn:
        """The tick queues at the broker behind any backlog, so steps close after their data."""
        while True:
            if self._clock_is_sound():
                await self._writer.call(lambda ledger: ledger.release_held(clock.now_ms()))
                self._send_tick()
            else:
                self._silent_since = None
            await self._commit()
            await asyncio.sleep(self._bus.tick_seconds)

    def _send_tick(self) -> None:
        if self._silent_since is None:
            self._silent_since = time.monotonic()
        elif time.monotonic() - self._silent_since > DEAF_SECONDS and not self._in_order.locked():
            self._connection.close(f"ticks do not come back; may we use {self._tick_topic}?")
        t_ms = clock.now_ms() - self._bus.grace_seconds * 1000
        if self._clock_is_sound():  # Checked after it is read: a wrong tick cannot be undone.
            tick = encode({"t": t_ms / 1000, "id": self._ticket.id}, self._bus.encoding)
            self._connection.publish(self._tick_topic, tick).add_done_callback(self._on_sent)

    def _on_sent(self, taken: asyncio.Future[bool]) -> None:
        if not (taken.result() or self._connection.lost.done()):
            self._log.warning("the broker refuses ticks, so no step closes", topic=self._tick_topic)

    def _clock_is_sound(self) -> bool:
        if self._bus.clock == "stream" or self._guard.check(self._writer.progress.watermark_ms):
            return True
        self._log.warning(
            "the clock is in doubt, so steps wait; synchronise it, or restart with --trust-clock",
            cause=self._guard.fault,
        )
        return False

    async def _commit(self) -> None:
        async with self._in_order:
            messages, self._waiting = self._waiting, []
            if not messages:
                return
            ticket, returned = self._ticket, self._ticket.returned
            trusted, started = self._clock_is_sound(), time.monotonic()
            await self._writer.call(lambda ledger: ledger.take(messages, ticket, trusted))
            for message in messages:
                self._connection.acknowledge(message)
            self._writer.has_input.set()
            if self._silent_since is not None:
                self._silent_since = None if ticket.returned > returned else time.monotonic()
            if time.monotonic() - started > STALL_SECONDS:
                # What the broker queued meanwhile is of unknown age, as after a reconnect.
                self._ticket = Ticket()
