"""One plant on the bus: its connection, its steps and its outputs."""

import asyncio
import contextlib
import pickle
import shutil
import time
from functools import partial
from pathlib import Path
from typing import NoReturn

import structlog

from digesta.base.times import rfc3339
from digesta.bridge import clock
from digesta.bridge.client import Connection, Session, keep_connected, until_first
from digesta.bridge.collector import Snapshot
from digesta.bridge.decoding import Decoder
from digesta.bridge.inflow import Inflow
from digesta.bridge.intake import BROKER_DROPS
from digesta.bridge.jobs import Job, Result, run_job
from digesta.bridge.ledger import Ledger
from digesta.bridge.messages import encode, topic
from digesta.bridge.metrics import VERSION, NodeMetrics, PlantMetrics
from digesta.bridge.outputs import layout_fields
from digesta.bridge.planning import JOB_STEPS
from digesta.bridge.pool import Pool, WorkerLost
from digesta.bridge.writer import Writer
from digesta.estimator import Estimator
from digesta.formats.plant_file import PlantFile

STATUS_SECONDS = 60.0
RESTART_SECONDS = 10.0
REFUSED_SECONDS = 10.0
DEADLINE_SECONDS = 60.0
TRIES = 3


class PlantService:
    def __init__(
        self, config: PlantFile, path: Path, pool: Pool, metrics: NodeMetrics, trust_clock: bool
    ) -> None:
        self._config, self._pickled_config, self._pool = config, pickle.dumps(config), pool
        self._layout = layout_fields(Estimator(config))
        self._metrics = PlantMetrics(metrics, config.name, config.channels)
        open_ledger = partial(Ledger, config, self._layout["layout"], path, self._metrics)
        self.writer = Writer(config.name, open_ledger)
        self._guard = clock.ClockGuard(trust_clock)
        self._has_input, self._has_output = asyncio.Event(), asyncio.Event()
        self._is_connected = False
        self._log = structlog.get_logger(plant=config.name)
        files = (path, Path(f"{path}-wal"))
        self._metrics.connected.set_function(lambda: self._is_connected)
        self._metrics.pending.set_function(lambda: self.writer.progress.pending_steps)
        self._metrics.store_bytes.set_function(lambda: sum(map(_size_bytes, files)))
        self._metrics.free_bytes.set_function(lambda: _free_bytes(path.parent))

    @property
    def state(self) -> str:
        if self.writer.has_fault:
            return "storage_fault"
        if self._guard.fault is not None:
            return "clock_fault"
        if not self._is_connected:
            return "offline"
        return "catching_up" if self.writer.progress.pending_steps > JOB_STEPS else "online"

    def snapshot(self) -> Snapshot:
        ledger = self.writer.ledger
        latest = {} if ledger is None else ledger.recorder.latest
        return Snapshot(self._config.name, self.state, {"layout": self._layout, **latest})

    async def run(self) -> NoReturn:
        """Whatever goes wrong stays with this plant, which starts again from its store."""
        session = Session(
            (*Decoder(self._config).subscriptions, BROKER_DROPS),
            self._config.bus.client_id or f"digesta-{self._config.name}",
            durable=True,
            will=lambda: self._status("offline"),
        )
        while True:
            try:
                await until_first(
                    self._step_forever(), keep_connected(self._config.bus, session, self._serve)
                )
            except Exception:
                self._log.exception("the plant failed, and starts again")
            await asyncio.sleep(RESTART_SECONDS)

    async def _serve(self, connection: Connection) -> None:
        self._log.info("connected", broker=self._config.bus.broker, clock=self._config.bus.clock)
        self._is_connected = True
        try:
            await until_first(self._announce(connection), self._exchange(connection))
        finally:
            self._is_connected = False

    async def _exchange(self, connection: Connection) -> None:
        await self.writer.call(lambda ledger: ledger.note_connection(connection.session_present))
        inflow = Inflow(self._config, connection, self.writer, self._guard, self._has_input.set)
        ticks = [inflow.tick_forever()] if self._config.bus.clock == "wall" else []
        await until_first(inflow.receive_forever(), self._send_forever(connection), *ticks)

    async def _announce(self, connection: Connection) -> NoReturn:
        """The status is repeated, because a broker that crashes keeps a stale `online`."""
        layout = encode(self._layout, self._config.bus.encoding)
        connection.publish(self._topic("layout"), layout, retain=True)
        if self._config.bus.clock == "wall":
            self._guard.check(self.writer.progress.watermark_ms)
        told, due = None, 0.0
        while True:
            if (now := (self.state, self.writer.progress.run)) != told or time.monotonic() > due:
                told, due = now, time.monotonic() + STATUS_SECONDS
                if not await connection.publish(*self._status(now[0]), retain=True):
                    self._note_refusal(connection)
            await asyncio.sleep(0.5)

    async def _send_forever(self, connection: Connection) -> NoReturn:
        """A topic that the broker refuses is paused for a while, and the others go on."""
        delivered: list[int] = []
        paused_until: dict[str, float] = {}
        while True:
            self._has_output.clear()
            paused = [name for name, until in paused_until.items() if until > time.monotonic()]
            rows = await self.writer.call(
                partial(Ledger.exchange, delivered=delivered, paused_topics=paused)
            )
            sent = [
                connection.publish(self._topic(row.topic), row.payload, row.topic != "revision")
                for row in rows
            ]
            delivered = []
            for row, taken in zip(rows, sent, strict=True):
                if await taken:
                    delivered.append(row.seq)
                else:
                    self._note_refusal(connection)
                    paused_until[row.topic] = time.monotonic() + REFUSED_SECONDS
            if not rows:
                await _wait(self._has_output, REFUSED_SECONDS)

    def _note_refusal(self, connection: Connection) -> None:
        if not connection.lost.done():
            self._metrics.fault("publish_refused")

    async def _step_forever(self) -> NoReturn:
        losses = 0
        while True:
            self._has_input.clear()
            job = await self._next_job(JOB_STEPS if losses < TRIES else 1)
            if job is None:
                await _wait(self._has_input, 0.25 if self.writer.progress.marks else 5)
                continue
            try:
                # The deadline grows, in case the machine is only slow.
                results, seconds = await self._pool.run(
                    run_job,
                    self._pickled_config,
                    job,
                    deadline_seconds=DEADLINE_SECONDS * (1 + losses),
                )
            except WorkerLost:
                losses += 1
                await self._after_loss(job, losses)
                continue
            await self.writer.call(partial(Ledger.commit, job=job, results=results))
            self._has_output.set()
            self._report(results, seconds)
            losses = 0

    async def _next_job(self, most_steps: int) -> Job | None:
        if not self.writer.progress.has_work:
            return None
        now = time.monotonic()
        return await self.writer.call(lambda ledger: ledger.planner.next_job(now, most_steps))

    async def _after_loss(self, job: Job, losses: int) -> None:
        """Try again, then step by step, and at last without the inputs of the step at fault."""
        self._metrics.fault("worker_restart")
        if losses == 2 * TRIES:
            await self.writer.call(lambda ledger: ledger.planner.give_up(job))
        elif losses > 2 * TRIES:
            await asyncio.sleep(RESTART_SECONDS)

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

    def _status(self, state: str) -> tuple[str, bytes]:
        run, t_wall = self.writer.progress.run, clock.now_ms() / 1000
        fields = {"state": state, "run": run, "t_wall": t_wall, "version": VERSION}
        return self._topic("status"), encode(fields, self._config.bus.encoding)

    def _topic(self, name: str) -> str:
        return topic(self._config.name, f"out/{name}")


async def _wait(event: asyncio.Event, seconds: float) -> None:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()


def _size_bytes(path: Path) -> int:
    try:
        return path.stat().st_size
    except OSError:
        return 0


def _free_bytes(folder: Path) -> int:
    try:
        return shutil.disk_usage(folder).free
    except OSError:
        return 0
