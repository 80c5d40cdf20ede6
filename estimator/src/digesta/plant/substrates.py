"""What a substrate brings into a tank, from its laboratory analysis or from its COD."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from digesta.base.arrays import Array
from digesta.base.errors import InputError
from digesta.plant.composition import (
    ACID_KA,
    ACID_KG_COD_PER_KMOL,
    DENSITY_KG_M3,
    MASS_KG_PER_KG_COD,
)
from digesta.plant.states import ACIDS, CLASSES, N_LIQUID, STATE

WATER_KG_M3 = 1000.0
ASH_KG_M3 = 2420.0
PUMPABLE_KG_PER_T = 200.0
"""With fewer solids than this, a substrate weighs as much as water."""
POOL_DELAY_D = {"PS": 1 / 0.04, "PF": 1 / 0.4, "S": 0.0}
"""How long each pool holds its particles before hydrolysis, with default kinetics at 35 °C."""
ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Substrate:
    """`influent` holds the 37 liquid states of one m³ of the substrate."""

    density_kg_m3: float
    influent: Array

    @classmethod
    def of(cls, states: Mapping[str, float], density_kg_m3: float = WATER_KG_M3) -> "Substrate":
        """From states by name; those left out are 0."""
        influent = np.zeros(N_LIQUID)
        for name, value in states.items():
            influent[STATE[name]] = value
        return cls(density_kg_m3, influent)

    def disintegrating_at(self, rate_per_d: float) -> "Substrate":
        """The same particles, split between two pools so that their mean delay is 1 / rate."""
        if rate_per_d * POOL_DELAY_D["PS"] < 1 - ROUNDING:
            raise InputError(
                f"disintegration_per_d is {rate_per_d:g}, but the slowest pool has "
                f"{1 / POOL_DELAY_D['PS']:g} a day. Give at least that."
            )
        pools = list(POOL_DELAY_D)[::-1]
        delays_d = [POOL_DELAY_D[pool] for pool in pools]
        shares = [np.interp(1 / rate_per_d, delays_d, alone) for alone in np.eye(len(pools))]
        influent = self.influent.copy()
        for kind in CLASSES:
            rows = [STATE[f"X_{pool}_{kind}"] for pool in pools]
            influent[rows] = influent[rows].sum() * np.array(shares)
        return Substrate(self.density_kg_m3, influent)


def up_to(highest: float, **default: Any) -> Any:
    """A field whose values run from 0 to `highest`."""
    return field(metadata={"highest": highest}, **default)


@dataclass(frozen=True, kw_only=True)
class Liquor:
    """What is dissolved in a substrate."""

    ph: float = up_to(14, default=7.0)
    ammonium_kg_n_m3: float = up_to(100, default=0.0)
    acids_kg_m3: float = up_to(500, default=0.0)
    """Volatile acids, as acetic acid."""
    acid_capacity_mol_m3: float = up_to(5000, default=0.0)
    """Taken as bicarbonate."""

    def __post_init__(self) -> None:
        for item in fields(self):
            value, highest = getattr(self, item.name), item.metadata["highest"]
            if not 0 <= value <= highest:
                hint = (
                    f" Did you mean {value / 100:g}?" if highest == 1 and 1 < value <= 100 else ""
                )
                raise InputError(f"{item.name} is {value:g}, but takes 0 to {highest:g}.{hint}")

    def _require_shares(self, *names: str) -> None:
        if (total := sum(getattr(self, name) for name in names)) > 1 + ROUNDING:
            raise InputError(f"{' + '.join(names)} is {total:g}, but cannot be more than 1.")

    def dissolved(self) -> dict[str, float]:
        acetate = self.acids_kg_m3 / MASS_KG_PER_KG_COD["S_ac"]
        bicarbonate = self.acid_capacity_mol_m3 / 1000
        return with_ions(
            {"S_ac": acetate, "S_nh4": self.ammonium_kg_n_m3 / 14, "S_co2": bicarbonate}, self.ph
        )


def dissociated(ka: float, ph: float) -> float:
    return float(ka / (ka + 10**-ph))


def with_ions(totals: Mapping[str, float], ph: float) -> dict[str, float]:
    """Add the ions at this pH, and the strong ion that balances their charge."""
    states = dict(totals)
    states["S_hco3_ion"] = states["S_co2"]
    states["S_nh3"] = states["S_nh4"] * dissociated(10**-9.25, ph)
    charge = states["S_nh4"] - states["S_nh3"] - states["S_hco3_ion"] + 10**-ph - 10 ** (ph - 14)
    for acid in ACIDS:
        states[f"S_{acid}_ion"] = states.get(f"S_{acid}", 0.0) * dissociated(ACID_KA[acid], ph)
        charge -= states[f"S_{acid}_ion"] / ACID_KG_COD_PER_KMOL[acid]
    states["S_anion" if charge > 0 else "S_cation"] = abs(charge)
    return states


@dataclass(frozen=True, kw_only=True)
class Analysis(Liquor):
    """A Weender analysis. Fibre, protein, lipid and ash are shares of the solids."""

    solids_kg_per_t: float = up_to(1000)
    fibre: float = up_to(1)
    protein: float = up_to(1)
    lipid: float = up_to(1)
    ash: float = up_to(1)
    inert: float = up_to(1)
    """The share of the organic COD that is particulate and never degrades."""
    inert_soluble: float = up_to(1, default=0.0)
    fibre_degradable: float = up_to(1, default=1.0)
    slow: float = up_to(1, default=0.0)
    """The share of all but the fibre that disintegrates slowly. Fibre always does."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_shares("fibre", "protein", "lipid", "ash")
        self._require_shares("inert", "inert_soluble")

    @property
    def extract(self) -> float:
        """The nitrogen-free extract: the carbohydrate that is not fibre."""
        return max(1 - self.fibre - self.protein - self.lipid - self.ash, 0.0)

    @property
    def density_kg_m3(self) -> float:
        if self.solids_kg_per_t < PUMPABLE_KG_PER_T:
            return WATER_KG_M3
        solids, acids = self.solids_kg_per_t / 1000, self.acids_kg_m3 / 1000
        solids_m3_per_kg = (
            (self.fibre + self.extract) / DENSITY_KG_M3["ch"]
            + self.protein / DENSITY_KG_M3["pr"]
            + self.lipid / DENSITY_KG_M3["li"]
            + self.ash / ASH_KG_M3
        )
        water = max(1 - solids - acids, 0)
        return 1 / (solids * solids_m3_per_kg + acids / DENSITY_KG_M3["S_ac"] + water / WATER_KG_M3)

    def substrate(self) -> Substrate:
        return Substrate.of(self.organic() | self.dissolved(), self.density_kg_m3)

    def organic(self) -> dict[str, float]:
        """The states that come from the solids."""
        solids_kg_m3 = self.density_kg_m3 * self.solids_kg_per_t / 1000
        shares = {"ch": self.extract, "pr": self.protein, "li": self.lipid}
        cod = {kind: solids_kg_m3 * shares[kind] / MASS_KG_PER_KG_COD[kind] for kind in CLASSES}
        fibre = solids_kg_m3 * self.fibre * self.fibre_degradable / MASS_KG_PER_KG_COD["ch"]
        total, degradable = fibre + sum(cod.values()), max(1 - self.inert - self.inert_soluble, 0)
        states = {"X_I": self.inert * total, "S_I": self.inert_soluble * total}
        for kind in CLASSES:
            states[f"X_PS_{kind}"] = degradable * cod[kind] * self.slow
            states[f"X_PF_{kind}"] = degradable * cod[kind] * (1 - self.slow)
        states["X_PS_ch"] += degradable * fibre
        return states


@dataclass(frozen=True, kw_only=True)
class Cod(Liquor):
    """A substrate known by its COD, as sludges and liquid wastes are.

    The acids are part of the total. Carbohydrate, protein and lipid are the degradable shares of
    the rest; they disintegrate fast, and what they leave is inert.
    """

    total_kg_m3: float = up_to(3000)
    carbohydrate: float = up_to(1)
    protein: float = up_to(1)
    lipid: float = up_to(1)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require_shares("carbohydrate", "protein", "lipid")
        if self.dissolved()["S_ac"] > self.total_kg_m3:
            raise InputError(
                f"acids_kg_m3 is {self.acids_kg_m3:g}, which holds more COD than total_kg_m3, "
                f"{self.total_kg_m3:g}. Both are in kg/m³, which is g/L."
            )

    def substrate(self) -> Substrate:
        states = self.dissolved()
        particles = self.total_kg_m3 - states["S_ac"]
        shares = {"ch": self.carbohydrate, "pr": self.protein, "li": self.lipid}
        states |= {f"X_PF_{kind}": particles * share for kind, share in shares.items()}
        return Substrate.of(states | {"X_I": particles * max(1 - sum(shares.values()), 0)})
