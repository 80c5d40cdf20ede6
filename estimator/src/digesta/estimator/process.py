"""The digester as the filter sees it: a function from one cloud of coordinates to the next."""

from collections.abc import Sequence
from copy import copy

import numpy as np

from digesta.base.arrays import Array
from digesta.base.compiling import ORDERED, compiled
from digesta.base.elementary import exp_of
from digesta.estimator.channels.unknowns import GUESS_FACTOR
from digesta.estimator.coordinates import decode, encode
from digesta.estimator.layout import Layout
from digesta.estimator.pieces import Piece
from digesta.estimator.sensors import Sensors
from digesta.filtering.unscented import Noise
from digesta.formats.plant_file import PlantFile
from digesta.plant import GAS_FLOWS, N_STATES, OUTPUT, Advance, Plant
from digesta.plant.integrator import RTOL
from digesta.plant.network import for_each_tank
from digesta.plant.tank import Constants

_HEADSPACE = [Constants._fields.index(k) for k in ("RT", "vent_pressure_bar", "normal_m3_per_bar")]


@compiled(ORDERED)
def _rates(expected: Array, std: Array, errors: Array) -> Array:
    return np.maximum(expected + std.reshape(-1, 1) * errors, 0.0)


class Process:
    def __init__(self, config: PlantFile, layout: Layout) -> None:
        self.layout, self.plant = layout, config.plant()
        self.sensors = Sensors(config, layout)
        self._nitrogen = layout.index.get("feed_nitrogen_factor")
        self._strengths = layout.rows(*(f"{feed.name}_strength" for feed in config.feeds))
        self._guess = layout.index.get(GUESS_FACTOR)
        self._cation_bias = layout.index.get("strong_ion_bias")

    def step_noise(self, reopened: Sequence[str] = ()) -> Noise:
        """The layout's, in which each of these coordinates starts again from its prior."""
        noise = self.layout.step_noise
        for row in (self.layout.index[name] for name in reopened if name in self.layout.index):
            decay, columns = noise.decay.copy(), noise.columns.copy()
            decay[row], columns[row, columns[row].argmax()] = 0.0, self.layout.prior_std[row]
            noise = Noise(decay, columns)
        return noise

    def states(self, cloud: Array) -> Array:
        """(tanks, 41, points), from the cloud's first rows."""
        tanks = cloud[: self.layout.n_states].reshape(len(self.plant.tanks), N_STATES, -1)
        return for_each_tank(decode, tanks, self.plant.constants)

    def coordinates(self, states: Array, outputs: Array | None = None) -> Array:
        """The first rows of a cloud, from its states."""
        ph = (self.plant.outputs(states) if outputs is None else outputs)[:, OUTPUT["ph"]]
        return for_each_tank(encode, states, ph, self.plant.constants).reshape(-1, ph.shape[1])

    def parameters(self, cloud: Array) -> Array:
        """The rows that are not states, and a last one of no effect: see `Layout.rows`."""
        return np.concatenate([cloud[self.layout.n_states :], np.zeros((1, cloud.shape[1]))])

    def feeds(self, cloud: Array, piece: Piece) -> Array:
        expected = piece.feed_t_per_d[:, None]
        if piece.guessed_t_per_d is not None and self._guess is not None:
            expected = expected + piece.guessed_t_per_d[:, None] * np.expm1(cloud[self._guess])
        return _rates(expected, piece.feed_std_t_per_d, cloud[self.layout.feeds])

    def advance(
        self,
        states: Array,
        feed_t_per_d: Array,
        days: float,
        cloud: Array,
        factors: Array,
        rtol: float = RTOL,
        temperatures_c: Sequence[float] | None = None,
    ) -> Advance:
        """Move states under a cloud's parameters. `factors` is the exponential of those."""
        bias = None if self._cation_bias is None else cloud[self._cation_bias]
        kinetics, strength = self.layout.kinetic_factors(factors), factors.take(self._strengths, 0)
        nitrogen = None if self._nitrogen is None else np.exp(cloud[self._nitrogen])
        plant = self.plant if temperatures_c is None else self._warmed_to(temperatures_c)
        return plant.advance(states, feed_t_per_d, days, kinetics, strength, bias, rtol, nitrogen)

    def _warmed_to(self, temperatures_c: Sequence[float]) -> Plant:
        """Only the liquid follows. So pressures and gas flows keep one meaning in every belief."""
        plant, warmed = copy(self.plant), self.plant.at(temperatures_c)
        plant.kinetics, plant.constants = warmed.kinetics, warmed.constants.copy()
        plant.constants[:, _HEADSPACE] = self.plant.constants[:, _HEADSPACE]
        return plant

    def move(self, cloud: Array, pieces: Sequence[Piece]) -> Array:
        """The readings that the cloud predicts on its way, above the cloud at the end."""
        states, parameters = self.states(cloud), self.parameters(cloud)
        factors, rows = exp_of(parameters), []
        for piece in pieces:
            feed = self.feeds(cloud, piece)
            moved = self.advance(
                states, feed, piece.days, cloud, factors, RTOL, piece.temperatures_c
            )
            states, outputs = moved.states, self.plant.outputs(moved.states)
            if piece.earlier_shares:
                flows = moved.gas_m3 / piece.days if piece.days else outputs[:, : len(GAS_FLOWS)]
                self.sensors.accumulate(piece.earlier_shares, flows, parameters, factors)
            if piece.observations:
                rows.append(
                    self.sensors.read(piece.observations, outputs, feed, parameters, factors)
                )
        return np.concatenate([*rows, self.coordinates(states, outputs), parameters[:-1]])
