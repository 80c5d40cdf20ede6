"""The standard inoculum, from which a simulation with no state of its own warms up."""

import numpy as np

from digesta.base.arrays import Array
from digesta.plant.equations import Inflow, acid_base_pairs, charge_imbalance
from digesta.plant.kinetics import KINETIC_NAMES
from digesta.plant.states import BIOMASS, CLASSES, STATE_NAMES
from digesta.plant.tank import Tank

_DISSOLVED = (0.01, 0.001, 0.05, 0.01, 0.01, 0.02, 0.1, 1e-7, 0.05, 0.18)
_BIOMASS = (0.5, 0.5, 0.3, 0.4, 0.3, 1.2, 0.3)
_PROTONS = 1e-7


def inoculum(tank: Tank, inflow: Inflow) -> Array:
    """The start state of a tank with this inflow, which must be above zero."""
    c = tank.constants_at(tank.temperature_c)
    k = dict(zip(KINETIC_NAMES, tank.kinetics_at(tank.temperature_c), strict=True))
    dilution, load = inflow
    x = {name: value / dilution for name, value in load.items()}
    x |= zip(STATE_NAMES, _DISSOLVED, strict=False)
    x |= zip(BIOMASS, _BIOMASS, strict=True)
    x["S_nh4"] = 1.5 * x["S_nh4"]

    for kind in CLASSES:
        released = 0.0
        for pool in ("PS", "PF"):
            name, rate = f"X_{pool}_{kind}", k[f"k_dis_{pool}"]
            x[name] = load[name] / (dilution + rate)
            released = released + rate * x[name]
        x[f"X_S_{kind}"] = released / (dilution + k[f"k_hyd_{kind}"])

    for part, total, ka, _ in acid_base_pairs(c):
        x[part] = x[total] * ka / (ka + _PROTONS)
    excess = charge_imbalance(x | {"S_cation": 0.0}, _PROTONS, c)
    x["S_cation"] = np.maximum(-excess, 0.0)
    x["S_anion"] = x["S_anion"] + np.maximum(excess, 0.0)

    vent = c.vent_pressure_bar
    x |= {"p_gas_h2": 1e-5, "p_gas_ch4": 0.55 * vent, "p_gas_co2": 0.45 * vent - 1e-5}
    x["pTOTAL"] = vent
    return np.array(np.broadcast_arrays(*(x[name] for name in STATE_NAMES)))
