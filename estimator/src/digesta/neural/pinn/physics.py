"""The plant's own equations on JAX arrays, in coordinates that make pH easy.

They are the filter's safe coordinates, but with log H in the place of `S_cation`. The charge
balance then gives the cations by a subtraction, where it would give pH by a steep root.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from digesta.base.arrays import Array
from digesta.estimator.coordinates import _FLOOR, LOGARITHMIC
from digesta.plant import KINETIC_NAMES, N_STATES, OUTPUT_NAMES, STATE, STATE_NAMES, Plant
from digesta.plant.equations import (
    Inflow,
    Maths,
    acid_base_pairs,
    charge_imbalance,
    derivative,
    named,
)
from digesta.plant.outputs import outputs
from digesta.plant.states import N_LIQUID
from digesta.plant.tank import Constants

JAX = Maths(lambda value: jnp.maximum(value, 0.0), jnp.sqrt, jnp.log10)
LOG_H = STATE["S_cation"]


class Local(NamedTuple):
    """At each tick, with all tanks in a row."""

    states: Array
    outputs: Array
    change_per_d: Array


def decode(coordinates: Any, c: Constants) -> tuple[dict[str, Any], Any]:
    """One tank's states by name, and its H."""
    z = named(coordinates)
    h = jnp.exp(coordinates[LOG_H])
    x = {STATE_NAMES[i]: jnp.exp(coordinates[i]) - _FLOOR[i] for i in LOGARITHMIC}
    x["pTOTAL"] = c.vent_pressure_bar + z["pTOTAL"]
    methane_per_co2 = jnp.exp(z["p_gas_ch4"])
    x["p_gas_co2"] = (x["pTOTAL"] - z["p_gas_co2"] - x["p_gas_h2"]) / (1 + methane_per_co2)
    x["p_gas_ch4"] = methane_per_co2 * x["p_gas_co2"]
    free_co2 = jnp.exp(z["S_co2"]) * c.henry_co2 * x["p_gas_co2"]
    x["S_hco3_ion"] = jnp.exp(z["S_hco3_ion"]) * free_co2 * c.Ka_co2 / h
    x["S_co2"] = free_co2 + x["S_hco3_ion"]
    for part, total, ka, _ in acid_base_pairs(c):
        x.setdefault(part, jnp.exp(z[part]) * x[total] * ka / (ka + h))
    x["S_anion"] = z["S_anion"]
    x["S_cation"] = -charge_imbalance(x | {"S_cation": 0.0}, h, c)
    return x, h


def _local(plant: Plant, coordinates: Any, log_factors: Any, kinetics: Any, supply: Any) -> Local:
    states, seen, changes, outflows = [], [], [], list[Any]()
    for index, own in enumerate(coordinates.reshape(-1, N_STATES)):
        c = Constants(*plant.constants[index])
        x, h = decode(own, c)
        k = dict(zip(KINETIC_NAMES, kinetics[index] * jnp.exp(log_factors), strict=True))
        inflow = plant._inflow_per_m3(index, supply, outflows)
        change = derivative(x, h, k, Inflow(inflow[0], named(inflow[1:])), c, JAX)
        flow_m3_per_d = change["outflow_tanks"] * plant.tanks[index].liquid_volume_m3
        liquid = [x[name] for name in STATE_NAMES[:N_LIQUID]]
        outflows.append(flow_m3_per_d * jnp.array([1.0, *liquid]))
        measurable = outputs(x, c, JAX) | {"ph": -own[LOG_H] / np.log(10)}
        states += [x[name] for name in STATE_NAMES]
        seen += [measurable[name] for name in OUTPUT_NAMES]
        changes += [change[name] for name in STATE_NAMES]
    return Local(*map(jnp.array, (states, seen, changes)))  # type: ignore[arg-type]


@lru_cache(maxsize=4)
def physics(plant: Plant) -> Callable[[Array, Array, Array, Array], tuple[Local, Local]]:
    """(coordinates, log factors on the kinetics, kinetics, supply) → values, and their slopes.

    Coordinates and supply have a row for each tick. The slopes' last axis holds the coordinates,
    and then the factors.
    """

    def at_tick(both: Any, kinetics: Any, supply: Any) -> tuple[Local, Local]:
        split = len(plant.tanks) * N_STATES
        values = _local(plant, both[:split], both[split:], kinetics, supply)
        return values, values

    compiled = jax.jit(jax.vmap(jax.jacfwd(at_tick, has_aux=True), (0, None, 0)))

    def evaluate(
        coordinates: Array, log_factors: Array, kinetics: Array, supply: Array
    ) -> tuple[Local, Local]:
        both = np.hstack([coordinates, np.tile(log_factors, (len(coordinates), 1))])
        with jax.enable_x64():
            slopes, values = jax.tree.map(np.asarray, compiled(both, kinetics, supply))
        return values, slopes

    return evaluate
