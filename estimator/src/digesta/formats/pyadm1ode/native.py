"""A substrate in PyADM1ODE's own schema, which is a Weender analysis under other names."""

from dataclasses import asdict
from typing import Annotated, Any

from pydantic import Field, NonNegativeFloat

from digesta.base.errors import InputError
from digesta.formats.section import Section
from digesta.plant.substrates import Analysis

Share = Annotated[float, Field(ge=0, le=1)]


class Native(Section):
    TS: float = Field(ge=0, le=1000)
    fRF: Share
    fRP: Share
    fRFe: Share
    fRA: Share
    aXI: Share
    aSi: Share
    fOTSrf: Share
    fsOTS: Share
    ffOTS: Share
    pH: float = Field(ge=0, le=14)
    NH4: NonNegativeFloat
    FFS: NonNegativeFloat
    KS43: NonNegativeFloat
    BMP: float | None = None

    def analysis(self) -> Analysis:
        if abs(self.fsOTS + self.ffOTS - 1) > 1e-6:
            raise InputError(f"fsOTS + ffOTS is {self.fsOTS + self.ffOTS:g}. Make that 1.")
        return Analysis(
            solids_kg_per_t=self.TS,
            fibre=self.fRF,
            protein=self.fRP,
            lipid=self.fRFe,
            ash=self.fRA,
            inert=self.aXI,
            inert_soluble=self.aSi,
            fibre_degradable=self.fOTSrf,
            slow=self.fsOTS,
            ph=self.pH,
            ammonium_kg_n_m3=self.NH4,
            acids_kg_m3=self.FFS,
            acid_capacity_mol_m3=self.KS43,
        )

    def table(self) -> dict[str, Any]:
        return {"analysis": asdict(self.analysis())}
