"""ADM1da (Schlattmann 2011), written once as plain arithmetic.

The same functions run on numbers, NumPy clouds, JAX arrays and the symbols from which the fast
integrator is generated. `x` maps state names to values, and `h` is the proton concentration.
Time is in days, pressure in bar and volume in m³.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from digesta.plant.composition import ACID_KA, ACID_KG_COD_PER_KMOL
from digesta.plant.kinetics import BREAKDOWNS, STOICHIOMETRY, UPTAKES
from digesta.plant.states import ACIDS, N_LIQUID, STATE_NAMES
from digesta.plant.tank import Constants

Named: TypeAlias = Mapping[str, Any]

ACID_BASE_RATE = 1e8
GAS_TRANSFER_PER_D = 200.0
VENT_PER_D = 1e4
TALLY_NAMES = ("gas_m3", "ch4_m3", "co2_m3", "outflow_tanks")
"""Running totals that are integrated beside the states."""


def _same(value: Any) -> Any:
    return value


class Maths(NamedTuple):
    """The few operations that differ between kinds of value."""

    positive_part: Callable[[Any], Any]
    sqrt: Callable[[Any], Any]
    log10: Callable[[Any], Any]
    keep: Callable[[Any], Any] = _same
    """Marks a value that generated code should compute once."""
    hold: Callable[[Any], Any] = _same
    """The same, and the Jacobian takes it for a constant."""


NUMPY = Maths(lambda value: np.maximum(value, 0.0), np.sqrt, np.log10)


class Pair(NamedTuple):
    """An acid-base pair: the state of its base, the state of its total, and its constants."""

    part: str
    total: str
    Ka: Any
    units_per_kmol: float


class Inflow(NamedTuple):
    dilution_per_d: Any
    """The inflow over the liquid's volume."""
    load_per_d: Named
    """The dilution times the influent, for each liquid state."""


def named(states: Iterable[Any]) -> dict[str, Any]:
    """States, or their first rows, by name."""
    return dict(zip(STATE_NAMES, states, strict=False))


def acid_base_pairs(c: Constants) -> list[Pair]:
    acids = [Pair(f"S_{a}_ion", f"S_{a}", ACID_KA[a], ACID_KG_COD_PER_KMOL[a]) for a in ACIDS]
    return [*acids, Pair("S_hco3_ion", "S_co2", c.Ka_co2, 1), Pair("S_nh3", "S_nh4", c.Ka_nh4, 1)]


def ion_charge(x: Named, c: Constants) -> Any:
    """The net charge of everything but water's own ions, kmol/m³."""
    bases = sum(x[pair.part] / pair.units_per_kmol for pair in acid_base_pairs(c))
    return x["S_cation"] - x["S_anion"] + x["S_nh4"] - bases


def charge_imbalance(x: Named, h: Any, c: Constants) -> Any:
    return ion_charge(x, c) + h - c.K_w / h


def protons(x: Named, c: Constants, maths: Maths = NUMPY) -> Any:
    """The h that closes the charge balance, in a form that loses no digits on either side."""
    charge = maths.keep(ion_charge(x, c))
    deficit = maths.positive_part(-charge)
    root = maths.sqrt(charge * charge + 4 * c.K_w)
    return maths.keep(deficit + 2 * c.K_w / (root + deficit + maths.positive_part(charge)))


def vent_bar_per_d(x: Named, c: Constants, maths: Maths = NUMPY) -> Any:
    return maths.keep(VENT_PER_D * maths.positive_part(x["pTOTAL"] - c.vent_pressure_bar))


def gas_flows_m3_per_d(x: Named, c: Constants, maths: Maths = NUMPY) -> tuple[Any, Any, Any]:
    """All gas, CH₄ and CO₂: dry, at 0 °C and 1.01325 bar."""
    gas = maths.keep(vent_bar_per_d(x, c, maths) * c.normal_m3_per_bar)
    per_bar = maths.keep(gas / maths.keep(x["p_gas_h2"] + x["p_gas_ch4"] + x["p_gas_co2"]))
    return gas, per_bar * x["p_gas_ch4"], per_bar * x["p_gas_co2"]


def _inhibitions(x: Named, h: Any, c: Constants, keep: Callable[[Any], Any]) -> Named:
    """The share of its full speed at which each uptake runs."""

    def share(part: Any, rest: Any) -> Any:
        return keep(part / (part + rest))

    def by_ph(half_ph: float, steepness: int) -> Any:
        return share(10 ** (-half_ph * steepness), h**steepness)

    def by_h2(half: float) -> Any:
        return share(half * c.h2_tolerance, x["S_h2"])

    def by_acid(acid: str, half_kmol_m3: float) -> Any:
        undissociated = keep(x[f"S_{acid}"] * share(h, ACID_KA[acid]))
        return share(half_kmol_m3 * ACID_KG_COD_PER_KMOL[acid], undissociated)

    def by_ammonia(half: Any) -> Any:
        return share(half**2, x["S_nh3"] ** 2)

    nitrogen = share(x["S_nh4"], 1e-4)
    bacteria = keep(by_ph(4.75, 2) * nitrogen)
    c4_per_acid = keep(bacteria * by_h2(1e-5) / keep(x["S_va"] + x["S_bu"] + 1e-20))
    free_co2 = keep(x["S_co2"] - x["S_hco3_ion"])
    return {
        "S_su": bacteria,
        "S_aa": bacteria,
        "S_fa": bacteria * by_h2(5e-6),
        "S_va": c4_per_acid * x["S_va"],
        "S_bu": c4_per_acid * x["S_bu"],
        "S_pro": bacteria * by_h2(3.5e-6) * by_acid("pro", 8e-4) * by_ammonia(c.KI_nh3_pro),
        "S_ac": by_ph(6.5, 3) * nitrogen * by_acid("ac", 2.417e-3) * by_ammonia(c.KI_nh3_ac),
        "S_h2": by_ph(5.5, 3) * nitrogen * share(free_co2**2, 5e-5**2),
    }


def process_rates(x: Named, h: Any, k: Named, c: Constants, maths: Maths = NUMPY) -> Named:
    """The rate of each process, kg COD/(m³ d), by the state that it consumes."""
    rates = {source: k[constant] * x[source] for source, (constant, _) in BREAKDOWNS.items()}
    for source, inhibition in _inhibitions(x, h, c, maths.keep).items():
        group = UPTAKES[source][0]
        saturation = maths.keep(x[source] / (k[f"K_S_{group}"] + x[source]))
        rates[source] = k[f"k_m_{group}"] * saturation * x[f"X_{group}"] * maths.keep(inhibition)
    return {source: maths.keep(rate) for source, rate in rates.items()}


def derivative(
    x: Named, h: Any, k: Named, inflow: Inflow, c: Constants, maths: Maths = NUMPY
) -> dict[str, Any]:
    """The change per day of each state and each tally."""
    change: dict[str, Any] = defaultdict(int)
    for source, rate in process_rates(x, h, k, c, maths).items():
        for name, coefficient in STOICHIOMETRY[source].items():
            change[name] = change[name] + coefficient * rate

    # Holding the outflow keeps the Jacobian sparse: through it, all depends on all.
    outflow = maths.hold(maths.positive_part(inflow.dilution_per_d + change.pop("swelling")))
    for name in STATE_NAMES[:N_LIQUID]:
        change[name] = change[name] + inflow.load_per_d[name] - outflow * x[name]

    for part, total, ka, _ in acid_base_pairs(c):
        excess = maths.keep(x[part] * h - ka * maths.keep(x[total] - x[part]))
        change[part] = change[part] - ACID_BASE_RATE * excess

    vent = vent_bar_per_d(x, c, maths)
    vented_share = maths.keep(vent / x["pTOTAL"])
    released_bar = 0
    for gas, dissolved, henry, units_per_kmol in (
        ("h2", x["S_h2"], c.henry_h2, 16),
        ("ch4", x["S_ch4"], c.henry_ch4, 64),
        ("co2", x["S_co2"] - x["S_hco3_ion"], c.henry_co2, 1),
    ):
        pressure = x[f"p_gas_{gas}"]
        transfer = maths.keep(GAS_TRANSFER_PER_D * (dissolved - units_per_kmol * henry * pressure))
        gained_bar = maths.keep(transfer * c.RT / units_per_kmol)
        change[f"S_{gas}"] = change[f"S_{gas}"] - transfer
        change[f"p_gas_{gas}"] = c.liquid_per_gas_volume * (gained_bar - vented_share * pressure)
        released_bar = released_bar + gained_bar
    change["pTOTAL"] = c.liquid_per_gas_volume * (released_bar - vent)

    stripped = maths.keep(vented_share * x["S_nh3"] * c.nh3_volatility)
    for name in ("S_nh4", "S_nh3"):
        change[name] = change[name] - stripped

    tallies = (*gas_flows_m3_per_d(x, c, maths), outflow)
    return {**change, **dict(zip(TALLY_NAMES, tallies, strict=True))}
