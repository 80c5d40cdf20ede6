"""What a plant's sensors would read on each point of a cloud."""

from collections.abc import Sequence

import numpy as np

from digesta.base.arrays import Array
from digesta.estimator.intake import Observation
from digesta.estimator.layout import Layout
from digesta.formats.plant_file import PlantFile
from digesta.plant import GAS_FLOWS, OUTPUT, OUTPUT_NAMES

_GAINS = dict.fromkeys(GAS_FLOWS, "gas_gain") | dict.fromkeys(
    ("fos_titrated", "fos_tac_titrated"), "fos_gain"
)
_OFFSETS = {"ph": "ph_offset"}


def sensor_matrix(config: PlantFile) -> Array:
    """Turns all tanks' outputs, with the feed rates below them, into what ideal sensors read."""
    tanks = [tank.name for tank in config.tanks]
    feeds = [feed.name for feed in config.feeds]
    n_outputs = len(tanks) * len(OUTPUT_NAMES)
    matrix = np.zeros((len(config.sensors), n_outputs + len(feeds)))
    for row, sensor in zip(matrix, config.sensors, strict=True):
        if sensor.feed is not None:
            row[n_outputs + feeds.index(sensor.feed)] = sensor.scale
            continue
        seen = sensor.tanks or tanks[:1]
        for tank in seen:
            column = tanks.index(tank) * len(OUTPUT_NAMES) + OUTPUT[sensor.measures]
            row[column] = sensor.scale / (1 if sensor.adds_up else len(seen))
    return matrix


class Sensors:
    def __init__(self, config: PlantFile, layout: Layout) -> None:
        self._settings = config.sensors
        self._matrix = sensor_matrix(config)
        self._gains = layout.rows(*(_GAINS.get(s.measures, "") for s in config.sensors))
        self._offsets = layout.rows(*(_OFFSETS.get(s.measures, "") for s in config.sensors))

    def read(
        self,
        observations: Sequence[Observation],
        outputs: Array,
        feed_t_per_d: Array,
        parameters: Array,
        factors: Array,
    ) -> Array:
        """The cloud's prediction of each observation. `factors` is exp(`parameters`)."""
        chosen = np.array([observation.sensor for observation in observations])
        values = np.concatenate([outputs.reshape(-1, outputs.shape[-1]), feed_t_per_d])
        ideal: Array = self._matrix[chosen] @ values
        return ideal * factors[self._gains[chosen]] + parameters[self._offsets[chosen]]

    def noise_std(self, observations: Sequence[Observation], predicted: Array) -> Array:
        """Relative noise scales with the prediction: the reading would favour low values."""
        stds = []
        for observation, value in zip(observations, predicted.tolist(), strict=False):
            sensor = self._settings[observation.sensor]
            stds.append(
                observation.std or (sensor.std**2 + (sensor.std_relative * value) ** 2) ** 0.5
            )
        return np.array(stds)
