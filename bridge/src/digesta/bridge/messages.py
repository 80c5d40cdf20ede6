"""Topics and payloads on the wire, and the limits on them."""

import json
import re
import reprlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import msgpack

VERSION = 1
MAX_PAYLOAD_BYTES = 256 * 1024
MAX_VALUES = 1000
MAP_MARKERS = frozenset([*range(0x80, 0x90), 0xDE, 0xDF])


class Message(NamedTuple):
    topic: str
    payload: bytes
    arrived_ms: int = 0
    retained: bool = False
    redelivered: bool = False
    packet_id: int = 0
    qos: int = 0


class Rejected(ValueError):
    """A message that cannot be used: `malformed`, `oversize`, `version` or `unmapped`."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason


def topic(plant: str, tail: str) -> str:
    return f"digesta/{plant}/{tail}"


def encode(fields: Mapping[str, Any], encoding: str = "msgpack") -> bytes:
    message = {"v": VERSION, **fields}
    if encoding == "json":
        return json.dumps(message, separators=(",", ":")).encode()
    return bytes(msgpack.packb(message))


def decode(payload: bytes) -> dict[str, Any]:
    """One of digesta's own messages, in either encoding and of any size."""
    return checked_map(_parse(payload, is_msgpack_map(payload)))


def is_msgpack_map(payload: bytes) -> bool:
    # Trying msgpack first would read the text `7` as 55.
    return bool(payload) and payload[0] in MAP_MARKERS


def parse_input(payload: bytes, as_msgpack: bool) -> Any:
    """A payload from a sender that we do not trust."""
    check_size(payload)
    # Without these limits a few bytes can declare arrays of gigabytes.
    return _parse(payload, as_msgpack, max_array_len=4 * MAX_VALUES, max_map_len=4 * MAX_VALUES)


def check_size(payload: bytes) -> None:
    if len(payload) > MAX_PAYLOAD_BYTES:
        raise Rejected("oversize", f"{len(payload)} bytes, but the limit is {MAX_PAYLOAD_BYTES}")


def check_count(count: int) -> None:
    if count > MAX_VALUES:
        raise Rejected("oversize", f"{count} values, but the limit is {MAX_VALUES}")


def checked_map(document: Any) -> dict[str, Any]:
    if not isinstance(document, dict):
        raise Rejected("malformed", f"expected a map, got {brief(document)}")
    version = document.get("v", VERSION)
    if version != VERSION:
        raise Rejected("version", f"v is {brief(version)}, but this build reads {VERSION}")
    return document


def brief(value: object) -> str:
    """A sender's value, short enough for a log."""
    return reprlib.repr(value)[:80]


def _parse(payload: bytes, as_msgpack: bool, **limits: int) -> Any:
    try:
        return msgpack.unpackb(payload, **limits) if as_msgpack else json.loads(payload)
    except (ValueError, RecursionError, msgpack.UnpackException) as error:
        kind = "msgpack" if as_msgpack else "JSON"
        is_comma = re.fullmatch(rb"\s*-?[0-9.]+,[0-9]+\s*", payload[:80])
        cause = "it has a decimal comma; send a point, or map the topic" if is_comma else error
        raise Rejected("malformed", f"not {kind}: {cause}"[:120]) from None
