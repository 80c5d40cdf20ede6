"""Serves the retained outputs of any number of plants to Prometheus. It keeps no state."""

import time
from collections.abc import Sequence
from typing import Annotated, Literal, NoReturn

from pydantic import BaseModel, Field, StringConstraints, TypeAdapter, ValidationError

from digesta.base.errors import InputError
from digesta.bridge import systemd
from digesta.bridge.client import keep_connected
from digesta.bridge.collector import NodeState, OutputCollector, Snapshot
from digesta.bridge.connection import Connection, Session
from digesta.bridge.listener import new_registry, serving
from digesta.bridge.logs import QuietLog
from digesta.bridge.messages import Message, checked_map, is_msgpack_map, parse_input, topic
from digesta.bridge.outputs import Fields
from digesta.formats.bus_settings import Bus
from digesta.formats.plant_file import MAX_CHANNELS
from digesta.formats.section import Name

METRICS_PORT = 9481
SILENCE_SECONDS = 3 * 60 + 10
"""Three status messages missed."""
MAX_PLANTS = 10_000
NAME = TypeAdapter[str](Name)

Label = Annotated[str, StringConstraints(max_length=160)]
Pair = tuple[float, float]


class _Channel(BaseModel):
    kind: Literal["online", "lab", "feed"]


class _Layout(BaseModel):
    layout: Label
    names: list[Label] = Field(max_length=4000)
    units: list[Label]
    derived: dict[Label, Label] = Field(max_length=1000)
    channels: dict[Name, _Channel] = Field(max_length=MAX_CHANNELS)
    step_seconds: float
    clock: Label


class _Estimate(BaseModel):
    layout: Label
    t: float
    mean: list[float]
    std: list[float]
    derived: dict[Label, Pair]
    probabilities: dict[Label, float] = Field(max_length=MAX_CHANNELS)
    alarms: list[Label]


class _Age(BaseModel):
    last_t: float | None
    stale: bool


class _Totals(BaseModel):
    step: Pair
    channels: dict[Name, Pair]
    dropped: dict[Label, float]


class _Diagnostics(BaseModel):
    alarms: list[Label]
    channels: dict[Name, _Age]
    totals: _Totals


class _Status(BaseModel):
    state: NodeState
    t_wall: float


SHAPES: dict[str, type[BaseModel]] = {
    "layout": _Layout,
    "estimate": _Estimate,
    "diagnostics": _Diagnostics,
    "status": _Status,
}


class Exporter:
    def __init__(self, bus: Bus, plants: Sequence[str] = ()) -> None:
        try:
            self._named = [NAME.validate_python(plant) for plant in plants]
        except ValidationError:
            raise InputError("--plant takes a name of 1 to 64 of A-Z a-z 0-9 _ . -") from None
        self._bus = bus
        self._plants: dict[str, dict[str, Fields]] = {plant: {} for plant in self._named}
        self._log = QuietLog()
        self.registry = new_registry()
        self.registry.register(OutputCollector(self._snapshots))

    async def run(self, metrics: str | None = None) -> None:
        plants = self._named or ["+"]
        session = Session(tuple(topic(plant, f"out/{name}") for plant in plants for name in SHAPES))
        with serving(self.registry, metrics, METRICS_PORT):
            systemd.notify("READY=1")
            await keep_connected(self._bus, session, self._listen)

    async def _listen(self, connection: Connection) -> NoReturn:
        while True:
            for message in await connection.receive():
                self.take(message)

    def take(self, message: Message) -> None:
        try:
            _, plant, _, name = message.topic.split("/")
            self._keep(NAME.validate_python(plant), name, message)
        except ValueError:
            self._log.warning("not an output of digesta", topic=message.topic[:200])

    def _keep(self, plant: str, name: str, message: Message) -> None:
        known = {key: value for key, value in self._plants.get(plant, {}).items() if key != name}
        if message.payload:  # An empty one clears the topic, as when a plant is retired.
            document = checked_map(parse_input(message.payload, is_msgpack_map(message.payload)))
            known[name] = fields = SHAPES[name].model_validate(document).model_dump()
            if name == "status" and not (message.retained and fields["t_wall"] < time.time()):
                fields["t_wall"] = time.time()
        if not known and plant not in self._named:
            self._plants.pop(plant, None)
        elif plant in self._plants or len(self._plants) < MAX_PLANTS:
            self._plants[plant] = known

    def _snapshots(self) -> list[Snapshot]:
        return [
            Snapshot(plant, _state(known), known) for plant, known in self._plants.copy().items()
        ]


def _state(known: dict[str, Fields]) -> str:
    status = known.get("status")
    if status is None or time.time() - status["t_wall"] > SILENCE_SECONDS:
        return "offline"
    return str(status["state"])
