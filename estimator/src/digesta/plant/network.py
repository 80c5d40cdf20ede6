"""A plant: tanks in series and in parallel, and the substrates that feed them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from digesta.base.arrays import Array, Mask
from digesta.base.compiling import ORDERED, compiled
from digesta.base.errors import InputError
from digesta.plant.equations import Inflow, named
from digesta.plant.kernels import kernels
from digesta.plant.rodas import LANES
from digesta.plant.start import inoculum
from digesta.plant.states import N_LIQUID, N_STATES, STATE
from digesta.plant.substrates import Substrate
from digesta.plant.tank import Tank

RTOL = 1e-4
_NITROGEN_ROWS = [1 + STATE[name] for name in ("S_nh4", "S_nh3", "X_PS_pr", "X_PF_pr", "X_S_pr")]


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
        self._per_t = np.column_stack([np.r_[1.0, s.influent] for s in substrates])
        self._per_t *= [1000 / substrate.density_kg_m3 for substrate in substrates]

        self._volumes_m3 = np.array([tank.liquid_volume_m3 for tank in tanks], float)
        self._shares_per_m3 = _shares(tanks) / self._volumes_m3[:, None]

    def at(self, temperatures_c: Sequence[float]) -> "Plant":
        """The same plant with its tanks at other temperatures."""
        if tuple(temperatures_c) == self.temperatures_c:
            return self
        return Plant(self.tanks, self.substrates, temperatures_c)

    def supply(
        self,
        feed_t_per_d: Array,
        strength: Array | None = None,
        cation_bias_kmol_m3: Array | None = None,
        nitrogen: Array | None = None,
    ) -> Array:
        """The flow in m³/d, followed by what it brings per day of each liquid state.

        `strength` is a factor on all that each feed brings, and the cation bias is added to the
        blended influent. `nitrogen` is a factor on its protein and ammonium.
        """
        if len(feed_t_per_d) != len(self.substrates):
            raise InputError(
                f"There are rates for {len(feed_t_per_d)} feeds. Give {len(self.substrates)} rows."
            )
        feed_t_per_d = np.ascontiguousarray(feed_t_per_d, float)
        strong = feed_t_per_d if strength is None else feed_t_per_d * strength
        if strong.shape != feed_t_per_d.shape:
            feed_t_per_d = np.broadcast_to(feed_t_per_d, strong.shape).copy()
        supply = _brought(self._per_t, feed_t_per_d, strong)
        if nitrogen is not None:
            supply[_NITROGEN_ROWS] *= nitrogen
        if cation_bias_kmol_m3 is not None:
            supply[1 + STATE["S_cation"]] += supply[0] * np.maximum(cation_bias_kmol_m3, 0)
            supply[1 + STATE["S_anion"]] += supply[0] * np.maximum(-cation_bias_kmol_m3, 0)
        return supply

    def start_state(self, feed_t_per_d: Array) -> Array:
        supply = self.supply(feed_t_per_d)
        if not (supply[0] > 0).all():
            raise InputError("The standard start state needs a feed above zero.")
        states, outflows = [], []  # type: list[Array], list[Array]
        for index, tank in enumerate(self.tanks):
            inflow = self.inflow_per_m3(index, supply, outflows)
            states.append(inoculum(tank, Inflow(inflow[0], named(inflow[1:]))))
            flow_m3_per_d = inflow[0] * tank.liquid_volume_m3
            outflows.append(np.vstack([flow_m3_per_d, flow_m3_per_d * states[-1][:N_LIQUID]]))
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
        """Run for `days` at a constant feed, with `kinetic_factors` on each tank's constants."""
        supply = self.supply(feed_t_per_d, strength, cation_bias_kmol_m3, nitrogen)
        for_each_point = np.ones(states.shape[-1])
        kinetics = self.kinetics[:, :, None] * for_each_point
        if kinetic_factors is not None:
            kinetics *= kinetic_factors
        return self.run(states, supply * for_each_point, kinetics, days, rtol)

    def run(
        self, states: Array, supply: Array, kinetics: Array, days: float, rtol: float = RTOL
    ) -> Advance:
        """The same from a supply and from (tanks, 26, points) of kinetic constants.

        Points share their step size in blocks of `LANES`, so a cloud that is split at block borders
        gives the same bits as the whole.
        """
        advance = kernels().advance
        cloud = self._checked(states), supply, np.ascontiguousarray(kinetics)
        plant = self.constants, self._shares_per_m3, self._volumes_m3, float(days), rtol
        ends, gas_m3, failed, any_failed = advance(*cloud, *plant)
        if any_failed:
            # One point fails its whole block, so try each in a block of its own.
            alone = np.flatnonzero(failed).repeat(LANES)
            again = advance(*(part.take(alone, axis=-1) for part in cloud), *plant)
            ends[..., alone], gas_m3[..., alone], failed[alone], _ = again
        return Advance(ends, gas_m3, failed)

    def outputs(self, states: Array) -> Array:
        """(tanks, outputs, points), in the order of `OUTPUT_NAMES`."""
        outputs: Array = kernels().outputs(self._checked(states), self.constants)
        return outputs

    def _checked(self, states: Array) -> Array:
        """Compiled code reads without looking at bounds."""
        if states.shape[:-1] != (wanted := (len(self.tanks), N_STATES)):
            raise InputError(f"The states have shape {states.shape}. Give {wanted} + (points,).")
        return np.ascontiguousarray(states, float)

    def inflow_per_m3(self, index: int, supply: Array, outflows: list[Array]) -> Array:
        streams = zip(self._shares_per_m3[index], (supply, *outflows), strict=False)
        return np.asarray(sum(share * stream for share, stream in streams))


def _shares(tanks: Sequence[Tank]) -> Array:
    """For each tank, how much it gets of the supply, and then of each tank's outflow."""
    followed = [name for tank in tanks for name in tank.follows]
    # Tanks that follow the same one share its outflow equally.
    parts = [1 / max(followed.count(tank.name), 1) for tank in tanks]
    links = [[source.name in tank.follows for source in tanks] for tank in tanks]
    return np.column_stack([[tank.feed_share for tank in tanks], np.multiply(links, parts)])


@compiled(ORDERED)
def _brought(per_t: Array, feed_t_per_d: Array, strong_t_per_d: Array) -> Array:
    supply = np.zeros((len(per_t), feed_t_per_d.shape[1]))
    for i in range(len(per_t)):
        rates = strong_t_per_d if i else feed_t_per_d  # a stronger feed takes no more room
        for k in range(len(rates)):
            amount = per_t[i, k]
            for p in range(supply.shape[1] if amount else 0):
                supply[i, p] += amount * rates[k, p]
    return supply
