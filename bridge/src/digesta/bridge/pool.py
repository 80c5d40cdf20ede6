"""Worker processes for the filter's steps. One that dies or freezes is replaced, and no other."""

import asyncio
import contextlib
import os
import signal
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from typing import Any, TypeVar

from digesta.base.processes import spawn_pool

Value = TypeVar("Value")


class WorkerLost(RuntimeError):
    """The worker died, or passed its deadline."""


def _warm_up() -> None:
    import digesta.bridge.jobs  # noqa: F401
    from digesta.estimator import prepare

    prepare()


class _Worker:
    def __init__(self) -> None:
        self.pid: int | None = None
        self._executor: ProcessPoolExecutor | None = None

    async def start(self) -> None:
        """No deadline here: the first start on a small gateway compiles for minutes."""
        if self.pid is None:
            self._executor = self._executor or spawn_pool(1)
            self.pid = await self.call(os.getpid)
            # While we hold the pipe's far end too, half a result from a killed worker is waited
            # for without end. The executor has no public way to let go of it.
            self._executor._result_queue._writer.close()  # type: ignore[attr-defined]
            await self.call(_warm_up)

    async def call(self, function: Callable[..., Value], *arguments: Any) -> Value:
        loop = asyncio.get_running_loop()
        try:
            return await loop.run_in_executor(self._executor, function, *arguments)
        except BrokenExecutor:
            self.pid = None  # It is gone, and its number may be another's by now.
            raise

    def stop(self) -> None:
        if self.pid is not None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)
        if self._executor is not None:
            self._executor.shutdown(cancel_futures=True)
        self.pid = self._executor = None


class Pool:
    def __init__(self, size: int) -> None:
        self._workers = [_Worker() for _ in range(size)]
        self._idle: asyncio.Queue[_Worker] = asyncio.Queue()

    @property
    def pids(self) -> list[int]:
        return [worker.pid for worker in self._workers if worker.pid is not None]

    async def start(self) -> None:
        # The first compiles the model if it has to. The others then find it in the cache.
        await self._workers[0].start()
        await asyncio.gather(*(worker.start() for worker in self._workers))
        for worker in self._workers:
            self._idle.put_nowait(worker)

    async def run(
        self, deadline_seconds: float, function: Callable[..., Value], *arguments: Any
    ) -> tuple[Value, float]:
        """The result, and the seconds that it took once a worker was free."""
        worker = await self._idle.get()
        try:
            await worker.start()
            started = time.perf_counter()
            async with asyncio.timeout(deadline_seconds):
                return await worker.call(function, *arguments), time.perf_counter() - started
        except (BrokenExecutor, TimeoutError) as error:
            worker.stop()
            raise WorkerLost from error
        finally:
            self._idle.put_nowait(worker)

    def close(self) -> None:
        for worker in self._workers:
            worker.stop()
