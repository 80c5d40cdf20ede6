"""The digester as the filter sees it: a function from one cloud of coordinates to the next."""

from collections.abc import Callable, Sequence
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
from digesta.formats.plant_file import PlantFile
from digesta.plant import GAS_FLOWS, RTOL, Advance, Plant
from digesta.plant.tank import Constants

_HEADSPACE = [Constants._fields.index(k) for k in ("RT", "vent_pressure_bar", "normal_m3_per_bar")]


@compiled(ORDERED)
def _rates(
    expected: Array, std: Array, guessed: Array | None, guess_row: int, cloud: Array
) -> Array:
    """The feeds' errors are the cloud's last rows."""
    rates, errors = np.empty((len(std), cloud.shape[1])), cloud[len(cloud) - len(std) :]
    for k in range(len(rates)):
        for p in range(rates.shape[1]):
            rate = expected[k] + std[k] * errors[k, p]
            if guessed is not None:
                rate += guessed[k] * np.expm1(cloud[guess_row, p])
            rates[k, p] = 0.0 if rate < 0 else rate
    return rates


@compiled(ORDERED)
def _parameters(cloud: Array, n_states: int) -> tuple[Array, Array]:
    parameters = np.zeros((len(cloud) - n_states + 1, cloud.shape[1]))
    for i in range(len(parameters) - 1):
        for p in range(cloud.shape[1]):
            parameters[i, p] = cloud[n_states + i, p]
    return parameters, exp_of(parameters)


class Process:
    def __init__(self, config: PlantFile, layout: Layout) -> None:
        self.layout, self.plant = layout, config.plant()
        self.sensors = Sensors(config, layout)
        self.run: Callable[..., Advance] = Plant.run
        self._nitrogen = layout.index.get("feed_nitrogen_factor")
        strengths = [f"{feed.name}_strength" for feed in config.feeds]
        self._strengths = layout.rows(*strengths) if layout.index.keys() & strengths else None
        self._guess = layout.index.get(GUESS_FACTOR, 0)
        self._cation_bias = layout.index.get("strong_ion_bias")

    def states(self, cloud: Array) -> Array:
        """(tanks, 41, points), from the cloud's first rows."""
        return decode(np.ascontiguousarray(cloud), self.plant.constants)

    def coordinates(self, states: Array, outputs: Array | None = None) -> Array:
        """The first rows of a cloud, from its states."""
        outputs = self.plant.outputs(states) if outputs is None else outputs
        return encode(np.ascontiguousarray(states), outputs, self.plant.constants)

    def parameters(self, cloud: Array) -> tuple[Array, Array]:
        """The rows that are not states, and a last one of no effect: see `Layout.rows`.

        Second come the `factors`, which are their exponential.
        """
        return _parameters(np.ascontiguousarray(cloud), self.layout.n_states)

    def feeds(self, cloud: Array, piece: Piece) -> Array:
        guessed = piece.guessed_t_per_d if self._guess else None
        given = piece.feed_t_per_d, piece.feed_std_t_per_d, guessed, self._guess
        return _rates(*given, np.ascontiguousarray(cloud))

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
        """Move states under a cloud's parameters."""
        bias = None if self._cation_bias is None else cloud[self._cation_bias]
        strength = None if self._strengths is None else factors.take(self._strengths, axis=0)
        nitrogen = None if self._nitrogen is None else np.exp(cloud[self._nitrogen])
        plant = self.plant if temperatures_c is None else self._warmed_to(temperatures_c)
        supply = plant.supply(feed_t_per_d, strength, bias, nitrogen)
        kinetics = self.layout.kinetics(plant.kinetics, np.ascontiguousarray(factors))
        return self.run(plant, states, supply, kinetics, days, rtol)

    def _warmed_to(self, temperatures_c: Sequence[float]) -> Plant:
        """Only the liquid follows. So pressures and gas flows keep one meaning in every belief."""
        plant, warmed = copy(self.plant), self.plant.at(temperatures_c)
        plant.kinetics, plant.constants = warmed.kinetics, warmed.constants.copy()
        plant.constants[:, _HEADSPACE] = self.plant.constants[:, _HEADSPACE]
        return plant

    def move(self, cloud: Array, pieces: Sequence[Piece]) -> Array:
        """The readings that the cloud predicts on its way, above the cloud at the end."""
        states, (parameters, factors), rows = self.states(cloud), self.parameters(cloud), []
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
