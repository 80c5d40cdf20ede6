"""Filters that keep their belief between calls: a thin layer over the pure step."""

from collections.abc import Callable, Mapping, Sequence
from math import inf, isfinite
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from digesta.base.arrays import Array, Mask
from digesta.base.errors import InputError
from digesta.filtering.covariances import numbers
from digesta.filtering.gaussian import Gaussian, row_norms
from digesta.filtering.models import Components, ObservationModel, ProcessModel, StateSpec
from digesta.filtering.predictions import Model, Prediction, standing
from digesta.filtering.sigma_points import Symmetric
from digesta.filtering.variants import Filter, named_filter
from digesta.filtering.workers import Workers

Builder = Callable[[], tuple[ProcessModel, ObservationModel, StateSpec]]

_VECTORISED_BLOCK = 16


class Report(NamedTuple):
    """An update's readings beside their prediction. Missing channels are left out."""

    channels: tuple[str, ...]
    values: Array
    predicted: Array
    std: Array
    """Of each value less its prediction."""
    gated: Mask
    nis: float


class UnscentedKalmanFilter:
    """The square-root UKF. A call that raises leaves the belief as it was.

    `variant` is a name in `FILTERS`, or a `Filter` of your own parts.
    """

    def __init__(
        self,
        process: ProcessModel,
        obs: ObservationModel,
        spec: StateSpec,
        *,
        variant: str | Filter = "reuse",
        gamma_override: float | None = None,
        huber_sigma: float = inf,
    ) -> None:
        if not huber_sigma > 0:
            raise InputError(f"huber_sigma is {huber_sigma}. Give a number above 0.")
        if isinstance(variant, str):
            variant = named_filter(variant, gamma_override, bounded=spec.bounds is not None)
        elif gamma_override is not None:
            raise InputError("With a Filter of your own, give gamma_override to its rule.")
        self.components, self.filter = Components(process, obs, spec), variant
        self._huber_sigma = huber_sigma
        self._now: Gaussian | Prediction = spec.start

    @property
    def belief(self) -> Gaussian:
        """In the filter's coordinates, where a logarithmic state is its logarithm."""
        return self._now.belief() if isinstance(self._now, Prediction) else self._now

    @property
    def x(self) -> Array:
        """The estimate, in the model's units."""
        return self.components.spec.decode(self.belief.mean[:, None])[:, 0].copy()

    @property
    def std(self) -> Array:
        """Its σ, in the model's units."""
        rule = Symmetric()
        return row_norms(rule.read(self.components.spec.decode(rule.draw(self.belief))).columns)

    @property
    def P(self) -> Array:
        return self.belief.covariance

    @property
    def S(self) -> Array:
        return self.belief.chol.copy()

    def reset(self, x: ArrayLike | None = None, P: ArrayLike | None = None) -> None:
        """Start again. What is left out is as it was at the start."""
        spec = self.components.spec
        self._now = spec.start if x is None and P is None else spec.belief(self._or_start(x), P)

    def predict(self, dt: float, *inputs: Any) -> None:
        """Move on by dt. The inputs are passed to the process model."""
        if not 0 <= dt < inf:
            raise InputError(f"dt is {dt}. Give a finite time that is not negative.")
        process, _, spec = self.components
        noise = process.noise_over(float(dt), spec.names)
        self._now = self.filter.predict(self.belief, self._model(dt, inputs), noise)

    def update(self, y: ArrayLike | Mapping[str, float]) -> Report:
        """Take in a value for each channel, with NaN for a missing one, or some by name."""
        obs, values = self.components.obs, self._readings(y)
        active = tuple([index for index, value in enumerate(values.tolist()) if isfinite(value)])
        prediction, channels = self._now, obs.channels
        if not active:
            return Report((), values[:0], values[:0], values[:0], values[:0] > 0, 0.0)
        if not isinstance(prediction, Prediction):
            prediction = standing(prediction, self._model(0.0, ()), self.filter.rule)
        if len(active) < len(channels):
            prediction, values = prediction.of_channels(np.array(active)), values[list(active)]
            channels = tuple(channels[index] for index in active)
        noise_chol = obs.noise_of(active)
        self._now, seen = self.filter.update(prediction, values, noise_chol, self._huber_sigma)
        return Report(channels, values, seen.predicted, seen.std, seen.gated, seen.nis)

    def shutdown(self) -> None:
        """Release any workers. Leaving a `with` block does the same."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()

    def _model(self, dt: float, inputs: Sequence[Any]) -> Model:
        measure, bounds = self.components.measure, self.components.spec.bounds
        return Model(lambda cloud: self._move(cloud, dt, inputs), measure, bounds)

    def _move(self, cloud: Array, dt: float, inputs: Sequence[Any]) -> Array:
        return self.components.move(cloud, dt, inputs)

    def _or_start(self, x: ArrayLike | None) -> ArrayLike:
        spec = self.components.spec
        return spec.clip(spec.decode(spec.start.mean[:, None]))[:, 0] if x is None else x

    def _readings(self, y: Any) -> Array:
        channels = self.components.obs.channels
        if hasattr(y, "keys"):  # a mapping, or a row of a data frame
            if unknown := [name for name in y.keys() if name not in channels]:  # noqa: SIM118
                raise InputError(f"There is no channel {unknown[0]!r}. Use {', '.join(channels)}.")
            y = [y.get(name, np.nan) for name in channels]
        values = numbers(y, "The list of readings")
        values = values if values.ndim else values[None]
        if values.shape != (len(channels),):
            raise InputError(
                f"The readings have shape {values.shape}. Give one for each of "
                f"{', '.join(channels)}, with NaN for a missing one."
            )
        return values


class ConstrainedUKF(UnscentedKalmanFilter):
    """Corrects each point within the spec's bounds: with a linear fit of h, or with h itself."""

    def __init__(
        self,
        process: ProcessModel,
        obs: ObservationModel,
        spec: StateSpec,
        *,
        nlp: bool = False,
        **options: Any,
    ) -> None:
        variant = "constrained-nlp" if nlp else "constrained"
        super().__init__(process, obs, spec, variant=variant, **options)


class ParallelUKF(UnscentedKalmanFilter):
    """Spreads each cloud over processes, with the same bits for any number of them.

    Each worker calls `components_builder` once. It must return this same (process, obs, spec).
    """

    def __init__(
        self,
        process: ProcessModel,
        obs: ObservationModel,
        spec: StateSpec,
        *,
        n_workers: int,
        components_builder: Builder,
        **options: Any,
    ) -> None:
        super().__init__(process, obs, spec, **options)
        self._workers = Workers(components_builder, n_workers)
        # A vectorised model's last bits may depend on a point's neighbours, so those are fixed.
        self._block = _VECTORISED_BLOCK if process.vectorised else 1

    def shutdown(self) -> None:
        self._workers.shutdown()

    def _move(self, cloud: Array, dt: float, inputs: Sequence[Any]) -> Array:
        if self._workers.count == 1:
            return _move_blocks(self.components, cloud, self._block, dt, inputs)
        shares = self._workers.shares(cloud.shape[1], self._block)
        tasks = [(cloud[:, share], self._block, dt, inputs) for share in shares]
        return np.hstack(self._workers.map(_move_blocks, tasks))


def _move_blocks(built: Any, cloud: Array, block: int, dt: float, inputs: Sequence[Any]) -> Array:
    if not (isinstance(built, tuple | list) and len(built) == 3):
        raise InputError(f"The builder returned {built!r}. Return (process, obs, spec).")
    blocks = (cloud[:, start : start + block].copy() for start in range(0, cloud.shape[1], block))
    return np.hstack([Components(*built).move(points, dt, inputs) for points in blocks])
