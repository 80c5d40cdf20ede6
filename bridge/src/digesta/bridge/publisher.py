"""Puts a simulated plant on the bus, and listens to what a node makes of it."""

import asyncio
import secrets
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import structlog

from digesta.base.errors import InputError
from digesta.bridge import clock
from digesta.bridge.client import keep_connected
from digesta.bridge.connection import Connection, Session
from digesta.bridge.messages import Rejected, decode, encode, topic
from digesta.bridge.outputs import Fields, estimate_from, seconds
from digesta.bridge.tasks import until_first
from digesta.estimator.estimate import Estimate, Innovation
from digesta.estimator.readings import Dose, Reading
from digesta.formats.plant_file import PlantFile
from digesta.simulator.truth import Moment

MOST_STEPS_AHEAD = 288
PATIENCE_SECONDS = 5.0
_HEARD = ("layout", "status", "estimate", "diagnostics")


class Publisher:
    """A node on the stream clock is sent ticks, and paces the plant if it cannot keep up.

    `moments` is called with the node's layout, once that is known. `on_step` gets each moment that
    has been estimated.
    """

    def __init__(
        self,
        config: PlantFile,
        moments: Callable[[Fields], Iterator[Moment]],
        speed_up: float,
        on_step: Callable[[Moment, Estimate], object] = lambda *_: None,
        waits: bool = True,
    ) -> None:
        self._config, self._make_moments, self._speed_up = config, moments, speed_up
        self._on_step, self._waits = on_step, waits
        self._run = f"simulated-{secrets.token_hex(6)}"
        self._moments: Iterator[Moment] | None = None
        self._heard: dict[str, Fields] = {}
        self._unanswered = deque[Moment]()
        self._news, self._finished, self._node_left = (asyncio.Event() for _ in range(3))
        self._log = structlog.get_logger(plant=config.name)

    async def run(self) -> None:
        """Until the last moment is sent and answered. A lost broker or node is waited for."""
        heard = tuple(self._topic(f"out/{name}") for name in _HEARD if self._waits)
        connected = keep_connected(self._config.bus, Session(heard), self._serve)
        await until_first(connected, self._finished.wait())

    async def _serve(self, connection: Connection) -> None:
        await until_first(self._listen(connection), self._send_until_done(connection))

    async def _send_until_done(self, connection: Connection) -> None:
        while True:
            await self._until(self._is_ready, "waiting for a node: start `digesta node`")
            self._node_left.clear()
            await until_first(self._send(connection), self._node_left.wait())

    async def _send(self, connection: Connection) -> None:
        """What a new connection or node may have missed goes again; a node ignores repeats."""
        layout, is_stream = self._heard.get("layout", {}), self._config.bus.clock == "stream"
        if layout:
            self._check(layout)
        self._moments = self._moments or self._make_moments(layout)
        if is_stream:
            await self._publish(connection, [("in/tick", {"start": self._run})])
        for moment in list(self._unanswered):
            await self._publish(connection, self._messages(moment, is_stream))
        due = time.monotonic()
        for moment in self._moments:
            self._unanswered.append(moment)
            if not is_stream:
                due = time.monotonic() + (moment.batch.t_ms - clock.now_ms()) / 1000
            await asyncio.sleep(due - time.monotonic())
            due = max(due + self._config.step_ms / 1000 / self._speed_up, time.monotonic())
            await self._publish(connection, self._messages(moment, is_stream))
            if not (is_stream and self._waits):
                self._unanswered.clear()
            await self._until(lambda: len(self._unanswered) < MOST_STEPS_AHEAD)
        await self._until(lambda: not self._unanswered)
        self._finished.set()
        await asyncio.Future()

    def _check(self, layout: Fields) -> None:
        node, ours = f"The node of {self._config.name}", self._config.bus.clock
        if layout["clock"] != ours:
            raise InputError(
                f"{node} is on the {layout['clock']} clock, and the simulator on the {ours} clock. "
                f"Start a node for the simulation, with --clock {ours}."
            )
        if layout["step_seconds"] != seconds(self._config.step_ms):
            raise InputError(
                f"{node} has steps of {layout['step_seconds'] / 60:g} min, and the simulator of "
                f"{self._config.step_minutes:g} min. Give both the same plant file."
            )

    def _messages(self, moment: Moment, is_stream: bool) -> list[tuple[str, Fields]]:
        by_time: dict[int, dict[str, float]] = defaultdict(dict)
        for reading in _readings(moment):
            by_time[reading.t_ms][reading.channel] = reading.value
        t = seconds(moment.batch.t_ms)
        truth = {"run": self._run, "t": t, "states": moment.states.ravel().tolist()}
        return [
            *(("in/feed", _dose(item)) for item in moment.batch.inputs if isinstance(item, Dose)),
            *(("in/readings", {"t": seconds(ms), "values": v}) for ms, v in by_time.items()),
            ("sim/truth", truth),
            *([("in/tick", {"t": t})] if is_stream else []),
        ]

    async def _publish(
        self, connection: Connection, messages: Sequence[tuple[str, Fields]]
    ) -> None:
        encoding = self._config.bus.encoding
        sent = [connection.publish(self._topic(tail), encode(m, encoding)) for tail, m in messages]
        for (tail, _), taken in zip(messages, sent, strict=True):
            if not await taken:
                if connection.lost.done():
                    raise ConnectionError(connection.lost.result())
                raise InputError(f"The broker refuses {self._topic(tail)}. Check its ACL.")

    async def _listen(self, connection: Connection) -> None:
        while True:
            for message in await connection.receive():
                try:
                    self._hear(message.topic.rpartition("/")[2], decode(message.payload))
                except Rejected as error:
                    self._log.warning("message ignored", topic=message.topic, cause=str(error))
            self._news.set()

    def _hear(self, name: str, fields: Fields) -> None:
        self._heard[name] = fields
        if name == "status" and fields.get("state") == "offline":
            self._node_left.set()
        if name != "diagnostics" or fields.get("run") != self._run:
            return
        estimate = self._heard.get("estimate", {})
        while self._unanswered and seconds(self._unanswered[0].batch.t_ms) <= fields["t"]:
            moment = self._unanswered.popleft()
            if seconds(moment.batch.t_ms) == fields["t"] == estimate.get("t"):
                seen = tuple(_innovations(moment, fields["channels"]))
                self._on_step(moment, replace(estimate_from(estimate), innovations=seen))

    def _is_ready(self) -> bool:
        state = self._heard.get("status", {}).get("state")
        return not self._waits or ("layout" in self._heard and state in ("online", "catching_up"))

    async def _until(self, holds: Callable[[], bool], why: str = "waiting for estimates") -> None:
        told = False
        while not holds():
            self._news.clear()
            try:
                async with asyncio.timeout(None if told else PATIENCE_SECONDS):
                    await self._news.wait()
            except TimeoutError:
                self._log.info(why, broker=self._config.bus.broker)
                told = True

    def _topic(self, tail: str) -> str:
        return topic(self._config.name, tail)


def _readings(moment: Moment) -> Iterator[Reading]:
    return (item for item in moment.batch.inputs if isinstance(item, Reading))


def _dose(dose: Dose) -> Fields:
    times = {"t": seconds(dose.t_ms), "t_end": seconds(dose.end_ms)}
    dose_id = f"{dose.t_ms}{dose.channel}"
    return {"id": dose_id, "substrate": dose.channel, "mass_kg": 1000 * dose.mass_t, **times}


def _innovations(moment: Moment, channels: dict[str, Any]) -> Iterator[Innovation]:
    """The bus carries each innovation, and the readings are our own."""
    for t_ms, name, value, _ in _readings(moment):
        if "innovation" in (told := channels.get(name, {})):
            predicted = value - told["innovation"]
            yield Innovation(name, t_ms, value, predicted, told["std"], told["gated"])
