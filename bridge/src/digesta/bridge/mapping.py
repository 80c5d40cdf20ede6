"""Reading the payloads of existing gateways, as the plant file's mappings direct."""

import re
from collections.abc import Sequence
from itertools import chain
from typing import Any

from paho.mqtt.matcher import MQTTMatcher

from digesta.bridge import fields
from digesta.bridge.entries import Entry, Invalid
from digesta.bridge.messages import Rejected, brief, check_count, parse_input
from digesta.formats.bus_settings import Scalar, TopicMapping

ABSENT = object()

Index = dict[tuple[Scalar, ...], list[Any]]
"""Records by their values at the pointers of a `match`."""


class Mapper:
    """Topics and records are looked up, so a value costs the same however many are mapped."""

    def __init__(self, mappings: Sequence[TopicMapping]) -> None:
        self._mappings = mappings
        self._numbers_by_topic: Any = MQTTMatcher()  # type: ignore[no-untyped-call]
        for topic in {entry.topic for entry in mappings}:
            self._numbers_by_topic[topic] = [n for n, m in enumerate(mappings) if m.topic == topic]

    def read(self, topic: str, payload: bytes) -> list[Entry | Invalid]:
        numbers = sorted(chain.from_iterable(self._numbers_by_topic.iter_match(topic)))
        if not numbers:
            raise Rejected("unmapped", "no mapping has this topic")
        if found := _apply([self._mappings[number] for number in numbers], payload):
            return found
        raise Rejected("unmapped", "no mapping of this topic finds its value in the payload")


def _apply(mappings: Sequence[TopicMapping], payload: bytes) -> list[Entry | Invalid]:
    documents = {form: _document(form, payload) for form in {entry.format for entry in mappings}}
    indexes: dict[object, Index] = {}
    found: list[Entry | Invalid] = []
    for entry in mappings:
        if (kind := (entry.format, entry.records, *entry.match)) not in indexes:
            indexes[kind] = _index(entry, documents[entry.format])
        records = indexes[kind].get(tuple(entry.match.values()), ())
        # Gateways that report on change leave the other channels out.
        found += [_read(entry, r) for r in records if follow(entry.value, r) is not ABSENT]
        check_count(len(found))
    return found


def follow(pointer: str, document: Any) -> Any:
    """The value at a JSON pointer (RFC 6901), or ABSENT."""
    for token in pointer.split("/")[1:]:
        if isinstance(document, dict):
            document = document.get(token.replace("~1", "/").replace("~0", "~"), ABSENT)
        elif isinstance(document, list) and re.fullmatch(r"0|[1-9][0-9]*", token):
            document = document[int(token)] if int(token) < len(document) else ABSENT
        else:
            return ABSENT
    return document


def _document(form: str, payload: bytes) -> Any:
    return (
        payload.decode("utf-8-sig") if form == "text" else parse_input(payload, form == "msgpack")
    )


def _index(entry: TopicMapping, document: Any) -> Index:
    records = [document] if entry.records is None else follow(entry.records, document)
    index: Index = {}
    if isinstance(records, list):
        check_count(len(records))
        for record in records:
            key = tuple(follow(pointer, record) for pointer in entry.match)
            if all(isinstance(part, Scalar) for part in key):
                index.setdefault(key, []).append(record)
    return index


def _read(entry: TopicMapping, record: Any) -> Entry | Invalid:
    try:
        if entry.quality is not None and (quality := _at(entry.quality, record)) not in entry.good:
            raise ValueError(f"its quality is {brief(quality)}")
        value, t_ms = _value(entry, record), None
        if entry.time is not None:
            stamp = _at(entry.time, record)
            t_ms = fields.time_ms(stamp, entry.time_unit, entry.time_zone, entry.time_format)
    except ValueError as error:
        return Invalid(entry.channel, str(error))
    return Entry(entry.channel, t_ms, value, end_ms=t_ms if entry.dose else None)


def _value(entry: TopicMapping, record: Any) -> float:
    raw = fields.number_or_text(follow(entry.value, record), entry.decimal_comma)
    value = fields.number(raw * entry.scale + entry.offset)
    if entry.valid_range and not entry.valid_range[0] <= value <= entry.valid_range[1]:
        raise ValueError(f"{value:g} is outside valid_range {list(entry.valid_range)}")
    if entry.dose and value < 0:
        raise ValueError(f"a dose of {value:g} t is below 0")
    return value


def _at(pointer: str, record: Any) -> Any:
    if (found := follow(pointer, record)) is ABSENT:
        raise ValueError(f"the payload has nothing at {pointer}")
    return found
