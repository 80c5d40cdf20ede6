"""Safe coordinates, in which every point is a possible digester.

Gaussian noise on raw states breaks the chemistry: 1 % on bicarbonate moves pH by four units. So
amounts are logarithms, each base is its ratio to equilibrium, and pH follows from the charges.
"""

import numpy as np

from digesta.base.arrays import Array
from digesta.base.compiling import ORDERED, compiled, inlined
from digesta.base.elementary import exp_of, log_of
from digesta.plant.composition import ACID_KA, ACID_KG_COD_PER_KMOL
from digesta.plant.states import ACIDS, N_STATES, POOLS, STATE, STATE_NAMES
from digesta.plant.tank import Constants

_SPECIAL = {
    "S_co2": "log(dissolved CO2 / saturation)",
    **dict.fromkeys(("S_cation", "S_anion"), "identity"),
    **dict.fromkeys(STATE_NAMES[STATE["S_va_ion"] : STATE["p_gas_h2"]], "log(part / equilibrium)"),
    "p_gas_ch4": "log(p_gas_ch4 / p_gas_co2)",
    "p_gas_co2": "pTOTAL - sum of partial pressures",
    "pTOTAL": "pTOTAL - vent pressure; below that, 0.0001 log(pTOTAL / vent pressure)",
}
# Added before the logarithm: more for what can be absent, else what the integrator resolves.
_FLOORS = dict.fromkeys(("S_I", *POOLS), 1e-3) | {"S_h2": 1e-12, "p_gas_h2": 1e-11}
FLOOR = np.array([_FLOORS.get(name, 1e-7) for name in STATE_NAMES])
_TINY = 1e-15
# A tenth of a microbar above the vent is 1 m³/d of gas, while a tank that has stopped gassing sinks
# millibars below it. On one scale, the spread of the second would read as a flood of gas.
_UNDERPRESSURE_SCALE = 1e-4

TRANSFORMS = tuple(
    _SPECIAL.get(name, f"log(x + {floor:g})")
    for name, floor in zip(STATE_NAMES, FLOOR, strict=True)
)
LOGARITHMIC = np.array([STATE[name] for name in STATE_NAMES if name not in _SPECIAL])

_CO2, _NH4, _CATION, _ANION = (STATE[name] for name in ("S_co2", "S_nh4", "S_cation", "S_anion"))
_HCO3, _NH3 = STATE["S_hco3_ion"], STATE["S_nh3"]
_P_H2, _P_CH4, _P_CO2, _P_TOTAL = range(STATE["p_gas_h2"], N_STATES)
_K_W, _KA_CO2, _KA_NH4, _HENRY_CO2, _VENT = (
    Constants._fields.index(name)
    for name in ("K_w", "Ka_co2", "Ka_nh4", "henry_co2", "vent_pressure_bar")
)
# The five pairs whose total is a coordinate: the acids, and ammonium.
_PARTS = (*(STATE[f"S_{acid}_ion"] for acid in ACIDS), _NH3)
_TOTALS = (*(STATE[f"S_{acid}"] for acid in ACIDS), _NH4)
_KMOL = (*(1 / ACID_KG_COD_PER_KMOL[acid] for acid in ACIDS), 1.0)
_ACID_KA = tuple(ACID_KA[acid] for acid in ACIDS)


def encode(states: Array, ph: Array, constants: Array) -> Array:
    """The coordinates of one tank's cloud of states, whose pH is `ph`."""
    return _with_linear_rows(log_of(_ratios(states, ph, constants)), states, constants)


def decode(coordinates: Array, constants: Array) -> Array:
    """The states of one tank's cloud of coordinates. They close the charge balance."""
    return _from_ratios(exp_of(coordinates), coordinates, constants)


@compiled(ORDERED)
def _ratios(x: Array, ph: Array, constants: Array) -> Array:
    """What the logarithms are taken of."""
    ratios, points, h = np.empty(x.shape), range(x.shape[1]), np.exp(-np.log(10.0) * ph)
    for i in range(N_STATES):
        for p in points:
            ratios[i, p] = x[i, p] + FLOOR[i]
    for a, ka in enumerate((*_ACID_KA, constants[_KA_NH4])):
        part, total, ratio = x[_PARTS[a]], x[_TOTALS[a]], ratios[_PARTS[a]]
        for p in points:
            ratio[p] = (part[p] + _TINY) / (total[p] * ka / (ka + h[p]) + _TINY)
    for p in points:
        free, p_co2 = max(x[_CO2, p] - x[_HCO3, p], _TINY), x[_P_CO2, p] + _TINY
        ratios[_CO2, p] = free / (constants[_HENRY_CO2] * p_co2)
        ratios[_HCO3, p] = (x[_HCO3, p] + _TINY) * h[p] / (free * constants[_KA_CO2])
        ratios[_P_CH4, p] = (x[_P_CH4, p] + _TINY) / p_co2
    return ratios


@compiled(ORDERED)
def _with_linear_rows(z: Array, x: Array, constants: Array) -> Array:
    for p in range(x.shape[1]):
        z[_CATION, p], z[_ANION, p] = x[_CATION, p], x[_ANION, p]
        z[_P_CO2, p] = x[_P_TOTAL, p] - x[_P_H2, p] - x[_P_CH4, p] - x[_P_CO2, p]
        z[_P_TOTAL, p] = x[_P_TOTAL, p] - constants[_VENT]
        if z[_P_TOTAL, p] < 0:
            z[_P_TOTAL, p] = _UNDERPRESSURE_SCALE * np.log(x[_P_TOTAL, p] / constants[_VENT])
    return z


@inlined
def _per_proton(x: Array, p: int, ka: tuple[float, ...], per_u: float, u: float) -> float:
    """The u = 1/H that balances the charges. They are convex in u, so Newton's method is safe."""
    strong = x[_CATION, p] - x[_ANION, p] + x[_NH4, p]
    for _ in range(100):
        charge, slope = strong + 1 / u - per_u * u, 1 / (u * u) + per_u
        for a in range(len(ka)):
            bound = 1 / (1 + ka[a] * u)
            base_per_u = x[_PARTS[a], p] * x[_TOTALS[a], p] * _KMOL[a] * ka[a] * bound
            charge, slope = charge - base_per_u * u, slope + base_per_u * bound
        previous, u = u, max(u + charge / slope, u / 10)
        if abs(u - previous) < 1e-8 * u:
            return u
    return np.nan


@compiled(ORDERED)
def _from_ratios(x: Array, z: Array, constants: Array) -> Array:
    """Turn x, which holds exp(z), into states."""
    ka = (*_ACID_KA, constants[_KA_NH4])
    for i in LOGARITHMIC:
        amounts = x[i]
        for p in range(len(amounts)):
            amounts[p] = 0.0 if amounts[p] < FLOOR[i] else amounts[p] - FLOOR[i]
    first_guess = 2e7
    for p in range(z.shape[1]):
        x[_P_TOTAL, p] = constants[_VENT] + z[_P_TOTAL, p]
        if z[_P_TOTAL, p] < 0:
            x[_P_TOTAL, p] = constants[_VENT] * np.exp(z[_P_TOTAL, p] / _UNDERPRESSURE_SCALE)
        both = max(x[_P_TOTAL, p] - z[_P_CO2, p] - x[_P_H2, p], _TINY)
        x[_P_CO2, p] = both / (1 + x[_P_CH4, p])
        x[_P_CH4, p] *= x[_P_CO2, p]
        # Only the difference of the strong ions acts, so a lack of one is more of the other.
        x[_CATION, p] = max(z[_CATION, p], 0.0) + max(-z[_ANION, p], 0.0)
        x[_ANION, p] = max(z[_ANION, p], 0.0) + max(-z[_CATION, p], 0.0)

        free = x[_CO2, p] * constants[_HENRY_CO2] * x[_P_CO2, p]
        bicarbonate_per_u = x[_HCO3, p] * free * constants[_KA_CO2]
        u = _per_proton(x, p, ka, bicarbonate_per_u + constants[_K_W], first_guess)
        if p == 0:
            first_guess = u
        for a in range(len(ka)):
            x[_PARTS[a], p] *= x[_TOTALS[a], p] * ka[a] * u / (1 + ka[a] * u)
        x[_HCO3, p] = bicarbonate_per_u * u
        x[_CO2, p] = free + x[_HCO3, p]
    return x
