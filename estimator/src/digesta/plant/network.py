"""A plant: tanks in series and in parallel, and the substrates that feed them."""

from collections.abc import Callable, Sequence
from math import ceil
from typing import NamedTuple

import numpy as np

from digesta.base.arrays import Array, Mask
from digesta.base.errors import InputError
from digesta.plant.equations import Inflow, named
from digesta.plant.integrator import RTOL, Solution, integrate, kernels
from digesta.plant.kinetics import KINETIC_NAMES
from digesta.plant.rodas import N_INPUTS
from digesta.plant.start import inoculum
from digesta.plant.states import N_LIQUID, N_STATES, STATE
from digesta.plant.substrates import Substrate
from digesta.plant.tank import Tank

_N_KINETICS = len(KINETIC_NAMES)
_NITROGEN_ROWS = [1 + STATE[name] for name in ("S_nh4", "S_nh3", "X_PS_pr", "X_PF_pr", "X_S_pr")]
_HANDOVER_DAYS = 1.0
"""A following tank receives the mean outflow of at most this long."""


class Advance(NamedTuple):
    states: Array
    """(tanks, 41, points); NaN for a point that failed."""
    gas_m3: Array
    """(tanks, 3, points): the gas, CH₄ and CO₂ that each tank gave off on the way."""
    failed: Mask


class Plant:
    """Simulates clouds of plants. Every array has one point in each entry of its last axis."""

    def __init__(
        self,
        tanks: Sequence[Tank],
        substrates: Sequence[Substrate],
        temperatures_c: Sequence[float] | None = None,
    ) -> None:
        """There is one substrate for each feed, and a tank comes after those that it follows."""
        self.tanks, self.substrates = tuple(tanks), tuple(substrates)
        self.temperatures_c = tuple(temperatures_c or (tank.temperature_c for tank in tanks))
        heated = list(zip(tanks, self.temperatures_c, strict=True))
        self.constants = np.array([tank.constants_at(celsius) for tank, celsius in heated])
        self.kinetics = np.array([tank.kinetics_at(celsius) for tank, celsius in heated])
        self.integrate: Callable[[Array, Array, Array, float, float], Solution] = integrate
        self._per_t = np.column_stack([np.r_[1.0, s.influent] for s in substrates])
        self._per_t *= [1000 / substrate.density_kg_m3 for substrate in substrates]

        index = {tank.name: position for position, tank in enumerate(tanks)}
        followed = [name for tank in tanks for name in tank.follows]
        # Tanks that follow the same one share its outflow equally.
        self._sources = [
            [(index[name], 1 / followed.count(name)) for name in tank.follows] for tank in tanks
        ]
        self._in_series = any(self._sources)

    def at(self, temperatures_c: Sequence[float]) -> "Plant":
        """The same plant with its tanks at other temperatures."""
        if tuple(temperatures_c) == self.temperatures_c:
            return self
        return Plant(self.tanks, self.substrates, temperatures_c)

    def supply(self, feed_t_per_d: Array, strength: Array | None = None) -> Array:
        """The flow in m³/d, followed by what it brings per day of each liquid state."""
        supply = self._per_t.dot(feed_t_per_d if strength is None else feed_t_per_d * strength)
        supply[0] = self._per_t[0].dot(feed_t_per_d)  # a stronger feed takes no more room
        return np.asarray(supply)

    def start_state(self, feed_t_per_d: Array) -> Array:
        supply = self.supply(feed_t_per_d)
        if not (supply[0] > 0).all():
            raise InputError("The standard start state needs a feed above zero.")
        states, outflows = [], []  # type: list[Array], list[Array]
        for index, tank in enumerate(self.tanks):
            inflow = self.inflow_per_m3(index, supply, outflows)
            states.append(inoculum(tank, Inflow(inflow[0], named(inflow[1:]))))
            outflows.append(_stream(inflow[0] * tank.liquid_volume_m3, states[-1]))
        return np.array(states)

    def advance(
        self,
        states: Array,
        feed_t_per_d: Array,
        days: float,
        kinetic_factors: Array | None = None,
        strength: Array | None = None,
        cation_bias_kmol_m3: Array | None = None,
        rtol: float = RTOL,
        nitrogen: Array | None = None,
    ) -> Advance:
        """Run for `days` at a constant feed.

        `kinetic_factors` is (26, points), or (tanks, 26, points). `strength` is a factor on all
        that each feed brings, and the cation bias is added to the blended influent. `nitrogen` is a
        factor on its protein and ammonium.
        """
        supply = self.supply(feed_t_per_d, strength)
        if nitrogen is not None:
            supply[_NITROGEN_ROWS] *= nitrogen
        if cation_bias_kmol_m3 is not None:
            supply[1 + STATE["S_cation"]] += supply[0] * np.maximum(cation_bias_kmol_m3, 0)
            supply[1 + STATE["S_anion"]] += supply[0] * np.maximum(-cation_bias_kmol_m3, 0)
        tanks, _, points = self._checked(states).shape
        inputs, kinetics = np.empty((N_INPUTS, points)), self.kinetics[:, :, None]
        if kinetic_factors is not None:
            kinetics = kinetics * kinetic_factors

        gas_m3, failed = np.zeros((tanks, 3, points)), np.zeros(points, np.bool_)
        legs = ceil(days / _HANDOVER_DAYS) if self._in_series else int(days > 0)
        for _ in range(legs):
            starts, states = states, np.empty(states.shape)
            outflows: list[Array] = []
            for index, tank in enumerate(self.tanks):
                inputs[:_N_KINETICS] = kinetics[index]
                inputs[_N_KINETICS:] = self.inflow_per_m3(index, supply, outflows)
                ends, lost, _ = self.integrate(
                    starts[index], inputs, self.constants[index], days / legs, rtol
                )
                states[index] = ends[:N_STATES]
                gas_m3[index] += ends[N_STATES:-1]
                failed |= lost
                if self._in_series:
                    flow_m3_per_d = ends[-1] * tank.liquid_volume_m3 * legs / days
                    outflows.append(_stream(flow_m3_per_d, (starts[index] + states[index]) / 2))
        return Advance(states, gas_m3, failed)

    def outputs(self, states: Array) -> Array:
        """(tanks, outputs, points), in the order of `OUTPUT_NAMES`."""
        return for_each_tank(kernels().outputs, self._checked(states), self.constants)

    def _checked(self, states: Array) -> Array:
        """Compiled code reads without looking at bounds."""
        if states.shape[:-1] != (wanted := (len(self.tanks), N_STATES)):
            raise InputError(f"The states have shape {states.shape}. Give {wanted} + (points,).")
        return states

    def inflow_per_m3(self, index: int, supply: Array, outflows: list[Array]) -> Array:
        tank = self.tanks[index]
        inflow = supply * (tank.feed_share / tank.liquid_volume_m3)
        for source, share in self._sources[index]:
            inflow += outflows[source] * (share / tank.liquid_volume_m3)
        return inflow


def for_each_tank(function: Callable[..., Array], first: Array, *others: Array) -> Array:
    """The results of a compiled function on each tank's part of its arguments, stacked."""
    first = np.ascontiguousarray(first)
    if len(first) == 1:
        return function(first[0], *[other[0] for other in others])[None]
    return np.array([function(*parts) for parts in zip(first, *others, strict=True)])


def _stream(flow_m3_per_d: Array, states: Array) -> Array:
    """An outflow, in the rows of `Plant.supply`."""
    return np.vstack([flow_m3_per_d, flow_m3_per_d * states[:N_LIQUID]])


def prepare() -> None:
    """Compile or load the model now, so that workers started later find it ready."""
    water = Substrate(1000.0, np.zeros(N_LIQUID))
    plant, feed = Plant([Tank("tank", 1.0, 1.0, 35.0)], [water]), np.ones((1, 1))
    plant.outputs(plant.advance(plant.start_state(feed), feed, 1e-6).states)
