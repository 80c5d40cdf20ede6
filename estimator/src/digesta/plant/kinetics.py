"""The 26 kinetic constants, and the 24 processes that they drive."""

import numpy as np

from digesta.base.arrays import Array
from digesta.plant.composition import (
    CARBON_KMOL_PER_KG_COD,
    CELL_SHARES,
    NITROGEN_KMOL_PER_KG_COD,
    VOLUME_M3_PER_KG_COD,
)
from digesta.plant.states import CLASSES, GROUPS

REFERENCE_TEMPERATURE_C = 35.0

_K_M = (30.0, 50.0, 6.0, 20.0, 13.0, 8.0, 35.0)
_K_S = (0.5, 0.3, 0.4, 0.2, 0.1, 0.15, 7e-6)
_K_DEC = (0.02, 0.02, 0.02, 0.02, 0.02, 0.04, 0.02)
_THETA = (0.069, 0.069, 0.055, 0.055, 0.055, 0.055, 0.069)
_YIELD = dict(zip(GROUPS, (0.10, 0.08, 0.06, 0.06, 0.04, 0.05, 0.06), strict=True))

# Each constant's value at the reference temperature, and the growth of its logarithm per kelvin.
_CONSTANTS = {
    "k_dis_PS": (0.04, 0.024),
    "k_dis_PF": (0.4, 0.024),
    **{f"k_hyd_{kind}": (4.0, 0.024) for kind in CLASSES},
    **{f"k_m_{group}": (_K_M[i], _THETA[i]) for i, group in enumerate(GROUPS)},
    **{f"K_S_{group}": (_K_S[i], 0.0) for i, group in enumerate(GROUPS)},
    **{f"k_dec_{group}": (_K_DEC[i], _THETA[i]) for i, group in enumerate(GROUPS)},
}
KINETIC_NAMES = tuple(_CONSTANTS)
KINETIC = {name: index for index, name in enumerate(KINETIC_NAMES)}
_VALUES, _PER_KELVIN = np.array(list(_CONSTANTS.values())).T


def default_kinetics(temperature_c: float) -> Array:
    factors: Array = np.exp(_PER_KELVIN * (temperature_c - REFERENCE_TEMPERATURE_C))
    values: Array = _VALUES * factors
    return values


# What is taken up: by which group, and what becomes of the part that does not grow into cells.
UPTAKES = {
    "S_su": ("su", {"S_bu": 0.13, "S_pro": 0.27, "S_ac": 0.41, "S_h2": 0.19}),
    "S_aa": ("aa", {"S_va": 0.23, "S_bu": 0.26, "S_pro": 0.05, "S_ac": 0.40, "S_h2": 0.06}),
    "S_fa": ("fa", {"S_ac": 0.7, "S_h2": 0.3}),
    "S_va": ("c4", {"S_pro": 0.54, "S_ac": 0.31, "S_h2": 0.15}),
    "S_bu": ("c4", {"S_ac": 0.8, "S_h2": 0.2}),
    "S_pro": ("pro", {"S_ac": 0.57, "S_h2": 0.43}),
    "S_ac": ("ac", {"S_ch4": 1.0}),
    "S_h2": ("h2", {"S_ch4": 1.0}),
}
_HYDROLYSATES = {"ch": {"S_su": 1.0}, "pr": {"S_aa": 1.0}, "li": {"S_fa": 0.95, "S_su": 0.05}}
_REMAINS = {"X_I": 0.2} | {f"X_S_{kind}": 0.8 * share for kind, share in CELL_SHARES.items()}

# What breaks down at a rate in proportion to itself: by which constant, and into what.
BREAKDOWNS = {
    **{
        f"X_{pool}_{kind}": (f"k_dis_{pool}", {f"X_S_{kind}": 1.0})
        for pool in ("PS", "PF")
        for kind in CLASSES
    },
    **{f"X_S_{kind}": (f"k_hyd_{kind}", _HYDROLYSATES[kind]) for kind in CLASSES},
    **{f"X_{group}": (f"k_dec_{group}", _REMAINS) for group in GROUPS},
}


def _balanced(source: str, products: dict[str, float]) -> dict[str, float]:
    """A process's coefficients, with those that conserve carbon, nitrogen and volume."""
    cod = {source: -1.0} | products

    def gain(content: dict[str, float]) -> float:
        return sum(share * content.get(state, 0.0) for state, share in cod.items())

    balances = {
        "S_co2": -gain(CARBON_KMOL_PER_KG_COD),
        "S_nh4": -gain(NITROGEN_KMOL_PER_KG_COD),
        "swelling": gain(VOLUME_M3_PER_KG_COD),
    }
    return cod | {name: value for name, value in balances.items() if abs(value) > 1e-15}


def _growth(group: str, products: dict[str, float]) -> dict[str, float]:
    rest = {state: (1 - _YIELD[group]) * share for state, share in products.items()}
    return {f"X_{group}": _YIELD[group]} | rest


STOICHIOMETRY = {
    **{source: _balanced(source, products) for source, (_, products) in BREAKDOWNS.items()},
    **{source: _balanced(source, _growth(*uptake)) for source, uptake in UPTAKES.items()},
}
"""For each process, named by the state that it consumes: what 1 kg COD of it changes."""
