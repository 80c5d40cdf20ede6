"""Small helpers for asyncio."""

import asyncio
import contextlib
from collections.abc import Awaitable


class Signal(asyncio.Event):
    async def wait_at_most(self, seconds: float) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self.wait()


async def until_first(*jobs: Awaitable[object]) -> None:
    """Run the jobs until one ends, cancel the others, and raise what the first raised."""
    tasks = [asyncio.ensure_future(job) for job in jobs]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    for task in done:
        task.result()


async def cancel(task: asyncio.Task[None]) -> None:
    """Wait for its end, and raise what it raised."""
    task.cancel()
    await asyncio.wait([task])
    if not task.cancelled():
        task.result()
