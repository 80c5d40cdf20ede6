import json

import msgpack
import pytest

from digesta.base.errors import InputError
from digesta.bridge import messages
from digesta.bridge.decoding import Decoder
from digesta.bridge.entries import Entry, Invalid, Tick
from digesta.bridge.explanation import explain
from digesta.bridge.messages import MAX_PAYLOAD_BYTES, Rejected
from tests.bridge.plants import as_bytes, quick_plant

PLANT = quick_plant()


def read(tail, payload):
    return Decoder(PLANT).read(f"digesta/benchmark/in/{tail}", as_bytes(payload))


@pytest.mark.parametrize("payload", [b"7", b" 7.0\r\n", b"\xef\xbb\xbf7", b'"7"', b'{"value": 7}'])
def test_a_bare_seven_is_seven_and_not_its_character_code(payload):
    assert read("reading/ph", payload) == [Entry("ph", None, 7.0)]


@pytest.mark.parametrize("pack", [json.dumps, msgpack.packb])
@pytest.mark.parametrize(
    "t", [1700000000.25, "2023-11-14T22:13:20.250Z", "2023-11-14T23:13:20.25+01:00"]
)
def test_both_encodings_and_both_kinds_of_time_agree(pack, t):
    payload = pack({"v": 1, "t": t, "values": {"ph": 7.4}, "a later field": 1})
    payload = payload.encode() if isinstance(payload, str) else payload
    assert read("readings", payload) == [Entry("ph", 1_700_000_000_250, 7.4)]


@pytest.mark.parametrize(
    "bad", [float("nan"), float("inf"), True, None, "---", "7,4", "NaN", [7], 10**400]
)
def test_one_bad_value_leaves_the_rest(bad):
    found = read("readings", {"t": 1, "values": {"ph": bad, "q_gas": 1800, "wind": 3}})
    assert [type(item) for item in found] == [Invalid, Entry, Invalid]
    assert [item.channel for item in found] == ["ph", "q_gas", None]


@pytest.mark.parametrize("ok", [False, 0, "bad"])
def test_a_reading_that_is_not_ok_is_invalid(ok):
    assert isinstance(read("reading/ph", {"t": 1, "value": 7, "ok": ok})[0], Invalid)


@pytest.mark.parametrize(
    ("tail", "payload", "reason"),
    [
        ("readings", b"", "malformed"),
        ("readings", b"\xff\xfe\xfd", "malformed"),
        ("readings", b"[" * 200_000, "malformed"),
        ("readings", b"\x81\xa1t" + b"\x91" * 200_000, "malformed"),
        ("readings", b"\x81\xa1t\xdd\xff\xff\xff\xff", "malformed"),
        ("readings", b"\x81\x01\x02", "malformed"),
        ("readings", {"t": "2023-11-14 22:13", "values": {"ph": 7}}, "malformed"),
        ("readings", {"t": 1_700_000_000_000, "values": {"ph": 7}}, "malformed"),
        ("readings", {"t": 1, "rev": -1, "values": {"ph": 7}}, "malformed"),
        ("readings", {"t": 1, "ph": 7}, "malformed"),
        ("readings", {"v": 2, "values": {"ph": 7}}, "version"),
        ("readings", {"values": dict.fromkeys(map(str, range(1001)), 1)}, "oversize"),
        ("lab", {"id": "a", "values": {"fos": 2000}}, "malformed"),
        ("tick", {"id": 1}, "malformed"),
        ("tick", {"start": "a/b"}, "malformed"),
        ("other", b"1", "unmapped"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_rejections_give_their_reason(tail, payload, reason):
    with pytest.raises(Rejected) as caught:
        read(tail, payload)
    assert caught.value.reason == reason


def test_the_size_limit_applies_before_any_decoding(monkeypatch):
    assert read("reading/ph", b"7".ljust(MAX_PAYLOAD_BYTES)) == [Entry("ph", None, 7.0)]
    monkeypatch.delattr(messages, "json")
    with pytest.raises(Rejected, match="262145 bytes"):
        read("reading/ph", b"7".ljust(MAX_PAYLOAD_BYTES + 1))


def test_a_dose_names_its_feed_or_its_substrate_and_comes_in_tonnes():
    dose = {"id": 4, "t": 10, "t_end": 70, "mass_kg": 400, "substrate": "feed_slurry"}
    expected = [Entry("feed_slurry", 10_000, 0.4, id="4", end_ms=70_000)]
    assert read("feed", dose) == read("feed", dose | {"substrate": "cattle_manure"}) == expected
    assert read("feed", dose | {"mass_kg": None, "volume_m3": 2})[0].value == pytest.approx(2)
    assert read("feed", dose | {"mass_kg": None, "rev": 1})[0].value is None
    for wrong in ({"mass_kg": -1}, {"volume_m3": 2}, {"t_end": 9}, {"substrate": "gravel"}):
        assert isinstance(read("feed", dose | wrong)[0], Invalid)


def test_a_lab_result_keeps_its_id_and_its_std():
    lab = {"id": "S1", "t": 5, "values": {"fos": 2100, "tac": 9000}, "std": {"fos": 80}}
    assert read("lab", lab) == [
        Entry("fos", 5000, 2100, id="S1", std=80),
        Entry("tac", 5000, 9000, id="S1"),
    ]
    assert isinstance(read("lab", lab | {"std": {"fos": 0}})[0], Invalid)


def test_a_tick_needs_only_its_time():
    assert read("tick", {"t": 60}) == Tick(60_000)


def test_explain_says_what_a_payload_becomes():
    payload = as_bytes({"t": 0, "values": {"fos": 2100, "ph": "off"}})
    assert explain(PLANT, "digesta/benchmark/in/readings", payload) == [
        "fos = 2100 mg/L at 1970-01-01T00:00:00Z",
        "ph is not used: 'off' is not a finite number",
    ]
    with pytest.raises(InputError, match="unmapped"):
        explain(PLANT, "plant/ph", payload)


def test_a_bare_decimal_comma_is_named():
    with pytest.raises(Rejected, match="decimal comma"):
        read("reading/ph", b"7,6")
