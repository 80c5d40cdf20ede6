"""The estimator node: any number of plants, one pool of workers and one metrics listener."""

import asyncio
import contextlib
import resource
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn, Self

from digesta.base.errors import InputError
from digesta.base.processes import usable_cores
from digesta.bridge import store_files, systemd
from digesta.bridge.collector import OutputCollector
from digesta.bridge.endpoint import Endpoint
from digesta.bridge.listener import serving
from digesta.bridge.metrics import NodeMetrics
from digesta.bridge.pool import Pool
from digesta.bridge.service import PlantService
from digesta.bridge.tasks import cancel, until_first
from digesta.formats.plant_file import PlantFile

METRICS_PORT = 9480
FILES_PER_PLANT = 8


class Node:
    """Runs in the background of the event loop from `async with` to its end.

    Without a `store`, a plant on the wall clock keeps its history in the user's state folder, and
    a stream that was stopped cleanly is not resumed.
    """

    def __init__(
        self,
        configs: Sequence[PlantFile],
        store: Path | None = None,
        metrics: str | None = None,
        workers: int | None = None,
        reset: bool = False,
        trust_clock: bool = False,
    ) -> None:
        _check(configs)
        self._configs, self._store, self._metrics_address = configs, store, metrics
        self._reset, self._trust_clock = reset, trust_clock
        self.pool = Pool(workers or min(len(configs), usable_cores()))
        self.metrics, self.metrics_url = NodeMetrics(), ""
        self._stack = contextlib.AsyncExitStack()

    async def __aenter__(self) -> Self:
        _allow_open_files(256 + FILES_PER_PLANT * len(self._configs))
        async with contextlib.AsyncExitStack() as stack:
            services = [await self._open(config, stack) for config in self._configs]
            registry = self.metrics.registry
            registry.register(OutputCollector(lambda: [each.snapshot() for each in services]))
            listener = serving(registry, self._metrics_address, METRICS_PORT)
            self.metrics_url = stack.enter_context(listener)
            stack.callback(self.pool.close)
            await self.pool.start()
            jobs = until_first(self._heartbeat(), *(service.run() for service in services))
            self._task = asyncio.create_task(jobs)
            stack.push_async_callback(cancel, self._task)
            self._stack = stack.pop_all()
        systemd.notify("READY=1")
        return self

    async def __aexit__(self, *_: object) -> None:
        systemd.notify("STOPPING=1")
        await self._stack.aclose()

    async def run(self) -> None:
        """Until cancelled."""
        async with self:
            await asyncio.wait([self._task])

    async def _open(self, config: PlantFile, stack: contextlib.AsyncExitStack) -> PlantService:
        folder = self._store or store_files.default_folder(config.bus)
        path = store_files.store_path(folder, config.name)
        stack.enter_context(store_files.lock(path))
        if self._reset:
            store_files.set_aside(path, "reset")
        service = PlantService(config, path, self.pool, self.metrics, self._trust_clock)
        stack.callback(service.writer.close, self._store is None and config.bus.clock == "stream")
        await service.writer.open()
        return service

    async def _heartbeat(self) -> NoReturn:
        while True:
            systemd.notify("WATCHDOG=1")
            due = time.monotonic() + 1
            await asyncio.sleep(1)
            self.metrics.lag_seconds.observe(max(time.monotonic() - due, 0))


def _check(configs: Sequence[PlantFile]) -> None:
    names = Counter(f"the name {config.name.lower()}" for config in configs)
    names.update(f"the client_id {c.bus.client_id}" for c in configs if c.bus.client_id)
    if shared := [name for name, count in names.items() if count > 1]:
        raise InputError(f"Several plant files have {shared[0]}. Give each its own.")
    for config in configs:
        Endpoint.of(config.bus)


def _allow_open_files(count: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < count:
        resource.setrlimit(resource.RLIMIT_NOFILE, (count if hard < 0 else min(count, hard), hard))
