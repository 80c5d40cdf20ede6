"""The 41 states of ADM1da, in the order that every array and file uses."""

CLASSES = ("ch", "pr", "li")
GROUPS = ("su", "aa", "fa", "c4", "pro", "ac", "h2")
ACIDS = ("va", "bu", "pro", "ac")
POOLS = tuple(f"X_{pool}_{kind}" for pool in ("PS", "PF", "S") for kind in CLASSES)
BIOMASS = tuple(f"X_{group}" for group in GROUPS)

STATE_NAMES = (
    *("S_su", "S_aa", "S_fa", "S_va", "S_bu", "S_pro", "S_ac", "S_h2", "S_ch4"),
    *("S_co2", "S_nh4", "S_I"),
    *POOLS,
    "X_I",
    *BIOMASS,
    *("S_cation", "S_anion"),
    *(f"S_{acid}_ion" for acid in ACIDS),
    *("S_hco3_ion", "S_nh3"),
    *("p_gas_h2", "p_gas_ch4", "p_gas_co2", "pTOTAL"),
)
STATE = {name: index for index, name in enumerate(STATE_NAMES)}
N_STATES = len(STATE_NAMES)
N_LIQUID = STATE["p_gas_h2"]

_MOLAR = ("S_co2", "S_nh4", "S_cation", "S_anion", "S_hco3_ion", "S_nh3")
STATE_UNITS = tuple(
    "bar" if index >= N_LIQUID else "kmol/m3" if name in _MOLAR else "kg COD/m3"
    for index, name in enumerate(STATE_NAMES)
)
