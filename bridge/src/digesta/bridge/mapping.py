"""Reading the payloads of existing gateways, as the plant file's mappings direct."""

import re
from collections.abc import Sequence
from typing import Any

from digesta.bridge import fields
from digesta.bridge.entries import Entry, Invalid
from digesta.bridge.messages import Rejected, brief, check_count, parse_input
from digesta.formats.bus_settings import TopicMapping

ABSENT = object()


def apply(mappings: Sequence[TopicMapping], payload: bytes) -> list[Entry | Invalid]:
    """What the mappings of one topic find in its payload."""
    documents = {form: _document(form, payload) for form in {entry.format for entry in mappings}}
    found: list[Entry | Invalid] = []
    for entry in mappings:
        found += [_read(entry, record) for record in _records(entry, documents[entry.format])]
        check_count(len(found))
    if not found:
        raise Rejected("unmapped", "no mapping of this topic finds its value in the payload")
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


def _records(entry: TopicMapping, document: Any) -> list[Any]:
    """Those that hold this channel. Gateways that report on change leave the others out."""
    records = [document] if entry.records is None else follow(entry.records, document)
    if not isinstance(records, list):
        return []
    check_count(len(records))
    return [
        record
        for record in records
        if all(follow(pointer, record) == wanted for pointer, wanted in entry.match.items())
        and follow(entry.value, record) is not ABSENT
    ]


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
