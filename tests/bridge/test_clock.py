import pytest

from digesta.bridge import clock
from digesta.bridge.clock import ClockGuard

HOUR_MS = 3_600_000


@pytest.fixture
def machine(monkeypatch):
    state, real_now_ms = {"shift_ms": 0, "synchronised": False}, clock.now_ms
    monkeypatch.setattr(clock, "now_ms", lambda: real_now_ms() + state["shift_ms"])
    monkeypatch.setattr(clock, "is_synchronised", lambda: state["synchronised"])
    return state


@pytest.mark.parametrize(("hours", "sound"), [(-1, False), (1, True), (47, True), (49, False)])
def test_at_start_the_clock_must_be_shortly_after_the_watermark(machine, hours, sound):
    watermark_ms, guard = clock.now_ms() - hours * HOUR_MS, ClockGuard()
    assert guard.check(watermark_ms) == sound
    assert ClockGuard(trust_at_start=True).check(watermark_ms)
    machine["synchronised"] = True
    assert guard.check(watermark_ms)


def test_a_gateway_that_boots_in_1970_waits_even_without_a_store(machine):
    guard = ClockGuard()
    machine["shift_ms"] = -clock.now_ms()
    assert not guard.check(-1)
    machine["shift_ms"] = 0
    assert guard.check(-1)


def test_a_jump_stands_once_the_system_vouches_for_it(machine):
    guard = ClockGuard()
    assert guard.check(-1)
    machine["shift_ms"] = HOUR_MS
    assert not guard.check(-1)
    machine["synchronised"] = True
    assert guard.check(-1)
    machine["synchronised"] = False
    assert guard.check(-1)
