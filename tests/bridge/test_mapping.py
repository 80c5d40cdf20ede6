import re
import tomllib
from pathlib import Path

import msgpack
import pytest

from digesta.base.errors import InputError
from digesta.bridge.decoding import Decoder
from digesta.bridge.entries import Entry, Invalid
from digesta.bridge.explanation import explain
from digesta.bridge.mapping import ABSENT, follow
from digesta.bridge.messages import Rejected
from tests.bridge.plants import as_bytes, quick_plant

PH = {"topic": "plc/+/ph", "channel": "ph"}


def mapped(payload, **mapping):
    plant = quick_plant(mappings=[PH | mapping])
    (found,) = Decoder(plant).read("plc/1/ph", as_bytes(payload))
    return found


def test_pointers_follow_the_examples_of_rfc_6901():
    document = {"foo": ["bar", "baz"], "": 0, "a/b": 1, "m~n": 8, "~1": 9}
    expected = {"": document, "/foo/0": "bar", "/": 0, "/a~1b": 1, "/m~0n": 8, "/~01": 9}
    assert {pointer: follow(pointer, document) for pointer in expected} == expected
    assert all(follow(p, document) is ABSENT for p in ("/foo/2", "/foo/01", "/foo/-1", "/foo/0/0"))


@pytest.mark.parametrize(
    ("payload", "mapping", "value"),
    [
        (b"7,62\r\n", {"format": "text", "decimal_comma": True}, 7.62),
        (b"1.812,5", {"format": "text", "decimal_comma": True}, 1812.5),
        (b"12", {"scale": 0.875, "offset": -3.5}, 7.0),
        (msgpack.packb([1, {"x": 7.5}]), {"format": "msgpack", "value": "/1/x"}, 7.5),
        ({"x": "7.5", "q": 192}, {"value": "/x", "quality": "/q", "good": [192]}, 7.5),
    ],
)
def test_values(payload, mapping, value):
    assert mapped(payload, **mapping) == Entry("ph", None, value)


@pytest.mark.parametrize(
    ("payload", "mapping", "cause"),
    [
        (b"7,62", {"format": "text"}, "decimal_comma"),
        (b"7.62", {"format": "text", "decimal_comma": True}, "decimal point"),
        (b"32767", {"valid_range": [2, 12]}, "valid_range"),
        ({"x": 7, "q": 0}, {"value": "/x", "quality": "/q", "good": [192]}, "quality is 0"),
        ({"x": 7}, {"value": "/x", "quality": "/q"}, "nothing at /q"),
        ({"x": 7}, {"value": "/x", "time": "/t"}, "nothing at /t"),
        ({"x": 7, "t": 1.7e12}, {"value": "/x", "time": "/t"}, "is it in s"),
    ],
)
def test_doubtful_values_are_invalid_and_say_why(payload, mapping, cause):
    found = mapped(payload, **mapping)
    assert isinstance(found, Invalid)
    assert cause in found.why


GERMAN = {"time_zone": "Europe/Berlin", "time_format": "%d.%m.%Y %H:%M"}


@pytest.mark.parametrize(
    ("t", "mapping", "t_ms"),
    [
        (1_700_000_000_123, {"time_unit": "ms"}, 1_700_000_000_123),
        (1_700_000_000_123_000_000, {"time_unit": "ns"}, 1_700_000_000_123),
        ("2023-11-14 23:13:20", {"time_zone": "Europe/Berlin"}, 1_700_000_000_000),
        ("29.10.2023 01:30", GERMAN, 1_698_535_800_000),
        ("29.10.2023 02:30", GERMAN, None),
        ("31.03.2024 02:30", GERMAN, None),
        ("2023-11-14 23:13:20", {}, None),
    ],
)
def test_times_are_read_or_refused_as_ambiguous(t, mapping, t_ms):
    found = mapped({"t": t, "x": 7}, value="/x", time="/t", **mapping)
    assert isinstance(found, Invalid) if t_ms is None else found.t_ms == t_ms


def test_a_dose_and_a_payload_without_the_channel():
    dose = {"channel": "feed_maize", "value": "/kg", "time": "/t", "scale": 0.001, "dose": True}
    assert mapped({"t": 5, "kg": 400}, **dose) == Entry("feed_maize", 5000, 0.4, end_ms=5000)
    with pytest.raises(Rejected, match="no mapping"):
        mapped({"t": 5}, **dose)


@pytest.mark.parametrize(
    "wrong",
    [
        {"topic": "#"},
        {"topic": "digesta/#"},
        {"topic": "+/+/out/estimate"},
        {"topic": "digesta/benchmark/+/estimate"},
        {"topic": "plc/#/ph"},
        {"value": "fields.ph"},
        {"time_zone": "Mars/Olympus"},
        {"channel": "wind"},
        {"channel": "feed_maize", "dose": True},
    ],
    ids=str,
)
def test_wrong_mappings_are_refused_by_name(wrong):
    with pytest.raises(InputError, match="mappings"):
        quick_plant(mappings=[PH | wrong])


def test_overlapping_topics_and_matches_are_read_in_the_order_of_the_plant_file():
    listed = {"records": "", "value": "/v"}
    mappings = [
        {"topic": "plc/#", "channel": "ph", "match": {"/n": 1}, **listed},
        {"topic": "plc/a", "channel": "q_gas", "match": {"/n": "gas", "/ok": True}, **listed},
        {"topic": "plc/b", "channel": "tac", **listed},
        {"topic": "plc/#", "channel": "q_ch4", "match": {"/n": "gas"}, **listed},
    ]
    records = [{"n": "gas", "v": 1}, {"n": ["gas"], "v": 2}, {"n": 1.0, "v": 3}, {"n": 1}, 4]
    records.append({"n": "gas", "ok": True, "v": 5})
    found = Decoder(quick_plant(mappings=mappings)).read("plc/a", as_bytes(records))
    expected = [("ph", 3), ("q_gas", 5), ("q_ch4", 1), ("q_ch4", 5)]
    assert [(entry.channel, entry.value) for entry in found] == expected


def test_the_worked_examples_of_the_manual_give_what_it_prints():
    page = (Path(__file__).parents[2] / "docs/gateways.md").read_text()
    block = r"```{}\n([^`]*)```[^`]*"
    pattern = r"on `([^`]+)`:\s*" + "".join(map(block.format, ("json", "toml", "text")))
    examples = re.findall(pattern, page)
    assert len(examples) == 3
    for topic, payload, settings, printed in examples:
        plant = quick_plant(**tomllib.loads(settings)["bus"])
        assert explain(plant, topic, payload.encode()) == printed.splitlines()
