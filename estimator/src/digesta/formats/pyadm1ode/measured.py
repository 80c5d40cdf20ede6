"""A substrate in PyADM1ODE's measured schema, which takes a laboratory's report as it is."""

import re
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, model_validator

from digesta.base.errors import InputError
from digesta.formats.pyadm1ode.native import Native, Share
from digesta.formats.section import Section
from digesta.formats.units import METHANE_M3_PER_KG_COD
from digesta.plant.composition import ACID_KA, ACID_KG_COD_PER_KMOL, MASS_KG_PER_KG_COD
from digesta.plant.states import ACIDS, POOLS, STATE
from digesta.plant.substrates import Analysis, Substrate, dissociated, with_ions

Percent = Annotated[float, Field(ge=0, le=100)]

_MANURE = re.compile(r"mist|g\S{1,3}lle|manure|slurry|dung", re.IGNORECASE)
_LIGNIN_KG_PER_KG_COD = 0.63966
_TITRATED_TO_PH = 4.3
_REPORT_ROUNDING_PERCENT = 0.5


class Measured(Section):
    """Solids are in % of fresh matter here, and their parts in % of the solids."""

    kind: Literal["measured", "gummersbach"] = Field(alias="schema")
    substrate_class: str | None = None
    TS: float = Field(gt=0)
    VS: Percent
    RP: Percent
    RL: Percent
    RF: Percent | None = None
    NDF: Percent | None = None
    ADL: Percent | None = None
    D_VS: Share | None = None
    aXI: Share | None = None
    BMP: NonNegativeFloat | None = None
    aSi: Share = 0.0
    fOTSrf: Share = 1.0
    fsOTS: Share | None = None
    ffOTS: Share | None = None
    pH: float = Field(ge=0, le=14)
    Snh4: NonNegativeFloat | None = None
    NH4: NonNegativeFloat = 0.0
    TAC: NonNegativeFloat | None = None
    KS43: NonNegativeFloat = 0.0
    Sva: NonNegativeFloat | None = None
    Sbu: NonNegativeFloat | None = None
    Spro: NonNegativeFloat | None = None
    Sac: NonNegativeFloat | None = None
    FFS: NonNegativeFloat = 0.0

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.TS > 100:
            raise ValueError(
                f"TS is {self.TS:g}, but the measured schema takes % of fresh matter (0 to 100). "
                f"Did you mean {self.TS / 10:g}?"
            )
        if (fibre := self.NDF if self._has_cell_wall else self.RF) is None:
            raise ValueError("the fibre is missing. Add RF, or both NDF and ADL")
        if self.RP + self.RL + fibre > self.VS + _REPORT_ROUNDING_PERCENT:
            raise ValueError(f"RP, RL and the fibre add up to more than VS, {self.VS:g} % of TS")
        if self._has_cell_wall and (self.ADL or 0) > fibre + _REPORT_ROUNDING_PERCENT:
            raise ValueError("ADL is above NDF, of which it is a part")
        if self.D_VS is None and self.aXI is None and self.BMP is None:
            raise ValueError("the inert share is unknown. Add D_VS, aXI or BMP")
        return self

    def table(self) -> dict[str, Any]:
        if self.D_VS is None and self.aXI is not None:
            substrate = self._substrate(inert=self.aXI)
        else:
            substrate = self._degrading(self._fitted() if self.D_VS is None else self.D_VS)
        pairs = zip(STATE, substrate.influent.tolist(), strict=False)
        influent = {name: value for name, value in pairs if value}
        return {"density_kg_m3": substrate.density_kg_m3, "influent": influent}

    @property
    def _has_cell_wall(self) -> bool:
        return self.NDF is not None and self.ADL is not None

    @property
    def _acids_kg_m3(self) -> dict[str, float]:
        given = {acid: getattr(self, f"S{acid}") for acid in ACIDS}
        return {acid: kg for acid, kg in given.items() if kg is not None} or {"ac": self.FFS}

    def _fitted(self) -> float:
        """The degradable share whose COD would give the batch test's methane."""
        from scipy.optimize import brentq

        def methane_m3_per_t(share: float) -> float:
            substrate = self._degrading(share)
            rows = [STATE[name] for name in (*POOLS, *(f"S_{acid}" for acid in ACIDS))]
            organic_t_m3 = substrate.density_kg_m3 * self.TS * self.VS / 1e7
            return float(substrate.influent[rows].sum() * METHANE_M3_PER_KG_COD / organic_t_m3)

        lowest, highest, measured = methane_m3_per_t(0), methane_m3_per_t(1), self.BMP or 0.0
        if not lowest <= measured <= highest:
            raise InputError(
                f"BMP is {measured:g}, but this analysis allows only {lowest:.0f} to "
                f"{highest:.0f} Nm³ CH4/t VS. Correct it, or give D_VS."
            )
        return float(brentq(lambda share: methane_m3_per_t(share) - measured, 0, 1))

    def _degrading(self, share: float) -> Substrate:
        if self._has_cell_wall:
            return self._substrate(inert=0.0, undegradable=(1 - share) * self.VS / 100)
        return self._substrate(inert=max(1 - share - self.aSi, 0))

    def _substrate(self, inert: float, undegradable: float | None = None) -> Substrate:
        slow = self.fsOTS
        slow = float(bool(_MANURE.search(self.substrate_class or ""))) if slow is None else slow
        analysis = Native(
            TS=10 * self.TS,
            fRA=1 - self.VS / 100,
            fRP=self.RP / 100,
            fRFe=self.RL / 100,
            aXI=inert,
            aSi=self.aSi,
            fOTSrf=self.fOTSrf,
            fsOTS=slow,
            ffOTS=1 - slow if self.ffOTS is None else self.ffOTS,
            fRF=max(min(self.RF or 0, self.VS - self.RP - self.RL), 0) / 100,
            pH=self.pH,
            NH4=self.NH4 if self.Snh4 is None else self.Snh4 * 14 / 18,
            FFS=sum(self._acids_kg_m3.values()),
            KS43=self.KS43,
        ).analysis()
        if undegradable is not None:
            analysis = replace(analysis, inert_soluble=0.0)
        wall = self._has_cell_wall
        organic = self._by_cell_wall(analysis, undegradable or 0) if wall else analysis.organic()
        return Substrate.of(organic | self._dissolved(analysis), analysis.density_kg_m3)

    def _by_cell_wall(self, analysis: Analysis, undegradable: float) -> dict[str, float]:
        """After Koch et al. (2010): lignin is inert first, then the rest of the wall, then all."""
        carbohydrate = analysis.fibre + analysis.extract
        wall = min((self.NDF or 0) / 100, carbohydrate)
        lignin = min((self.ADL or 0) / 100, wall)
        contents = {"ch": carbohydrate - wall, "pr": analysis.protein, "li": analysis.lipid}
        wall_left = 1 - _share(undegradable - lignin, wall - lignin)
        contents_left = 1 - _share(undegradable - wall, sum(contents.values()))

        solids_kg_m3 = analysis.density_kg_m3 * analysis.solids_kg_per_t / 1000
        wall_cod = solids_kg_m3 * (wall - lignin) / MASS_KG_PER_KG_COD["ch"]
        cod = {kind: solids_kg_m3 * contents[kind] / MASS_KG_PER_KG_COD[kind] for kind in contents}
        total = wall_cod + sum(cod.values())
        degradable = 1 - analysis.inert - analysis.inert_soluble
        states = {
            "X_PS_ch": degradable * wall_left * wall_cod,
            "S_I": analysis.inert_soluble * total,
        }
        states["X_PF_ch"] = degradable * contents_left * cod["ch"]
        for kind in ("pr", "li"):
            states[f"X_PS_{kind}"] = degradable * contents_left * cod[kind] * analysis.slow
            states[f"X_PF_{kind}"] = degradable * contents_left * cod[kind] * (1 - analysis.slow)
        lignin_cod = solids_kg_m3 * lignin / _LIGNIN_KG_PER_KG_COD
        return states | {"X_I": lignin_cod + max(total - sum(states.values()), 0)}

    def _dissolved(self, analysis: Analysis) -> dict[str, float]:
        """A titrated capacity includes the acids' anions, which are no bicarbonate."""
        states, titrated = {"S_nh4": analysis.ammonium_kg_n_m3 / 14}, 0.0
        for acid, kg_m3 in self._acids_kg_m3.items():
            states[f"S_{acid}"] = cod = kg_m3 / MASS_KG_PER_KG_COD[f"S_{acid}"]
            before, after = (dissociated(ACID_KA[acid], ph) for ph in (self.pH, _TITRATED_TO_PH))
            titrated += max(before - after, 0) * cod / ACID_KG_COD_PER_KMOL[acid]
        bicarbonate = self.KS43 / 1000 if self.TAC is None else max(self.TAC / 1000 - titrated, 0)
        return with_ions(states | {"S_co2": bicarbonate}, self.pH)


def _share(part: float, whole: float) -> float:
    return min(max(part / whole, 0), 1) if whole > 0 else 0
