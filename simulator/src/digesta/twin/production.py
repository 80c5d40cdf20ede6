"""The gas that a plant's meter sees, by the meter, by the estimate and in truth."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from digesta.base.arrays import Array
from digesta.base.times import MS_PER_DAY
from digesta.formats.plant_file import PlantFile
from digesta.twin.track import Channel, Track, output_name

GASES = ("q_gas", "q_ch4")


@dataclass(frozen=True)
class Meter:
    """An output's first sensor, in the model's unit. With none, it stands for the first tank."""

    channel: str
    outputs: tuple[str, ...]
    scale: float
    adds_up: bool
    is_totaliser: bool = False

    @classmethod
    def of(cls, config: PlantFile, output: str) -> "Meter":
        for sensor in config.sensors:
            if sensor.measures == output and sensor.name not in config.behind_store:
                outputs = tuple(
                    output_name(config, tank, output) for tank in config.tanks_of(sensor)
                )
                counts = sensor.reports == "totaliser"
                return cls(sensor.name, outputs, sensor.scale, sensor.adds_up, counts)
        return cls("", (output,), 1.0, True)

    def sees(self, columns: Mapping[str, Array]) -> Array:
        total: Array = np.sum([columns[name] for name in self.outputs], axis=0)
        return total if self.adds_up else total / len(self.outputs)

    def readings(self, track: Track) -> Channel | None:
        if (channel := track.channels.get(self.channel)) is None:
            return None
        if not self.is_totaliser:
            return Channel(channel.t_ms, *(column / self.scale for column in channel[1:]))
        # Its observations are rises. The first has no known interval, and some follow a gap.
        if len(days := np.diff(channel.t_ms) / MS_PER_DAY) == 0:
            return None
        usual = days <= 1.5 * np.median(days)
        rates = (column[1:][usual] / (self.scale * days[usual]) for column in channel[1:])
        return Channel(channel.t_ms[1:][usual], *rates)

    def smoothed(self, track: Track) -> Array | None:
        """A centred mean of the readings, at each step."""
        if (readings := self.readings(track)) is None:
            return None
        return np.asarray(np.interp(track.t_ms, readings.t_ms, running_mean(readings.value, 3)))


def running_mean(values: Array, least_points: int) -> Array:
    """Centred, over a fortieth of the run. The window is cut short at the ends."""
    count, sums = len(values), np.concatenate([[0.0], np.cumsum(values)])
    half = max(least_points, count // 40) // 2
    first, end = np.clip(np.arange(count) + np.array([[-half], [half + 1]]), 0, count)
    return np.asarray((sums[end] - sums[first]) / (end - first))


def cumulative_m3(t_ms: Array, flow_m3_per_d: Array) -> Array:
    """By the trapezoid rule."""
    by_step = (flow_m3_per_d[1:] + flow_m3_per_d[:-1]) / 2 * np.diff(t_ms) / MS_PER_DAY
    return np.concatenate([[0.0], np.cumsum(by_step)])


def end_error_percent(t_ms: Array, flow: Array | None, true_flow: Array) -> float:
    true_m3 = cumulative_m3(t_ms, true_flow)[-1]
    if flow is None or true_m3 == 0:
        return float("nan")
    return float(100 * (cumulative_m3(t_ms, flow)[-1] / true_m3 - 1))
