"""A user's own model: its states, how they move, and what its sensors read."""

from collections.abc import Callable, Collection, Sequence
from functools import lru_cache
from itertools import repeat
from math import inf
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from digesta.base.arrays import Array
from digesta.base.errors import InputError, NumericalError
from digesta.filtering.bounds import Bounds
from digesta.filtering.covariances import definite_factor, noise_columns, numbers
from digesta.filtering.gaussian import Gaussian
from digesta.filtering.unscented import Noise

_FACTORS_KEPT = 64
_FLOAT = np.dtype(float)


class StateSpec:
    """The states' names, their start and their bounds.

    The filter works on the logarithm of each state in `log`, which keeps it above zero. Values and
    bounds are always in the model's own units; a covariance is of the logarithm, so 0.01 is 10 %.
    """

    def __init__(
        self,
        names: Sequence[str],
        mean: ArrayLike,
        covariance: ArrayLike,
        *,
        log: Collection[str] = (),
        lower: ArrayLike = -inf,
        upper: ArrayLike = inf,
    ) -> None:
        self.names = _distinct(names, "states")
        if unknown := [name for name in log if name not in self.names]:
            raise InputError(f"log names {unknown[0]!r}. List some of {', '.join(self.names)}.")
        self._log = np.flatnonzero(np.isin(self.names, [*log]))
        self._limits = Bounds(self._per_state(lower, "lower"), self._per_state(upper, "upper"))
        self.start = self.belief(mean, covariance)
        limits = np.column_stack(self._limits)
        with np.errstate(divide="ignore"):
            limits[self._log] = np.log(np.maximum(limits[self._log], 0))
        self.bounds = Bounds(*limits.T.copy()) if np.isfinite(limits).any() else None

    def belief(self, mean: ArrayLike, covariance: ArrayLike | None) -> Gaussian:
        """In the filter's coordinates. With no covariance it has that of the start."""
        values = self._per_state(mean, "The mean")
        for name, value, low, high in zip(self.names, values, *self._limits, strict=True):
            if not (np.isfinite(value) and low <= value <= high):
                raise InputError(f"{name} starts at {value}. Give a number from {low} to {high}.")
        for index in self._log[values[self._log] <= 0]:
            raise InputError(
                f"{self.names[index]} starts at {values[index]}, but its scale is logarithmic. "
                "Give a number above 0."
            )
        coordinates = self.encode(values[:, None])[:, 0]
        if covariance is None:
            return Gaussian(coordinates, self.start.chol)
        return Gaussian(coordinates, definite_factor(covariance, self.names, "The covariance P"))

    def decode(self, cloud: Array) -> Array:
        """The states of a cloud of the filter's coordinates."""
        if len(self._log):
            cloud = cloud.copy()
            cloud[self._log] = np.exp(cloud[self._log])
        return cloud

    def encode(self, states: Array) -> Array:
        if len(self._log):
            for index in self._log[(states[self._log] <= 0).any(axis=1)]:
                raise NumericalError(
                    f"The process model took {self.names[index]} to {states[index].min():g}, but "
                    "its scale is logarithmic. Shorten dt, or give it a lower bound above 0."
                )
            states = states.copy()
            states[self._log] = np.log(states[self._log])
        return states

    def clip(self, states: Array) -> Array:
        return self._limits.clip(states) if self.bounds else states

    def _per_state(self, values: ArrayLike, what: str) -> Array:
        given = numbers(values, what)
        if given.shape not in ((), (len(self.names),)):
            raise InputError(f"{what} has shape {given.shape}. Give {len(self.names)} values.")
        return np.full(len(self.names), given)


class ProcessModel:
    """`step(x, dt, *inputs)` returns the state after dt.

    `noise` is the covariance that one unit of time adds, or a function from dt to a step's
    covariance Q. If `vectorised`, x is a whole cloud with one point in each column.
    """

    def __init__(
        self,
        step: Callable[..., ArrayLike],
        noise: ArrayLike | Callable[[float], ArrayLike],
        *,
        vectorised: bool = False,
    ) -> None:
        self.step, self.vectorised = step, vectorised
        self._noise = noise if callable(noise) else numbers(noise, "The process noise Q")
        self.noise_over = lru_cache(_FACTORS_KEPT)(self._noise_over)

    def _noise_over(self, dt: float, names: tuple[str, ...]) -> Noise:
        covariance = self._noise(dt) if callable(self._noise) else self._noise * dt
        return Noise(np.ones(len(names)), noise_columns(covariance, names, "The process noise Q"))


class ObservationModel:
    """`measure(x)` returns one value for each channel, and `noise` is their covariance R."""

    def __init__(
        self,
        measure: Callable[[Array], ArrayLike],
        channels: Sequence[str],
        noise: ArrayLike,
        *,
        vectorised: bool = False,
    ) -> None:
        self.measure, self.vectorised = measure, vectorised
        self.channels = _distinct(channels, "channels")
        self._chol = definite_factor(noise, self.channels, "The sensor noise R")
        self.noise_of = lru_cache(_FACTORS_KEPT)(self._noise_of)

    def _noise_of(self, active: tuple[int, ...]) -> Array:
        rows = self._chol[list(active)]
        return np.asarray(np.linalg.cholesky(rows @ rows.T), float)


class Components(NamedTuple):
    """The three together, as checked functions of a cloud in the filter's coordinates."""

    process: ProcessModel
    obs: ObservationModel
    spec: StateSpec

    def move(self, cloud: Array, dt: float, inputs: Sequence[Any]) -> Array:
        """The readings above the moved cloud."""
        process, _, spec = self
        step = _Call("process model", process.step, process.vectorised, spec.names)
        states = spec.clip(step.on(spec.decode(cloud), dt, *inputs))
        return np.ascontiguousarray(np.concatenate([self._read(states), spec.encode(states)]))

    def measure(self, cloud: Array) -> Array:
        return self._read(self.spec.decode(cloud))

    def _read(self, states: Array) -> Array:
        obs = self.obs
        return _Call("observation model", obs.measure, obs.vectorised, obs.channels).on(states)


class _Call(NamedTuple):
    what: str
    function: Callable[..., Any]
    vectorised: bool
    results: tuple[str, ...]

    def on(self, cloud: Array, *arguments: Any) -> Array:
        """Copies go in and come out, so the function may change its x or reuse its result."""
        function, rows, points = self.function, len(self.results), cloud.shape[1]
        if self.vectorised:
            values = self._checked(function(cloud.copy(), *arguments), (rows, points))
        else:
            by_point, shape = np.empty((points, rows)), (rows,)
            results = map(function, cloud.T.copy(), *map(repeat, arguments))
            for point, result in enumerate(results):
                fits = type(result) is np.ndarray and result.shape == shape
                fits = fits and result.dtype is _FLOAT
                by_point[point] = result if fits else self._checked(result, shape)
            values = by_point.T
        if np.count_nonzero(finite := np.isfinite(values)) < values.size:
            row, point = np.argwhere(~finite)[0]
            raise NumericalError(
                f"The {self.what} returned {values[row, point]} for {self.results[row]} at x = "
                f"{cloud[:, point]}. If no such x can be, give bounds or a logarithmic scale."
            )
        return values

    def _checked(self, result: Any, shape: tuple[int, ...]) -> Array:
        if result is None:
            raise InputError(f"The {self.what} returned None. Return the values.")
        values = numbers(result, f"What the {self.what} returned")
        if values.shape != shape and (1, *values.shape) != shape:
            raise InputError(
                f"The {self.what} returned shape {values.shape}, where {shape} is expected for "
                f"{', '.join(self.results)}."
            )
        return values.reshape(shape)


def _distinct(names: Sequence[str], what: str) -> tuple[str, ...]:
    if isinstance(names, str) or not 0 < len(set(names)) == len(names):
        raise InputError(f"The {what} are {names!r}. Give a list of different names.")
    return tuple(names)
