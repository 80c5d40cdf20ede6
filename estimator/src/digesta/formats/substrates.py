"""A plant file's `[substrates.<name>]` tables, and the library of substrates that they can name."""

import tomllib
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import Any, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    TypeAdapter,
    ValidationInfo,
    field_validator,
    model_validator,
)

from digesta.base.errors import InputError
from digesta.formats.section import NearbyPath, Section
from digesta.plant.states import N_LIQUID, STATE
from digesta.plant.substrates import Analysis, Cod, Substrate

DESCRIPTIONS = ("analysis", "cod", "influent")


class SubstrateSettings(Section):
    """A substrate described in full, or by a library name or a file with some figures replaced."""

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
    def _fill_from_file(cls, table: Any, info: ValidationInfo) -> Any:
        """`file` names one of PyADM1ODE's substrate files, and gives way to what that holds."""
        if not isinstance(table, dict) or not isinstance(table.get("file"), str):
            return table
        from digesta.formats.pyadm1ode.substrates import read_substrate

        own = {key: value for key, value in table.items() if key != "file"}
        path = TypeAdapter(NearbyPath).validate_python(table["file"], context=info.context)
        return _overridden(read_substrate(path), own)

    @model_validator(mode="before")
    @classmethod
    def _fill_from_library(cls, table: Any) -> Any:
        if not isinstance(table, dict) or not isinstance(name := table.get("library"), str):
            return table
        if name not in _library():
            raise InputError(f"The library has no {name!r}. It has {', '.join(library_names())}.")
        return _overridden(_library()[name], table)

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
            raise InputError("Describe the substrate by library, file, analysis, cod or influent.")
        if len(given) > 1:
            origin = f" (the library's {self.library} brings one)" if self.library else ""
            raise InputError(f"The substrate has {' and '.join(given)}{origin}. Keep only one.")
        if self.analysis and self.density_kg_m3 is not None:
            raise InputError("An analysis gives its own density. Remove density_kg_m3.")
        self.substrate()
        return self


def _overridden(base: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    both = [key for key in base if isinstance(base[key], dict) and isinstance(own.get(key), dict)]
    return base | own | {key: base[key] | own[key] for key in both}


def library_names() -> list[str]:
    return sorted(_library())


def library_substrate(name: str) -> Substrate:
    return SubstrateSettings(library=name).substrate()


@cache
def _library() -> dict[str, dict[str, dict[str, float]]]:
    text = files("digesta.formats").joinpath("substrate_library.toml").read_text("utf-8")
    return tomllib.loads(text)
