"""Checks that need no model: each reading passes, or is dropped with a reason."""

from math import exp, inf

from digesta.base.times import MS_PER_DAY, MS_PER_HOUR, MS_PER_MINUTE
from digesta.estimator.channels.step import Step
from digesta.estimator.readings import Reading
from digesta.formats.channels import Sensor

DROP_REASONS = (
    *("unknown_channel", "sentinel", "out_of_range", "pegged", "frozen", "repeated", "spike"),
    *("dropout", "air", "calibrating", "engine_off", "counter_reset", "no_interval"),
)
SENTINELS = frozenset({-9999.0, -32768.0, 32767.0, 65535.0})
FROZEN_READINGS = 6
"""Fewer equal values prove nothing, however far apart they are."""
SPIKE_FACTOR = 4.0
_ZERO_SHARE = 0.01
"""A dead meter may read a trace: within its noise, and under this share of the peak."""
_PEAK_MEMORY_MS = 7 * MS_PER_DAY
LONGEST_PAUSE_MS = 0.9 * MS_PER_HOUR
"""Of a pulse meter. Under an hour, since hourly readings come a little early or late."""


class Bounds:
    """A channel's plausible range. The ends of a declared one are where its sensor pegs."""

    def __init__(self, low: float, high: float, declared: bool, zero_is_true: bool) -> None:
        self._low, self._high = low, high
        self._pegs = {end for end in (low, high) if declared and (end or not zero_is_true)}

    def holds(self, value: float) -> bool:
        return self._low <= value <= self._high and value not in self._pegs

    def within(self, step: Step, readings: list[Reading]) -> list[Reading]:
        kept = []
        for reading in readings:
            if self.holds(reading.value):
                kept.append(reading)
            else:
                step.drop([reading], "pegged" if reading.value in self._pegs else "out_of_range")
        return kept


class Repeats:
    """Drops an analyser's copies of one result, and a value that has stood still for too long."""

    def __init__(self, sensor: Sensor) -> None:
        self._key = f"{sensor.name}:repeats"
        self._frozen_ms = sensor.frozen_after_hours * MS_PER_HOUR
        self._zero_is_true = sensor.adds_up or sensor.measures == "feed"
        cycle_ms = (sensor.interval_minutes or inf) * MS_PER_MINUTE
        self._fresh_ms = cycle_ms if sensor.reports == "held" else 0
        if sensor.kind == "lab" or sensor.reports == "on_change":
            self._frozen_ms = inf

    def fresh(self, step: Step, readings: list[Reading]) -> list[Reading]:
        value, since_ms, count, used_ms = step.memory.get(self._key, (None, 0, 0, 0))
        kept = []
        for reading in readings:
            t_ms, count = reading.t_ms, count + 1
            if reading.value != value or (value == 0 and self._zero_is_true):
                value, since_ms, count = reading.value, t_ms, 1
            elif t_ms - since_ms > self._frozen_ms and count >= FROZEN_READINGS:
                step.drop([reading], "frozen")
                continue
            elif t_ms - used_ms < self._fresh_ms:
                step.drop([reading], "repeated")
                continue
            used_ms = t_ms
            kept.append(reading)
        step.memory[self._key] = [value, since_ms, count, used_ms]
        return kept


def flow_fault(step: Step, key: str, t_ms: int, flow: float, floor: float) -> str | None:
    """Why a flow does not fit its recent peak, if it does not. `floor` is the meter's noise.

    A second spike in a row is believed. No tank stops at once, so a zero is believed only once the
    peak has faded to the noise, or in its first hour, which may be a pulse meter's pause.
    """
    peak, peak_ms, doubted, flowed_ms = step.memory.get(key, (flow, t_ms, False, t_ms))
    # A silence says nothing of the peak, so at most a day of it counts.
    peak *= exp(-min(max(t_ms - peak_ms, 0), MS_PER_DAY) / _PEAK_MEMORY_MS)
    spike = bool(flow > SPIKE_FACTOR * max(peak, floor)) and not doubted
    is_zero = flow <= min(floor, _ZERO_SHARE * peak)
    flowed_ms = flowed_ms if is_zero else t_ms
    step.memory[key] = [peak if spike else max(peak, flow), t_ms, spike, flowed_ms]
    if is_zero and peak > SPIKE_FACTOR * floor and t_ms - flowed_ms >= LONGEST_PAUSE_MS:
        return "dropout"
    return "spike" if spike else None
