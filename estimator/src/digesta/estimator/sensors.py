"""What a plant's sensors would read on each point of a cloud."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from digesta.base.arrays import Array, Indices
from digesta.base.compiling import ORDERED, compiled
from digesta.estimator.channels import unknowns
from digesta.estimator.layout import Layout
from digesta.estimator.pieces import Observation
from digesta.estimator.titration import TITRATED, as_titrated
from digesta.formats.channel_links import nominal_analysis
from digesta.formats.channels import SUBSTRATE_ANALYSES, Sensor
from digesta.formats.plant_file import PlantFile
from digesta.plant import GAS_FLOWS, OUTPUT, OUTPUT_NAMES

_GAINS = dict.fromkeys(GAS_FLOWS, "gas_gain")


def sensor_matrix(config: PlantFile) -> Array:
    """Turns all tanks' outputs, with the feed rates below them, into what ideal sensors read.

    A total's row gives its rate per day. A sensor that sees neither has a row of zeros.
    """
    feeds = [feed.name for feed in config.feeds]
    n_outputs = len(config.tanks) * len(OUTPUT_NAMES)
    matrix = np.zeros((len(config.sensors), n_outputs + len(feeds)))
    for row, sensor in zip(matrix, config.sensors, strict=True):
        if sensor.measures == "feed":
            row[n_outputs + feeds.index(sensor.feed or "")] = sensor.scale
        elif sensor.output:
            columns = slice(OUTPUT[sensor.output], n_outputs, len(OUTPUT_NAMES))
            row[columns] = sensor.scale * _tank_weights(config, sensor)
    return matrix


def _tank_weights(config: PlantFile, sensor: Sensor) -> Array:
    seen = np.isin([tank.name for tank in config.tanks], config.tanks_of(sensor))
    weights: Array = seen / (1 if sensor.adds_up else seen.sum())
    return weights


def _first_probe(config: PlantFile, tank: str) -> str:
    here = (sensor for sensor in config.sensors if tank in config.tanks_of(sensor))
    return next(filter(None, (unknowns.offset_name(config, sensor) for sensor in here)), "")


def _gain_name(sensor: Sensor) -> str:
    if sensor.measures in SUBSTRATE_ANALYSES:
        return f"{sensor.feed}_strength"
    return _GAINS.get(sensor.output or "", "")


class Sensors:
    """Throughout, `factors` is the exponential of a cloud's `parameters`."""

    def __init__(self, config: PlantFile, layout: Layout) -> None:
        self._settings = sensors = config.sensors
        self._matrix = sensor_matrix(config)
        self._noise = [(sensor.std, sensor.std_relative) for sensor in sensors]
        self._tanks = [_tank_weights(config, sensor) for sensor in sensors]
        errors = [
            layout.rows(_gain_name(s), unknowns.own_gain_name(s), unknowns.offset_name(config, s))
            for s in sensors
        ]
        self._rows = np.reshape(errors, (-1, 3))
        """For each sensor, the rows of the gain that it shares, of its own, and of its offset."""
        self._fos_gain = layout.rows("fos_gain")
        self._titrations = {i for i, sensor in enumerate(sensors) if sensor.measures in TITRATED}
        self.ph_offsets = layout.rows(*(_first_probe(config, tank.name) for tank in config.tanks))
        """For each tank, the row of its first pH channel's offset."""
        meters = sorted((s for s in sensors if s.adds_up), key=lambda s: s.output != "q_gas")
        estimated = [name for s in meters if (name := unknowns.own_gain_name(s)) in layout.index]
        self.gas_gains = layout.rows("gas_gain", *estimated[:1])
        """The rows of the factors between the model's gas and the first gas meter's."""
        self._nominal = {
            index: nominal_analysis(sensor, config.feeds, config.substrates)
            for index, sensor in enumerate(sensors)
            if sensor.measures in SUBSTRATE_ANALYSES
        }
        means = layout.rows(*map(unknowns.mean_name, sensors))
        self._means = {index: means[index] for index in unknowns.interval_meters(config)}

    def accumulate(
        self, shares: Sequence[float], flows: Array, parameters: Array, factors: Array
    ) -> None:
        """Bring the running means in `parameters` up to date with a piece's (tanks, 3) flows."""
        for (index, row), share in zip(self._means.items(), shares, strict=True):
            flow = self._tanks[index] @ flows[:, OUTPUT[self._settings[index].output or ""]]
            flow *= self._gain(index, factors)
            parameters[row] = share * parameters[row] + (1 - share) * flow

    def read(
        self,
        observations: Sequence[Observation],
        outputs: Array,
        feed_t_per_d: Array,
        parameters: Array,
        factors: Array,
    ) -> Array:
        """The cloud's prediction of each observation."""
        sensors = _as_indices(tuple([item.sensor for item in observations]))
        if self._titrations and any(item.sensor in self._titrations for item in observations):
            outputs = as_titrated(outputs, factors[self._fos_gain])
        seen = np.ascontiguousarray(outputs), np.ascontiguousarray(feed_t_per_d)
        read = _read(sensors, self._matrix, self._rows, *seen, parameters, factors)
        for position, item in enumerate(observations if self._nominal or self._means else ()):
            if item.sensor in self._nominal:
                read[position] = self._nominal[item.sensor] * self._gain(item.sensor, factors)
            elif item.since_ms is not None:
                read[position] = self._over_interval(item, outputs, parameters)
        return read

    def _gain(self, sensor: int, factors: Array) -> Array:
        shared, own, _ = self._rows[sensor]
        gain: Array = factors[shared] * factors[own]
        return gain

    def _over_interval(self, item: Observation, outputs: Array, parameters: Array) -> Array:
        sensor = self._settings[item.sensor]
        scale = sensor.scale * (item.days if sensor.is_total else 1.0)
        read: Array = scale * parameters[self._means[item.sensor]]
        if item.burnt_ch4:
            tanks = self._tanks[item.sensor]
            percent = tanks @ outputs[:, OUTPUT["ch4_percent"]] / tanks.sum()
            read -= item.burnt_ch4 * 100 / percent
        return read

    def measured(self, observations: Sequence[Observation]) -> Array:
        """Three rows: the values, and the absolute and relative parts of their noise."""
        columns = [
            (item.value, item.std, 0.0) if item.std else (item.value, *self._noise[item.sensor])
            for item in observations
        ]
        return np.array(list(zip(*columns, strict=True)) or [()] * 3, float)


@compiled(ORDERED)
def noise_of(measured: Array, predicted: Array) -> Array:
    """Its factor. Relative noise scales with the prediction: a reading would favour low values."""
    _, absolute, relative = measured
    chol = np.zeros((len(absolute), len(absolute)))
    for i in range(len(chol)):
        chol[i, i] = np.hypot(absolute[i], relative[i] * predicted[i])
    return chol


@lru_cache
def _as_indices(sensors: tuple[int, ...]) -> Indices:
    return np.array(sensors, np.int64)


@compiled(ORDERED)
def _read(
    sensors: Indices,
    matrix: Array,
    rows: Indices,
    outputs: Array,
    feed_t_per_d: Array,
    parameters: Array,
    factors: Array,
) -> Array:
    points = outputs.shape[2]
    read, stacked = np.zeros((len(sensors), points)), outputs.reshape(-1, points)
    for i, sensor in enumerate(sensors):
        for k, weight in enumerate(matrix[sensor]):
            if weight:
                seen = stacked[k] if k < len(stacked) else feed_t_per_d[k - len(stacked)]
                for p in range(points):
                    read[i, p] += weight * seen[p]
        shared, own, offset = rows[sensor]
        for p in range(points):
            read[i, p] = read[i, p] * factors[shared, p] * factors[own, p] + parameters[offset, p]
    return read
