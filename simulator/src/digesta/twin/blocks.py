"""The states in nine blocks, by how much the usual sensors reveal of them.

The blocks and their pass marks are those of PyADM1ODE_estimate.
"""

from collections.abc import Mapping
from statistics import fmean
from typing import Any, NamedTuple

from digesta.plant.states import POOLS


class Block(NamedTuple):
    name: str
    title: str
    least_coverage_percent: float
    states: tuple[str, ...]


_METHANOGENESIS = ("S_ac", "S_h2", "S_ch4", "S_co2", "X_ac", "X_h2")
_GAS = ("p_gas_h2", "p_gas_ch4", "p_gas_co2", "pTOTAL")
_IONS = ("S_va_ion", "S_bu_ion", "S_pro_ion", "S_ac_ion", "S_hco3_ion", "S_nh3")

BLOCKS = (
    Block("methanogenesis", "Methane formation", 80, _METHANOGENESIS + _GAS),
    Block("charge_balance", "Ions and buffer", 80, ("S_cation", "S_anion", *_IONS)),
    Block(
        "acidogenesis_substrates",
        "Sugars and higher acids",
        80,
        ("S_su", "S_aa", "S_va", "S_bu", "S_pro"),
    ),
    Block("acidogenesis_biomass", "Acid formers", 40, ("X_su", "X_aa", "X_c4", "X_pro")),
    Block("hydrolysis_sums", "Solids in hydrolysis", 40, POOLS[6:]),
    Block("disintegration_split", "Slow and fast solids", 40, POOLS[:6]),
    Block("nitrogen", "Ammonium", 20, ("S_nh4",)),
    Block("inerts", "Inert matter", 20, ("S_I", "X_I")),
    Block("fa_block", "Fats", 20, ("S_fa", "X_fa")),
)


def over_states(summary: Mapping[str, Any], key: str) -> float:
    """A figure's mean over the blocks, each weighted by its number of states."""
    return fmean(summary["blocks"][block.name][key] for block in BLOCKS for _ in block.states)
