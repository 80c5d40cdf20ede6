"""What sensors and laboratories measure, as plain arithmetic on the states."""

from typing import Any

from digesta.plant.composition import ACID_KG_COD_PER_KMOL
from digesta.plant.equations import (
    NUMPY,
    Maths,
    Named,
    acid_base_pairs,
    gas_flows_m3_per_d,
    protons,
)
from digesta.plant.states import BIOMASS, POOLS
from digesta.plant.tank import Constants

OUTPUT_UNITS = {
    "q_gas": "m3/d",
    "q_ch4": "m3/d",
    "q_co2": "m3/d",
    "ph": "",
    "ts": "%",
    "vfa": "g/L",
    "tac": "g/L",
    "fos_tac": "",
    "fos_titrated": "g/L",
    "fos_tac_titrated": "",
    "ch4_percent": "%",
    "co2_percent": "%",
    "nh4_n": "g/L",
}
OUTPUT_NAMES = tuple(OUTPUT_UNITS)
OUTPUT = {name: index for index, name in enumerate(OUTPUT_NAMES)}
GAS_FLOWS = OUTPUT_NAMES[:3]
"""The outputs that add up over tanks."""

SOURED_TAC_G_L = 0.05
"""Below this TAC no buffer is left. FOS/TAC then divides by it, and says only "far too high"."""

_COD_PER_SOLIDS = {"ch": 1.03, "pr": 1.5, "li": 2.9}
_OTHER_SOLIDS = ("X_I", *BIOMASS, "S_su", "S_aa", "S_fa", "S_I")


def _titrant_kmol_m3(x: Named, c: Constants, ph: float) -> Any:
    """The strong acid that the six pairs take up on the way down to this pH."""
    return sum(
        (x[part] - x[total] * ka / (ka + 10**-ph)) / units_per_kmol
        for part, total, ka, units_per_kmol in acid_base_pairs(c)
    )


def outputs(x: Named, c: Constants, maths: Maths = NUMPY) -> dict[str, Any]:
    dry_bar = maths.keep(x["p_gas_h2"] + x["p_gas_ch4"] + x["p_gas_co2"])
    solids = sum(x[pool] / _COD_PER_SOLIDS[pool[-2:]] for pool in POOLS)
    vfa = maths.keep(60 * sum(x[f"S_{acid}"] / m for acid, m in ACID_KG_COD_PER_KMOL.items()))
    to_ph_5 = maths.keep(_titrant_kmol_m3(x, c, 5.0))
    buffer = maths.keep(SOURED_TAC_G_L + maths.positive_part(50 * to_ph_5 - SOURED_TAC_G_L))
    # Nordmann's method: the mL of 0.1 N acid that take 20 mL from pH 5.0 to 4.4.
    second_leg_ml = 200 * (_titrant_kmol_m3(x, c, 4.4) - to_ph_5 + 10**-4.4 - 10**-5.0)
    fos = maths.keep(maths.positive_part(0.5 * (1.66 * second_leg_ml - 0.15)))
    return {
        **dict(zip(GAS_FLOWS, gas_flows_m3_per_d(x, c, maths), strict=True)),
        "ph": -maths.log10(protons(x, c, maths)),
        "ts": (solids + sum(x[name] for name in _OTHER_SOLIDS) / 1.42) / 8,
        "vfa": vfa,
        "tac": 50 * to_ph_5,
        "fos_tac": vfa / buffer,
        "fos_titrated": fos,
        "fos_tac_titrated": fos / buffer,
        "ch4_percent": 100 * x["p_gas_ch4"] / dry_bar,
        "co2_percent": 100 * x["p_gas_co2"] / dry_bar,
        "nh4_n": 14 * x["S_nh4"],
    }
