"""The one thread that touches a plant's store, and what happens when the disk fails it."""

import asyncio
import contextlib
import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from digesta.bridge.ledger import Ledger
from digesta.bridge.logs import QuietLog
from digesta.bridge.progress import Progress
from digesta.bridge.store import is_damage
from digesta.bridge.tasks import Signal

Value = TypeVar("Value")


class Writer:
    def __init__(self, plant: str, open_ledger: Callable[[bool], Ledger]) -> None:
        """`open_ledger` is told whether the file is known to be damaged."""
        self.ledger: Ledger | None = None
        self._open_ledger, self._damaged = open_ledger, False
        self._thread = ThreadPoolExecutor(1, thread_name_prefix=f"store-{plant}")
        self._failing: set[object] = set()
        self._log = QuietLog(plant=plant)
        self.has_input, self.has_output = Signal(), Signal()

    @property
    def has_fault(self) -> bool:
        return bool(self._failing)

    @property
    def progress(self) -> Progress:
        """As last committed."""
        ledger = self.ledger
        return Progress("", 1, run="") if ledger is None else ledger.store.progress

    async def open(self) -> None:
        """Find a mistake in the configuration now. A bad disk is left to `call`."""
        with contextlib.suppress(sqlite3.DatabaseError, OSError):
            await self._once(lambda _: None)

    async def call(self, work: Callable[[Ledger], Value]) -> Value:
        """Waits for as long as the disk is full or failing."""
        pause_seconds = 1
        try:
            while True:
                try:
                    return await self._once(work)
                except (sqlite3.OperationalError, OSError) as error:
                    self._log.warning("cannot write the store; input waits", cause=str(error))
                self._failing.add(work)
                await asyncio.sleep(pause_seconds)
                pause_seconds = min(2 * pause_seconds, 10)
        finally:
            self._failing.discard(work)

    def close(self, end_stream: bool) -> None:
        self._thread.shutdown()
        if self.ledger is not None:
            with contextlib.suppress(sqlite3.Error):
                if end_stream:
                    self.ledger.end_stream()
            self.ledger.store.close()

    async def _once(self, work: Callable[[Ledger], Value]) -> Value:
        return await asyncio.get_running_loop().run_in_executor(self._thread, self._do, work)

    def _do(self, work: Callable[[Ledger], Value]) -> Value:
        try:
            ledger = self.ledger = self.ledger or self._open_ledger(self._damaged)
            self._damaged = False
            value = work(ledger)
        except sqlite3.DatabaseError as error:
            if is_damage(error):
                if self.ledger is not None:
                    self.ledger.store.close()
                self.ledger, self._damaged = None, True
            raise
        ledger.report_faults()
        return value
