"""The quantities that the neural estimators work in: each tank's states, then its outputs.

Each is compressed on its own, so a band needs no correlations. pH, the acids' sum and the gas flow
are among them, and `reconciled` makes the states agree with those three.
"""

from typing import NamedTuple

import numpy as np

from digesta.base.arrays import Array, Indices
from digesta.plant import KINETIC_NAMES, N_STATES, OUTPUT_NAMES, STATE_NAMES, Plant
from digesta.plant.equations import VENT_PER_D, acid_base_pairs, charge_imbalance
from digesta.plant.outputs import outputs
from digesta.plant.states import ACIDS, POOLS
from digesta.plant.tank import Constants

NAMES = (*STATE_NAMES, *OUTPUT_NAMES)
QUANTITY = {name: index for index, name in enumerate(NAMES)}
KINETIC_FACTORS = tuple(f"{name}_factor" for name in KINETIC_NAMES)
"""Their names among the filter's coordinates."""

# Above its knee a quantity is compressed like a logarithm. Below, it is linear and can pass zero.
_KNEES = {
    **dict.fromkeys(("S_I", *POOLS), 1e-2),
    **dict.fromkeys(("S_cation", "S_anion", "S_hco3_ion"), 1e-2),
    **{"S_h2": 1e-10, "p_gas_h2": 1e-8, "S_nh3": 1e-4},
    **dict.fromkeys(("q_gas", "q_ch4", "q_co2"), 10.0),
    **{"tac": 1.0, "fos_titrated": 0.1, "fos_tac_titrated": 0.01},
}
_KNEE = np.array([_KNEES.get(name, 1e-5) for name in NAMES])[:, None]
_PRESSURES = ("p_gas_h2", "p_gas_ch4", "p_gas_co2")


class Band(NamedTuple):
    """Both are (tanks, quantities, rows), in physical units."""

    mean: Array
    std: Array


class Course(NamedTuple):
    """What a neural estimator says at each tick."""

    band: Band
    log_kinetics: Array
    """(26, rows): the logarithms of the factors on the kinetic constants."""
    log_kinetics_std: Array

    def at(self, rows: Indices) -> "Course":
        mean, std, *kinetics = (values[..., rows] for values in (*self.band, *self[1:]))
        return Course(Band(mean, std), *kinetics)


def quantities(plant: Plant, states: Array) -> Array:
    return np.concatenate([states, plant.outputs(states)], axis=1)


def compress(values: Array) -> Array:
    """Quantities stand in the last axis but one."""
    compressed: Array = np.arcsinh(values / _KNEE)
    return compressed


def restore(compressed: Array) -> Array:
    values: Array = np.sinh(compressed) * _KNEE
    return values


def slope(values: Array) -> Array:
    """How far a quantity moves for one unit of its compressed value."""
    slopes: Array = np.hypot(values, _KNEE)
    return slopes


def expand(plant: Plant, mean: Array, std: Array) -> Band:
    """The band of a possible digester, from compressed means and σ."""
    tanks = zip(restore(mean), plant.constants, strict=True)
    states = np.array([reconciled(values, Constants(*constants)) for values, constants in tanks])
    values = quantities(plant, states)
    return Band(values, std * slope(values))


def reconciled(values: Array, c: Constants) -> Array:
    """One tank's states, with the pH, acids and gas flow that stand below them in `values`."""
    x = dict(zip(NAMES, np.maximum(values, 1e-15), strict=True))
    h = 10 ** -x["ph"]
    acid_factor = x["vfa"] / outputs(x, c)["vfa"]
    for part, total, ka, _ in acid_base_pairs(c)[: len(ACIDS)]:
        x[total] = x[total] * acid_factor
        x[part] = x[total] * ka / (ka + h)
    x["S_nh3"] = np.minimum(x["S_nh3"], x["S_nh4"])

    x["pTOTAL"] = c.vent_pressure_bar + x["q_gas"] / (c.normal_m3_per_bar * VENT_PER_D)
    pressure_factor = x["pTOTAL"] / sum(x[name] for name in _PRESSURES)
    x |= {name: x[name] * pressure_factor for name in _PRESSURES}

    # Bicarbonate is the largest charge, so it hides the misfit best. A soured tank has too little.
    excess = charge_imbalance(x, h, c)
    taken = np.clip(excess, -0.2 * x["S_hco3_ion"], 0.2 * x["S_hco3_ion"])
    free_co2 = np.maximum(x["S_co2"] - x["S_hco3_ion"], 0.5 * c.henry_co2 * x["p_gas_co2"])
    x["S_hco3_ion"] = x["S_hco3_ion"] + taken
    x["S_co2"] = x["S_hco3_ion"] + free_co2
    x["S_anion"] = x["S_anion"] + np.maximum(excess - taken, 0.0)
    x["S_cation"] = x["S_cation"] + np.maximum(taken - excess, 0.0)
    return np.array([x[name] for name in NAMES[:N_STATES]])
