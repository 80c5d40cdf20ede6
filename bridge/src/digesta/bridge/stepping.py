"""Keeping a plant's filter up with its ticks, through the pool of workers."""

import asyncio
import pickle
import time
from functools import partial
from typing import NoReturn

from digesta.base.times import rfc3339
from digesta.bridge.jobs import Job, Result, run_advice, run_job
from digesta.bridge.ledger import Ledger
from digesta.bridge.logs import QuietLog
from digesta.bridge.metrics import PlantMetrics
from digesta.bridge.planning import JOB_STEPS
from digesta.bridge.pool import Pool, WorkerLost
from digesta.bridge.writer import Writer
from digesta.formats.plant_file import PlantFile

DEADLINE_SECONDS = 60.0
TRIES = 3
ADVICE_PAUSE_SECONDS = 10.0
"""So that a fast stream spends its time on steps."""


class Stepper:
    def __init__(
        self, config: PlantFile, writer: Writer, pool: Pool, metrics: PlantMetrics
    ) -> None:
        self._pickled_config, self._writer = pickle.dumps(config), writer
        self._pool, self._metrics = pool, metrics
        self._log = QuietLog(plant=config.name)

    async def step_forever(self) -> NoReturn:
        writer, losses = self._writer, 0
        while True:
            writer.has_input.clear()
            job = await self._next_job(JOB_STEPS if losses < TRIES else 1)
            if job is None:
                await writer.has_input.wait_at_most(0.25 if writer.progress.marks else 5)
                continue
            try:
                # The deadline grows, in case the machine is only slow.
                deadline = DEADLINE_SECONDS * (1 + losses)
                results, seconds = await self._pool.run(
                    deadline, run_job, self._pickled_config, job
                )
            except WorkerLost:
                losses += 1
                await self._after_loss(job, losses)
                continue
            await writer.call(partial(Ledger.commit, job=job, results=results))
            writer.has_output.set()
            self._report(results, seconds)
            losses = 0

    async def advise_forever(self) -> NoReturn:
        while True:
            await asyncio.sleep(ADVICE_PAUSE_SECONDS)
            if self._writer.progress.is_advice_due:
                await self._advise()

    async def _advise(self) -> None:
        head = await self._writer.call(lambda ledger: ledger.recorder.awaiting_advice())
        if head is None:
            return
        header, belief = head
        try:
            advice, _ = await self._pool.run(
                5 * DEADLINE_SECONDS, run_advice, self._pickled_config, belief
            )
        except Exception:
            advice = None
            self._log.warning("the feed advice failed", exc_info=True)
        await self._writer.call(lambda ledger: ledger.recorder.commit_advice(header, advice))
        self._writer.has_output.set()

    async def _next_job(self, most_steps: int) -> Job | None:
        if not self._writer.progress.has_work:
            return None
        now = time.monotonic()
        return await self._writer.call(lambda ledger: ledger.planner.next_job(now, most_steps))

    async def _after_loss(self, job: Job, losses: int) -> None:
        """Try again, then step by step, and at last without the inputs of the step at fault."""
        self._metrics.fault("worker_restart")
        if losses == 2 * TRIES:
            await self._writer.call(lambda ledger: ledger.planner.give_up(job))
        elif losses > 2 * TRIES:
            await asyncio.sleep(DEADLINE_SECONDS)

    def _report(self, results: list[Result], seconds: float) -> None:
        for _ in results:
            self._metrics.step_seconds.observe(seconds / len(results))
        last = results[-1].estimate
        self._log.info(
            "step",
            time=rfc3339(last.t_ms),
            steps=len(results),
            nis=round(float(last.nis), 2),
            dof=int(last.dof),
            flags=" ".join(sorted({flag for result in results for flag in result.estimate.flags})),
            wall_ms=round(seconds * 1000),
        )
