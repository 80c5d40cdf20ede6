"""Which filter runs the plant's step, in which coordinates, and on how many processes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import call

import numpy as np

from digesta.base.arrays import Array
from digesta.base.errors import InputError
from digesta.estimator.channels.step import RESOLUTION_MS
from digesta.estimator.coordinates import LOGARITHMIC
from digesta.estimator.pieces import Piece
from digesta.estimator.process import Process
from digesta.estimator.raw import STATE_BOUNDS, RawProcess, layout_bounds, raw_noise
from digesta.filtering.bounds import Bounds
from digesta.filtering.gaussian import Gaussian
from digesta.filtering.lean import Lean
from digesta.filtering.predictions import Model, Prediction
from digesta.filtering.sigma_points import Symmetric
from digesta.filtering.unscented import Noise, predict
from digesta.filtering.variants import named_filter
from digesta.filtering.workers import Workers, checked_count
from digesta.formats.plant_file import PlantFile
from digesta.plant import N_STATES, Advance, Plant
from digesta.plant.rodas import LANES

COORDINATES = ("log", "raw")


@dataclass(frozen=True)
class Variant:
    """A choice of filter, for comparisons. The default is the one to run a plant on."""

    filter: str = "reuse"
    coordinates: str = "log"
    gamma_override: float | None = None
    workers: int = 1

    def __post_init__(self) -> None:
        named_filter(self.filter, self.gamma_override)
        checked_count(self.workers)
        if self.coordinates not in COORDINATES:
            raise InputError(f"There are no coordinates {self.coordinates!r}. Use log or raw.")


class PlantFilter:
    """A variant, applied to a plant: it carries one Gaussian through one step."""

    def __init__(self, config: PlantFile, safe: Process, variant: Variant) -> None:
        self._safe, self._raw, layout = safe, variant.coordinates == "raw", safe.layout
        self.process = RawProcess(config, layout) if self._raw else safe
        """The plant in the coordinates that the belief has after a step."""
        self.parts = named_filter(variant.filter, variant.gamma_override, self._raw, centred=True)
        if replace(variant, workers=1) == Variant() and config.step_ms <= RESOLUTION_MS:
            self.parts = self.parts._replace(rule=Lean(layout.size, layout.bent))
        self._bounds: Bounds | None = None
        if self._raw or self.parts.constrains:
            self._bounds = layout_bounds(layout, STATE_BOUNDS if self._raw else _log_bounds())
        if self.parts.measures_again:
            _check_reads_only_at_the_end(config, variant.filter)
        self._workers = Workers(_compiled_run, variant.workers)
        if variant.workers > 1:
            self.process.run = self._run_apart

    def predict(self, belief: Gaussian, pieces: Sequence[Piece], noise: Noise | None) -> Prediction:
        """With no noise this is a run's first step, whose belief is in safe coordinates."""
        if self._raw and noise is None:
            belief = predict(belief, self._to_raw, None, Symmetric(centred=True)).gaussian()
        elif self._raw and noise is not None:
            days = sum(piece.days for piece in pieces)
            noise = raw_noise(noise, self.process.layout.n_states, days)
        move, measure = partial(self.process.move, pieces=pieces), partial(self._measure, pieces)
        return self.parts.predict(belief, Model(move, measure, self._bounds), noise)

    def close(self) -> None:
        self._workers.shutdown()

    def _measure(self, pieces: Sequence[Piece], cloud: Array) -> Array:
        return self.process.move(cloud, [pieces[-1]._replace(days=0.0)])[: -len(cloud)]

    def _to_raw(self, cloud: Array) -> Array:
        states = self.process.coordinates(self._safe.states(cloud))
        return np.concatenate([states, cloud[len(states) :]])

    def _run_apart(
        self, plant: Plant, states: Array, supply: Array, kinetics: Array, days: float, rtol: float
    ) -> Advance:
        if not days:  # A run's first step stays here, and so compiles before any worker starts.
            return plant.run(states, supply, kinetics, days, rtol)
        shares = self._workers.shares(states.shape[-1], LANES)
        tasks = [
            (plant, *(part[..., share].copy() for part in (states, supply, kinetics)), days, rtol)
            for share in shares
        ]
        parts = zip(*self._workers.map(call, tasks), strict=True)
        return Advance(*(np.concatenate(part, axis=-1) for part in parts))


def _check_reads_only_at_the_end(config: PlantFile, name: str) -> None:
    causes = [f"{s.name} is read over an interval" for s in config.sensors if s.over_interval]
    if config.step_ms > RESOLUTION_MS:
        causes.append(f"a step of {config.step_minutes:g} minutes has readings at earlier hours")
    if causes:
        raise InputError(
            f"The filter {name} reads sensors only at a step's end, but {causes[0]}. "
            "Use reuse, classic, simplex or constrained."
        )


def _log_bounds() -> Bounds:
    """A logarithm needs no lower bound, so only the upper ones are left."""
    upper = np.full(N_STATES, np.inf)
    upper[LOGARITHMIC] = np.log(STATE_BOUNDS.upper[LOGARITHMIC])
    return Bounds(np.full(N_STATES, -np.inf), upper)


def _compiled_run() -> Callable[..., Advance]:
    return Plant.run
