"""The plant file's `[bus]` section: the broker, the node's clock and store, and gateway topics."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from digesta.formats.section import NearbyPath, Section, Zone

Clock = Literal["wall", "stream"]
Scalar = bool | int | float | str


def split_address(address: str, default_port: int) -> tuple[str, int]:
    """The host and port of `host`, `host:port` or `[ipv6]:port`."""
    found = re.fullmatch(r"(?:\[([0-9a-fA-F:.]+)\]|([\w.-]+))(?::([0-9]{1,5}))?", address)
    if found is None or int(found[3] or 0) > 65535:
        # The text is not repeated: someone may have put a password in it.
        raise ValueError("write the address as HOST:PORT, with no scheme, user or password")
    return found[1] or found[2], int(found[3] or default_port)


def _address(text: str) -> str:
    split_address(text, 0)
    return text


def _pointer(text: str) -> str:
    if not re.fullmatch(r"(/([^~/]|~[01])*)*", text):
        raise ValueError('write a JSON pointer such as "/fields/ph", or "" for the whole payload')
    return text


def _topic_filter(text: str) -> str:
    if not text or not re.fullmatch(r"((\+|[^+#/\0]*)/)*(\+|#|[^+#/\0]*)", text):
        raise ValueError(
            "write an MQTT topic, where + stands for a level and a last # for the rest"
        )
    first, _, third = [*text.split("/"), "", ""][:3]
    reaches_third = "#" in text.split("/")[:3] or third in ("+", "in", "out", "sim")
    if first in ("digesta", "+", "#") and reaches_third:
        raise ValueError(
            "this also matches digesta's own topics; start it with the gateway's prefix"
        )
    return text


Pointer = Annotated[str, AfterValidator(_pointer)]


class TopicMapping(Section):
    """How one channel is read from the messages of an existing gateway."""

    topic: Annotated[str, AfterValidator(_topic_filter)]
    channel: str
    format: Literal["json", "msgpack", "text"] = "json"
    records: Pointer | None = None
    """An array in the payload. The other pointers then start at each of its items."""
    match: dict[Pointer, Scalar] = Field(default_factory=dict)
    """Only a payload or record that has these values is read."""
    value: Pointer = ""
    time: Pointer | None = None
    time_unit: Literal["s", "ms", "us", "ns"] = "s"
    time_format: str | None = None
    time_zone: Zone | None = None
    quality: Pointer | None = None
    good: tuple[Scalar, ...] = (True,)
    decimal_comma: bool = False
    scale: float = 1.0
    offset: float = 0.0
    valid_range: tuple[float, float] | None = None
    """In the channel's unit, after `scale` and `offset`."""
    dose: bool = False
    """The value is the mass of one dose of a feed, in tonnes after `scale`."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.valid_range and not self.valid_range[0] < self.valid_range[1]:
            raise ValueError("write valid_range as [lowest, highest]")
        pointers = self.value or self.match or {self.records, self.time, self.quality} != {None}
        if self.format == "text" and pointers:
            raise ValueError('a text payload is one number; use format = "json" with pointers')
        if self.dose and self.time is None:
            raise ValueError("a dose needs a time, or a repeated message would be fed twice")
        return self


class Bus(Section):
    broker: Annotated[str, AfterValidator(_address)] = "127.0.0.1"
    protocol: Literal["5", "3.1.1"] = "5"
    client_id: str | None = None
    keepalive_seconds: int = Field(30, ge=1, le=3600)
    username: str | None = None
    password_file: NearbyPath | None = None
    tls: bool = False
    ca_file: NearbyPath | None = None
    certificate_file: NearbyPath | None = None
    key_file: NearbyPath | None = None
    allow_plaintext: bool = False
    encoding: Literal["msgpack", "json"] = "msgpack"

    clock: Clock = "wall"
    tick_seconds: float = Field(10, gt=0, le=600)
    grace_seconds: float = Field(30, ge=0, le=86_400)
    """How long after its end a step waits for its readings."""
    coalesce_seconds: float = Field(2, ge=0, le=600)
    late_reading_hours: float = Field(48, gt=0, le=8760)
    late_lab_days: float = Field(14, gt=0, le=365)
    """Also for feed."""
    history_days: float = Field(30, gt=0, le=36_500)
    store_mib: int = Field(1024, ge=16)

    mappings: tuple[TopicMapping, ...] = ()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.tls and (self.ca_file or self.certificate_file or self.key_file):
            raise ValueError("certificates are named but TLS is off; set tls = true")
        if self.key_file and not self.certificate_file:
            raise ValueError("key_file needs its certificate_file")
        if not self.late_reading_hours / 24 <= self.late_lab_days <= self.history_days:
            raise ValueError("late_reading_hours, late_lab_days and history_days must rise in turn")
        return self

    @property
    def address(self) -> tuple[str, int]:
        return split_address(self.broker, 8883 if self.tls else 1883)
