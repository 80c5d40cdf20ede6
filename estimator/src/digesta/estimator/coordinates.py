"""Safe coordinates, in which every point is a possible digester.

Gaussian noise on raw states breaks the chemistry: 1 % on bicarbonate moves pH by four units. So
amounts are logarithms, each base is its ratio to equilibrium, and pH follows from the charges.
"""

import numpy as np

from digesta.base.arrays import Array
from digesta.base.compiling import ORDERED, compiled, inlined
from digesta.base.elementary import exp, log
from digesta.plant.composition import ACID_KA, ACID_KG_COD_PER_KMOL
from digesta.plant.outputs import OUTPUT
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
_CLOSE = 1e-7
"""A Newton step this small leaves an error of its square."""
# A tenth of a microbar above the vent is 1 m³/d of gas, while a tank that has stopped gassing sinks
# millibars below it. On one scale, the spread of the second would read as a flood of gas.
_UNDERPRESSURE_SCALE = 1e-4

TRANSFORMS = tuple(
    _SPECIAL.get(name, f"log(x + {floor:g})")
    for name, floor in zip(STATE_NAMES, FLOOR, strict=True)
)
LOGARITHMIC = np.array([STATE[name] for name in STATE_NAMES if name not in _SPECIAL])

_CO2, _NH4, _CATION, _ANION = (STATE[name] for name in ("S_co2", "S_nh4", "S_cation", "S_anion"))
_HCO3, _NH3, _PH = STATE["S_hco3_ion"], STATE["S_nh3"], OUTPUT["ph"]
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


@compiled(ORDERED)
def encode(states: Array, outputs: Array, constants: Array) -> Array:
    """The coordinates of a cloud of states, with each tank's rows below those of the one before."""
    z = np.empty(states.shape)
    for tank in range(len(z)):
        _encode(z[tank], states[tank], outputs[tank, _PH], constants[tank])
    return z.reshape(len(z) * N_STATES, states.shape[2])


@compiled(ORDERED)
def decode(cloud: Array, constants: Array) -> Array:
    """The states, (tanks, 41, points), of a cloud's first rows. They close the charge balance."""
    x = np.empty((len(constants), N_STATES, cloud.shape[1]))
    for tank in range(len(x)):
        _decode(x[tank], cloud[tank * N_STATES : (tank + 1) * N_STATES], constants[tank])
    return x


@inlined
def _encode(z: Array, x: Array, ph: Array, constants: Array) -> None:
    points, h = range(len(ph)), np.empty(len(ph))
    for p in points:
        h[p] = exp(-np.log(10.0) * ph[p])
    for i in range(N_STATES):
        for p in points:
            z[i, p] = x[i, p] + FLOOR[i]
    for a, ka in enumerate((*_ACID_KA, constants[_KA_NH4])):
        part, total, ratio = x[_PARTS[a]], x[_TOTALS[a]], z[_PARTS[a]]
        for p in points:
            ratio[p] = (part[p] + _TINY) / (total[p] * ka / (ka + h[p]) + _TINY)
    for p in points:
        free, p_co2 = max(x[_CO2, p] - x[_HCO3, p], _TINY), x[_P_CO2, p] + _TINY
        z[_CO2, p] = free / (constants[_HENRY_CO2] * p_co2)
        z[_HCO3, p] = (x[_HCO3, p] + _TINY) * h[p] / (free * constants[_KA_CO2])
        z[_P_CH4, p] = (x[_P_CH4, p] + _TINY) / p_co2

    ratios = z[:_P_CO2].reshape(-1)
    for i in range(len(ratios)):
        ratios[i] = log(ratios[i])
    for p in points:
        z[_CATION, p], z[_ANION, p] = x[_CATION, p], x[_ANION, p]
        z[_P_CO2, p] = x[_P_TOTAL, p] - x[_P_H2, p] - x[_P_CH4, p] - x[_P_CO2, p]
        z[_P_TOTAL, p] = x[_P_TOTAL, p] - constants[_VENT]
        if z[_P_TOTAL, p] < 0:
            z[_P_TOTAL, p] = _UNDERPRESSURE_SCALE * np.log(x[_P_TOTAL, p] / constants[_VENT])


@inlined
def _decode(x: Array, z: Array, constants: Array) -> None:
    points, ratios, logs = range(z.shape[1]), x.reshape(-1), z[:_P_CO2].reshape(-1)
    for i in range(len(logs)):
        ratios[i] = exp(logs[i])
    for i in LOGARITHMIC:
        amounts, floor = x[i], FLOOR[i]
        for p in points:
            amounts[p] = 0.0 if amounts[p] < floor else amounts[p] - floor
    for p in points:
        x[_P_TOTAL, p] = constants[_VENT] + z[_P_TOTAL, p]
        if z[_P_TOTAL, p] < 0:
            x[_P_TOTAL, p] = constants[_VENT] * np.exp(z[_P_TOTAL, p] / _UNDERPRESSURE_SCALE)
        both = max(x[_P_TOTAL, p] - z[_P_CO2, p] - x[_P_H2, p], _TINY)
        x[_P_CO2, p] = both / (1 + x[_P_CH4, p])
        x[_P_CH4, p] *= x[_P_CO2, p]
        # Only the difference of the strong ions acts, so a lack of one is more of the other.
        x[_CATION, p] = max(z[_CATION, p], 0.0) + max(-z[_ANION, p], 0.0)
        x[_ANION, p] = max(z[_ANION, p], 0.0) + max(-z[_CATION, p], 0.0)
        x[_CO2, p] *= constants[_HENRY_CO2] * x[_P_CO2, p]
        x[_HCO3, p] *= x[_CO2, p] * constants[_KA_CO2]

    # So far each base lacks a factor that depends on u = 1/H, and `S_co2` lacks the bicarbonate.
    ka = (*_ACID_KA, constants[_KA_NH4])
    u = _per_proton(x, ka, constants[_K_W])
    for a in range(len(ka)):
        part, total, own_ka = x[_PARTS[a]], x[_TOTALS[a]], ka[a]
        for p in points:
            part[p] *= total[p] * own_ka * u[p] / (1 + own_ka * u[p])
    for p in points:
        x[_HCO3, p] *= u[p]
        x[_CO2, p] += x[_HCO3, p]


@inlined
def _per_proton(x: Array, ka: tuple[float, ...], k_w: float) -> Array:
    """The u that balances the charges. They are convex in u, so Newton's method is safe."""
    count = x.shape[1]
    strong, u, charge, slope = np.empty(count), np.empty(count), np.empty(count), np.empty(count)
    for p in range(count):
        strong[p] = x[_CATION, p] - x[_ANION, p] + x[_NH4, p]
        u[p] = min(max(strong[p] / x[_HCO3, p], 1e5), 1e9)  # as if bicarbonate were the only base
    for _ in range(100):
        for p in range(count):
            h, per_u = 1 / u[p], x[_HCO3, p] + k_w
            charge[p] = strong[p] + h - per_u * u[p]
            slope[p] = h * h + per_u
        for a in range(len(ka)):
            part, total, own_ka, kmol = x[_PARTS[a]], x[_TOTALS[a]], ka[a], _KMOL[a]
            for p in range(count):
                bound = 1 / (1 + own_ka * u[p])
                base_per_u = part[p] * total[p] * (kmol * own_ka) * bound
                charge[p] -= base_per_u * u[p]
                slope[p] += base_per_u * bound
        moving = 0
        for p in range(count):
            change = charge[p] / slope[p]
            moving += abs(change) > _CLOSE * u[p]
            u[p] = u[p] / 10 if change < -0.9 * u[p] else u[p] + change
        if not moving:
            return u
    return np.where(np.abs(charge / slope) > _CLOSE * u, np.nan, u)
