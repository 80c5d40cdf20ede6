"""A physical sensor: sampling, lag, drift, offset, noise and range."""

import math
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

from numpy.random import Generator

from digesta.base.times import MS_PER_DAY

CALIBRATION_K = 298.15


class Sample(NamedTuple):
    t_ms: int
    """When it was taken, which for an analyser is before it is reported."""
    value: float
    out_of_range: bool = False


@dataclass(frozen=True)
class SensorTraits:
    """Figures are in the unit of the sensor's channel. The defaults are those of an ideal one."""

    noise: float = 0.0
    noise_relative: float = 0.0
    accuracy: float = 0.0
    """The offset is drawn once, from −accuracy to accuracy."""
    drift_per_day: float = 0.0
    response_ms: float = 0.0
    interval_ms: int = 0
    value_range: tuple[float, float] = (-math.inf, math.inf)
    delay_ms: int = 0
    """From an analyser's sample to its result."""
    detection_limit: float = -math.inf
    """An analyser reports 0 below it."""


class PhysicalSensor:
    """Times are whole milliseconds, so that rounding cannot skip a sample."""

    def __init__(self, traits: SensorTraits, rng: Generator) -> None:
        self.traits, self._rng = traits, rng
        self.offset = rng.uniform(-traits.accuracy, traits.accuracy)
        self._first_ms: int | None = None
        self._last_ms, self._lagged = 0, 0.0
        self._pending: deque[Sample] = deque()

    def read(
        self, t_ms: int, true_value: float, temperature_k: float | None = None
    ) -> list[Sample]:
        """The results that are new by this time. A held value is no new measurement.

        Give `temperature_k` for a pH probe that does not compensate for it.
        """
        if self._first_ms is None or t_ms - self._last_ms >= self.traits.interval_ms:
            self._pending.append(self._sample(t_ms, true_value, temperature_k))
        ready = sum(t_ms - sample.t_ms >= self.traits.delay_ms for sample in self._pending)
        return [self._pending.popleft() for _ in range(ready)]

    def _sample(self, t_ms: int, true_value: float, temperature_k: float | None) -> Sample:
        traits, value = self.traits, true_value
        if self._first_ms is None:
            self._first_ms = t_ms
        elif traits.response_ms > 0:
            value += (self._lagged - value) * math.exp((self._last_ms - t_ms) / traits.response_ms)
        self._last_ms, self._lagged = t_ms, value

        if temperature_k is not None:
            value = 7 + (value - 7) * CALIBRATION_K / temperature_k
        drift = traits.drift_per_day * (t_ms - self._first_ms) / MS_PER_DAY
        std = math.hypot(traits.noise, traits.noise_relative * value)
        value += self.offset + drift + std * self._rng.standard_normal()
        low, high = traits.value_range
        clipped = min(max(value, low), high)
        return Sample(t_ms, clipped if clipped >= traits.detection_limit else 0.0, clipped != value)
