"""One plant on the bus: its connection, its status and its outputs."""

import asyncio
import shutil
import time
from functools import partial
from pathlib import Path
from typing import NoReturn

from digesta.bridge import clock
from digesta.bridge.client import keep_connected
from digesta.bridge.collector import NodeState, Snapshot
from digesta.bridge.connection import Connection, Session
from digesta.bridge.decoding import Decoder
from digesta.bridge.inflow import Inflow
from digesta.bridge.intake import BROKER_DROPS
from digesta.bridge.ledger import Ledger
from digesta.bridge.listener import VERSION
from digesta.bridge.logs import QuietLog
from digesta.bridge.messages import encode, topic
from digesta.bridge.metrics import NodeMetrics, PlantMetrics
from digesta.bridge.outputs import layout_fields
from digesta.bridge.planning import JOB_STEPS
from digesta.bridge.pool import Pool
from digesta.bridge.stepping import Stepper
from digesta.bridge.tasks import until_first
from digesta.bridge.writer import Writer
from digesta.estimator import Estimator
from digesta.formats.plant_file import PlantFile

STATUS_SECONDS = 60.0
RESTART_SECONDS = 10.0
REFUSED_SECONDS = 10.0


class PlantService:
    def __init__(
        self, config: PlantFile, path: Path, pool: Pool, metrics: NodeMetrics, trust_clock: bool
    ) -> None:
        self._config = config
        self._layout = layout_fields(Estimator(config))
        self._metrics = PlantMetrics(metrics, config.name, config.channels)
        open_ledger = partial(Ledger, config, self._layout["layout"], path, self._metrics)
        self.writer = Writer(config.name, open_ledger)
        self._guard = clock.ClockGuard(trust_clock)
        self._stepper = Stepper(config, self.writer, pool, self._metrics)
        self._is_connected = False
        self._log = QuietLog(plant=config.name)
        files = (path, Path(f"{path}-wal"))
        self._metrics.connected.set_function(lambda: self._is_connected)
        self._metrics.pending.set_function(lambda: self.writer.progress.pending_steps)
        self._metrics.store_bytes.set_function(lambda: sum(map(_size_bytes, files)))
        self._metrics.free_bytes.set_function(lambda: _free_bytes(path.parent))

    @property
    def state(self) -> NodeState:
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
                    self._stepper.step_forever(),
                    self._stepper.advise_forever(),
                    keep_connected(self._config.bus, session, self._serve),
                )
            except Exception:
                self._log.warning("the plant failed, and starts again", exc_info=True)
            await asyncio.sleep(RESTART_SECONDS)

    async def _serve(self, connection: Connection) -> None:
        bus, mqtt = self._config.bus, "5" if connection.mqtt5 else "3.1.1"
        self._log.info("connected", broker=bus.broker, mqtt=mqtt, clock=bus.clock)
        self._is_connected = True
        try:
            await until_first(self._announce(connection), self._exchange(connection))
        finally:
            self._is_connected = False

    async def _exchange(self, connection: Connection) -> None:
        await self.writer.call(lambda ledger: ledger.note_connection(connection.session_present))
        inflow = Inflow(self._config, connection, self.writer, self._guard)
        ticks = [inflow.tick_forever()] if self._config.bus.clock == "wall" else []
        await until_first(inflow.receive_forever(), self._send_forever(connection), *ticks)

    async def _announce(self, connection: Connection) -> NoReturn:
        """The status is repeated, because a broker that crashes keeps a stale `online`."""
        layout = encode(self._layout, self._config.bus.encoding)
        connection.publish(self._topic("layout"), layout, retain=True)
        if self._config.bus.clock == "wall" and self.writer.ledger is not None:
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
            self.writer.has_output.clear()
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
                await self.writer.has_output.wait_at_most(REFUSED_SECONDS)

    def _note_refusal(self, connection: Connection) -> None:
        if not connection.lost.done():
            self._metrics.fault("publish_refused")

    def _status(self, state: str) -> tuple[str, bytes]:
        run, t_wall = self.writer.progress.run, clock.now_ms() / 1000
        fields = {"state": state, "run": run, "t_wall": t_wall, "version": VERSION}
        return self._topic("status"), encode(fields, self._config.bus.encoding)

    def _topic(self, name: str) -> str:
        return topic(self._config.name, f"out/{name}")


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
