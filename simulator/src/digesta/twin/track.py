"""A run as columns of numbers: what each estimator said and, in a simulation, what was true."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from digesta.base.arrays import Array
from digesta.estimator import Estimate
from digesta.estimator.layout import Layout
from digesta.formats.plant_file import PlantFile
from digesta.plant import N_STATES, OUTPUT_NAMES, STATE_NAMES
from digesta.simulator.truth import Moment
from digesta.twin.open_loop import open_loop

FIRST_LABEL = "estimate"


class Channel(NamedTuple):
    """A sensor's readings, beside what the filter expected before it saw each."""

    t_ms: Array
    value: Array
    predicted: Array
    std: Array

    @property
    def nis(self) -> Array:
        return ((self.value - self.predicted) / self.std) ** 2


@dataclass(frozen=True)
class Track:
    """`mean` and `std` hold the first tank's states, the feeds and every tank's outputs."""

    label: str
    t_ms: Array
    nis: Array
    dof: Array
    p_above_limit: Array
    mean: dict[str, Array]
    std: dict[str, Array]
    channels: dict[str, Channel]
    flags: Counter[str]


class Recorder:
    """Keeps what a report needs of each estimate, at eight bytes a number."""

    def __init__(self, layout: Layout) -> None:
        self._kept = np.r_[:N_STATES, layout.feeds]
        self._derived = layout.derived_names
        self._names = [*(layout.names[index] for index in self._kept), *self._derived]
        self._steps, self._flags = array("d"), Counter[str]()
        self._readings: dict[str, array[float]] = defaultdict(lambda: array("d"))

    def add(self, estimate: Estimate) -> None:
        chance = estimate.probabilities["p_above_limit"]
        self._steps.extend((estimate.t_ms, estimate.nis, estimate.dof, chance))
        derived = zip(*(estimate.derived[name] for name in self._derived), strict=True)
        for own, outputs in zip((estimate.mean, estimate.std), derived, strict=True):
            self._steps.extend([*own[self._kept].tolist(), *outputs])
        for seen in estimate.innovations:
            self._readings[seen.channel].extend((seen.t_ms, seen.value, seen.predicted, seen.std))
        self._flags.update(estimate.flags)

    def passing(self, estimates: Iterable[Estimate]) -> Iterator[Estimate]:
        for estimate in estimates:
            self.add(estimate)
            yield estimate

    def track(self, label: str = FIRST_LABEL) -> Track:
        count = len(self._names)
        t_ms, nis, dof, chance, *columns = np.reshape(self._steps, (-1, 4 + 2 * count)).T
        mean = dict(zip(self._names, columns[:count], strict=True))
        std = dict(zip(self._names, columns[count:], strict=True))
        channels = {
            name: Channel(*np.reshape(values, (-1, 4)).T) for name, values in self._readings.items()
        }
        return Track(label, t_ms, nis, dof, chance, mean, std, channels, self._flags)


def track_of(layout: Layout, estimates: Iterable[Estimate], label: str = FIRST_LABEL) -> Track:
    recorder = Recorder(layout)
    for estimate in estimates:
        recorder.add(estimate)
    return recorder.track(label)


@dataclass(frozen=True)
class Truth:
    """Columns under the names of a track's, with a row for each of its steps."""

    values: dict[str, Array]
    ideal: dict[str, Array]
    """What each sensor would have read if it were perfect."""
    open_loop: dict[str, Array]

    @classmethod
    def of(
        cls, config: PlantFile, moments: Sequence[Moment], start: Array | None = None
    ) -> "Truth":
        """`start` is where the open-loop model begins."""
        *arrays, batches = zip(*moments, strict=True)
        states, outputs, feeds, ideal = map(np.array, arrays)
        fed = {feed.name: column for feed, column in zip(config.feeds, feeds.T, strict=True)}
        return cls(
            _named(config, states, outputs) | fed,
            {sensor.name: column for sensor, column in zip(config.sensors, ideal.T, strict=True)},
            _named(config, *open_loop(config, batches, start)),
        )


def output_name(config: PlantFile, tank: str, output: str) -> str:
    return output if tank == config.tanks[0].name else f"{tank}.{output}"


def _named(config: PlantFile, states: Array, outputs: Array) -> dict[str, Array]:
    names = [output_name(config, tank.name, name) for tank in config.tanks for name in OUTPUT_NAMES]
    columns = np.hstack([states[:, 0], outputs.reshape(len(outputs), -1)]).T
    return dict(zip([*STATE_NAMES, *names], columns, strict=True))
