"""A plant as a process model, an observation model and a state spec, for predict/update loops."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from pydantic import ValidationError

from digesta.base.arrays import Array
from digesta.base.errors import InputError
from digesta.estimator.estimator import Estimator
from digesta.estimator.readings import Batch
from digesta.estimator.sensors import sensor_matrix
from digesta.filtering.gaussian import Gaussian
from digesta.filtering.models import Components, ObservationModel, ProcessModel, StateSpec
from digesta.filtering.ukf import UnscentedKalmanFilter
from digesta.formats.channels import Feed, Sensor
from digesta.formats.plant_file import PlantFile
from digesta.plant import N_STATES

DEFAULT_SENSORS = ("q_gas", "q_ch4", "ph", "substrate_dose")
# PyADM1ODE_estimate's sensors: the channel's name, what it measures, and its σ.
_SENSORS = {
    "q_gas": ("Q_gas", "q_gas", 10.0),
    "q_ch4": ("Q_ch4", "q_ch4", 5.0),
    "q_co2": ("Q_co2", "q_co2", 5.0),
    "q_gas_total": ("Q_gas", "q_gas", 10.0),
    "q_ch4_total": ("Q_ch4", "q_ch4", 5.0),
    "ph": ("pH", "ph", 0.02),
    "vfa": ("VFA", "vfa", 0.2),
    "ts": ("TS", "ts", 0.2),
}


class InputSpec(NamedTuple):
    """A feed whose rate is a state, and takes a random walk."""

    name: str
    substrate_index: int
    """Which of the plant file's feeds gives its substrate, counted from 0."""
    initial_flow: float
    """In t/d."""


def build_ukf(
    plant: PlantFile,
    digester_id: str | None = None,
    substrates: Sequence[InputSpec] | None = None,
    sensors: Sequence[str] = DEFAULT_SENSORS,
    **options: Any,
) -> UnscentedKalmanFilter:
    """A filter for the plant, with the options of `UnscentedKalmanFilter`. Time is in days."""
    components = build_filter_components(plant, digester_id, substrates, sensors)
    return UnscentedKalmanFilter(*components, **options)


def build_filter_components(
    plant: PlantFile,
    digester_id: str | None = None,
    substrates: Sequence[InputSpec] | None = None,
    sensors: Sequence[str] = DEFAULT_SENSORS,
) -> Components:
    """(process, obs, spec), with the sensors on the named tank or on the first.

    The state is each tank's 41, the factors on the kinetics, and the feed rates.
    """
    try:
        feeds = _feeds(plant, substrates)
        channels = _sensors(plant, digester_id or plant.tanks[0].name, feeds, sensors)
    except ValidationError as error:
        mistake = error.errors()[0]
        raise InputError(f"An InputSpec has {mistake['input']!r}: {mistake['msg']}.") from None
    changes = {
        "feeds": feeds,
        "sensors": channels,
        "filter": plant.filter.model_copy(update={"model_errors": False}),
        "history": plant.history.model_copy(update={"feed_t_per_d": None}),
    }
    spec = _PlantSpec(Estimator(config := plant.model_copy(update=changes)))
    measure = partial(spec.read, sensor_matrix(config))
    names, variances = [s.name for s in config.sensors], [s.std**2 for s in config.sensors]
    return Components(
        ProcessModel(spec.advance, spec.step_variances, vectorised=True),
        ObservationModel(measure, names, variances, vectorised=True),
        spec,
    )


def _feeds(plant: PlantFile, inputs: Sequence[InputSpec] | None) -> tuple[Feed, ...]:
    own = [InputSpec(f.name, index, f.nominal_t_per_d) for index, f in enumerate(plant.feeds)]
    feeds = []
    for name, index, flow in own if inputs is None else inputs:
        if index not in range(len(own)):
            raise InputError(f"{name}: substrate_index is {index}. Give 0 to {len(own) - 1}.")
        if not 0 <= flow < np.inf:
            raise InputError(f"{name}: initial_flow is {flow}. Give 0 t/d or more.")
        substrate = plant.feeds[index].substrate
        feeds.append(
            Feed(name=name, substrate=substrate, nominal_t_per_d=flow, model="random_walk")
        )
    if not any(feed.nominal_t_per_d for feed in feeds):
        raise InputError("No substrate has an initial_flow above 0. Give the usual rates.")
    return tuple(feeds)


def _sensors(
    plant: PlantFile, digester: str, feeds: Sequence[Feed], kinds: Sequence[str]
) -> tuple[Sensor, ...]:
    tanks, sensors = tuple(tank.name for tank in plant.tanks), []
    if digester not in tanks:
        raise InputError(f"digester_id is {digester!r}. Use one of {', '.join(tanks)}.")
    for kind in kinds:
        if kind == "substrate_dose":
            for feed in feeds:
                std = max(0.05 * feed.nominal_t_per_d, 0.001)
                sensors.append(
                    Sensor(name=f"Q_{feed.name}", measures="feed", feed=feed.name, std=std)
                )
        elif kind in _SENSORS:
            name, measures, std = _SENSORS[kind]
            seen = tanks if kind.endswith("_total") else (digester,)
            sensors.append(Sensor(name=name, measures=measures, tanks=seen, std=std))
        else:
            raise InputError(
                f"There is no sensor {kind!r}. Use {', '.join(_SENSORS)}, substrate_dose."
            )
    return tuple(sensors)


class _PlantSpec(StateSpec):
    """The safe coordinates, with each feed in t/d. It starts from the simulated prior."""

    def __init__(self, estimator: Estimator) -> None:
        self._process, self._layout = estimator.process, estimator.layout
        layout, feeds = self._layout, estimator.config.feeds
        self._scale, nominal = np.ones(layout.size), np.zeros(layout.size)
        self._scale[layout.feeds] = [feed.walk for feed in feeds]
        nominal[layout.feeds] = [feed.nominal_t_per_d for feed in feeds]
        mean, chol = estimator.step(None, Batch(0))[0].moments()

        factors = layout.names[layout.n_states : layout.feeds.start]
        super().__init__(layout.names, 1.0, np.ones(layout.size), log=factors, lower=0.0)
        self.start = Gaussian(nominal + self._scale * mean, self._scale[:, None] * chol)
        self.bounds = None  # the coordinates do their job

    def decode(self, cloud: Array) -> Array:
        x, layout = super().decode(cloud.copy()), self._layout
        x[: layout.n_states] = self._process.states(cloud).reshape(layout.n_states, -1)
        return x

    def encode(self, states: Array) -> Array:
        cloud = super().encode(states.copy())
        cloud[: self._layout.n_states] = self._process.coordinates(self._tanks(states))
        return cloud

    def step_variances(self, days: float) -> Array:
        variances: Array = (self._layout.noise(days).columns ** 2).sum(axis=1) * self._scale**2
        return variances

    def advance(self, x: Array, days: float) -> Array:
        layout, plant = self._layout, self._process.plant
        factors = np.vstack([x[layout.n_states :], np.ones(x.shape[1])])
        supply = plant.supply(np.maximum(x[layout.feeds], 0.0))
        moved = plant.run(self._tanks(x), supply, layout.kinetics(plant.kinetics, factors), days)
        return np.vstack([*moved.states, x[layout.n_states :]])

    def read(self, sensors: Array, x: Array) -> Array:
        outputs = self._process.plant.outputs(self._tanks(x))
        return sensors @ np.vstack([*outputs, x[self._layout.feeds]])

    def _tanks(self, x: Array) -> Array:
        return np.ascontiguousarray(x[: self._layout.n_states]).reshape(-1, N_STATES, x.shape[1])
