"""The plant's own equations and their slopes, in coordinates that make pH easy.

They are the filter's safe coordinates, but with log H in the place of `S_cation`. The charge
balance then gives the cations by a subtraction, where it would give pH by a steep root.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from digesta.base.arrays import Array
from digesta.estimator.coordinates import FLOOR, LOGARITHMIC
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

_COMPLEX = Maths(lambda value: np.where(value.real > 0, value, 0.0), np.sqrt, np.log10)
_STEP = 1e-40
LOG_H = STATE["S_cation"]


class Local(NamedTuple):
    """At each tick, with all tanks in a row."""

    states: Array
    outputs: Array
    change_per_d: Array


def decode(coordinates: Any, c: Constants) -> tuple[dict[str, Any], Any]:
    """One tank's states by name, and its H."""
    z = named(coordinates)
    h = np.exp(coordinates[LOG_H])
    x = {STATE_NAMES[i]: np.exp(coordinates[i]) - FLOOR[i] for i in LOGARITHMIC}
    x["pTOTAL"] = c.vent_pressure_bar + z["pTOTAL"]
    methane_per_co2 = np.exp(z["p_gas_ch4"])
    x["p_gas_co2"] = (x["pTOTAL"] - z["p_gas_co2"] - x["p_gas_h2"]) / (1 + methane_per_co2)
    x["p_gas_ch4"] = methane_per_co2 * x["p_gas_co2"]
    free_co2 = np.exp(z["S_co2"]) * c.henry_co2 * x["p_gas_co2"]
    x["S_hco3_ion"] = np.exp(z["S_hco3_ion"]) * free_co2 * c.Ka_co2 / h
    x["S_co2"] = free_co2 + x["S_hco3_ion"]
    for part, total, ka, _ in acid_base_pairs(c):
        x.setdefault(part, np.exp(z[part]) * x[total] * ka / (ka + h))
    x["S_anion"] = z["S_anion"]
    x["S_cation"] = -charge_imbalance(x | {"S_cation": 0.0}, h, c)
    return x, h


def physics(
    plant: Plant, coordinates: Array, log_factors: Array, kinetics: Array, supply: Array
) -> tuple[Local, Local]:
    """Values and slopes, from a row of coordinates and of `Plant.supply` for each tick.

    The slopes' last axis holds the coordinates, and then the factors on the kinetics. They are
    exact to rounding: an imaginary step comes out as the step times the slope (Squire and
    Trapp 1998). That takes milliseconds, where JAX compiles these equations for half a minute.
    """
    both = np.hstack([coordinates, np.tile(log_factors, (len(coordinates), 1))]).T
    nudged = both[..., None] + 1j * _STEP * np.eye(len(both))[:, None]
    own, factors = nudged[: coordinates.shape[1]], np.exp(nudged[coordinates.shape[1] :])
    tanks = zip(np.split(own, len(kinetics)), kinetics[..., None, None] * factors, strict=True)
    found = _local(plant, tanks, supply.T[..., None] + np.zeros_like(own[0]))
    values = Local(*(part[..., 0].real.T for part in found))
    return values, Local(*(part.imag.swapaxes(0, 1) / _STEP for part in found))


def _local(plant: Plant, tanks: Iterable[tuple[Any, Any]], supply: Any) -> list[Any]:
    """The fields of `Local`, from each tank's coordinates and kinetic constants."""
    states, seen, changes, outflows = [], [], [], list[Any]()
    for index, (own, kinetics) in enumerate(tanks):
        c = Constants(*plant.constants[index])
        x, h = decode(own, c)
        k = dict(zip(KINETIC_NAMES, kinetics, strict=True))
        inflow = plant.inflow_per_m3(index, supply, outflows)
        change = derivative(x, h, k, Inflow(inflow[0], named(inflow[1:])), c, _COMPLEX)
        flow_m3_per_d = change["outflow_tanks"] * plant.tanks[index].liquid_volume_m3
        liquid = [flow_m3_per_d * x[name] for name in STATE_NAMES[:N_LIQUID]]
        outflows.append(np.array([flow_m3_per_d, *liquid]))
        measurable = outputs(x, c, _COMPLEX) | {"ph": -own[LOG_H] / np.log(10)}
        states += [x[name] for name in STATE_NAMES]
        seen += [measurable[name] for name in OUTPUT_NAMES]
        changes += [change[name] for name in STATE_NAMES]
    return [np.array(part) for part in (states, seen, changes)]


def safe_slopes(slopes: Local) -> Array:
    """Of the filter's coordinates by these, at each tick. They differ in the cations alone."""
    ticks, size, _ = slopes.states.shape
    safe = np.tile(np.eye(size), (ticks, 1, 1))
    safe[:, LOG_H::N_STATES] = slopes.states[:, LOG_H::N_STATES, :size]
    return safe
