"""What a kilogram of COD holds, state by state (Schlattmann 2011)."""

from digesta.plant.states import BIOMASS, CLASSES, POOLS

ACID_KG_COD_PER_KMOL = {"va": 208.0, "bu": 160.0, "pro": 112.0, "ac": 64.0}
ACID_KA = {"va": 10**-4.86, "bu": 10**-4.82, "pro": 10**-4.88, "ac": 10**-4.76}

MASS_KG_PER_KG_COD = {
    **{"ch": 180 / 192, "pr": 0.7736, "li": 806 / 2320},
    **{"S_va": 102 / 208, "S_bu": 88 / 160, "S_pro": 74 / 112, "S_ac": 60 / 64},
}
DENSITY_KG_M3 = {
    **{"ch": 1550.0, "pr": 1370.0, "li": 920.0},
    **{"S_va": 940.0, "S_bu": 960.0, "S_pro": 990.0, "S_ac": 1050.0},
}

_CELL_WEIGHTS = {"ch": 0.2, "pr": 0.7, "li": 0.1}
_CELL_MASS = sum(share * MASS_KG_PER_KG_COD[kind] for kind, share in _CELL_WEIGHTS.items())
_CELL_DENSITY = sum(share * DENSITY_KG_M3[kind] for kind, share in _CELL_WEIGHTS.items())
CELL_SHARES = {
    kind: share * MASS_KG_PER_KG_COD[kind] / _CELL_MASS for kind, share in _CELL_WEIGHTS.items()
}
"""How the COD of dead cells divides between the classes."""


def _by_state(by_class: dict[str, float]) -> dict[str, float]:
    """A property of the three classes, for every state that is made of them."""
    kinds = {pool: pool[-2:] for pool in POOLS} | {"S_su": "ch", "S_aa": "pr", "S_fa": "li"}
    dead_cells = sum(CELL_SHARES[kind] * by_class[kind] for kind in CLASSES)
    return {state: by_class[kind] for state, kind in kinds.items()} | {"X_I": dead_cells}


_carbon = _by_state({"ch": 0.0313, "pr": 0.0306, "li": 0.022})
CARBON_KMOL_PER_KG_COD = (
    _carbon
    | dict.fromkeys(BIOMASS, _carbon["X_I"])
    | {"S_fa": 0.0217, "S_va": 0.024, "S_bu": 0.025, "S_pro": 0.0268, "S_ac": 0.0313}
    | {"S_ch4": 0.0156}
)

_PROTEIN_NITROGEN = 0.7736 * 0.1384 / 14
NITROGEN_KMOL_PER_KG_COD = _by_state(
    {"ch": 0.0, "pr": _PROTEIN_NITROGEN, "li": 0.0}
) | dict.fromkeys(BIOMASS, 0.7 * _PROTEIN_NITROGEN)

_volume = {name: mass / DENSITY_KG_M3[name] for name, mass in MASS_KG_PER_KG_COD.items()}
VOLUME_M3_PER_KG_COD = (
    _by_state(_volume)
    | dict.fromkeys(BIOMASS, _CELL_MASS / _CELL_DENSITY)
    | {name: volume for name, volume in _volume.items() if name not in CLASSES}
)
