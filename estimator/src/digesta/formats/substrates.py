"""A plant file's `[substrates.<name>]` tables, and the library of substrates that they can name."""

import tomllib
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import Any, Self

from pydantic import Field, NonNegativeFloat, field_validator, model_validator

from digesta.base.errors import InputError
from digesta.formats.section import Section
from digesta.plant.states import N_LIQUID, STATE
from digesta.plant.substrates import Analysis, Cod, Substrate

DESCRIPTIONS = ("analysis", "cod", "influent")


class SubstrateSettings(Section):
    """A substrate from the library, whose figures the table may replace, or described in full."""

    library: str | None = None
    analysis: Analysis | None = None
    cod: Cod | None = None
    influent: dict[str, NonNegativeFloat] | None = None
    density_kg_m3: float | None = Field(None, ge=100, le=3000)
    disintegration_per_d: float | None = Field(None, gt=0)

    def substrate(self) -> Substrate:
        described = self.analysis or self.cod
        substrate = described.substrate() if described else Substrate.of(self.influent or {})
        if self.density_kg_m3 is not None:
            substrate = replace(substrate, density_kg_m3=self.density_kg_m3)
        if self.disintegration_per_d is not None:
            substrate = substrate.disintegrating_at(self.disintegration_per_d)
        return substrate

    @model_validator(mode="before")
    @classmethod
    def _fill_from_library(cls, table: Any) -> Any:
        if not isinstance(table, dict) or not isinstance(name := table.get("library"), str):
            return table
        if name not in _library():
            raise InputError(f"The library has no {name!r}. It has {', '.join(library_names())}.")
        ((key, figures),) = _library()[name].items()
        own = table.get(key, {})
        return table | {key: figures | own if isinstance(own, dict) else own}

    @field_validator("influent")
    @classmethod
    def _liquid_states_only(cls, influent: dict[str, float] | None) -> dict[str, float] | None:
        liquid = list(STATE)[:N_LIQUID]
        for name in influent or {}:
            if name not in liquid:
                raise InputError(f"{name!r} is no liquid state. They are {', '.join(liquid)}.")
        return influent

    @model_validator(mode="after")
    def _described_once(self) -> Self:
        given = [key for key in DESCRIPTIONS if getattr(self, key) is not None]
        if not given:
            raise InputError("Describe the substrate by one of library, analysis, cod or influent.")
        if len(given) > 1:
            origin = f" (the library's {self.library} brings one)" if self.library else ""
            raise InputError(f"The substrate has {' and '.join(given)}{origin}. Keep only one.")
        if self.analysis and self.density_kg_m3 is not None:
            raise InputError("An analysis gives its own density. Remove density_kg_m3.")
        self.substrate()
        return self


def library_names() -> list[str]:
    return sorted(_library())


def library_substrate(name: str) -> Substrate:
    return SubstrateSettings(library=name).substrate()


@cache
def _library() -> dict[str, dict[str, dict[str, float]]]:
    text = files("digesta.formats").joinpath("substrate_library.toml").read_text("utf-8")
    return tomllib.loads(text)
