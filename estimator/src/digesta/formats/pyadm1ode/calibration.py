"""PyADM1ODE_estimate's calibration artifact: fitted kinetics and a state for each digester."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, PositiveFloat

from digesta.base.errors import InputError
from digesta.formats.mistakes import checked
from digesta.formats.pyadm1ode.documents import as_name, read_document
from digesta.formats.section import Section
from digesta.plant.kinetics import KINETIC_NAMES


class _Metadata(BaseModel):
    plant_id: Any
    calibration_run_id: Any


class _State(Section):
    values: list[float] = Field(alias="_values")


class _Artifact(Section):
    schema_version: Literal[1]
    metadata: _Metadata
    kinetic: dict[str, dict[str, PositiveFloat]] | None = None
    initial_state: dict[str, _State] | None = None
    substrates: Any = None
    residuals: Any = None


@dataclass(frozen=True)
class Calibration:
    kinetics: dict[str, dict[str, float]]
    """By tank, and as they are at its temperature, like a plant file's."""
    states: dict[str, list[float]]
    notes: list[str]


def read_calibration(path: Path, tanks: list[str]) -> Calibration:
    artifact = checked(_Artifact, read_document(path), path)
    kinetics = {as_name(tank): values for tank, values in (artifact.kinetic or {}).items()}
    states = {as_name(tank): x.values for tank, x in (artifact.initial_state or {}).items()}
    for tank in (tank for tank in (*kinetics, *states) if tank not in tanks):
        raise InputError(f"{path}: the plant has no tank {tank!r}, only {', '.join(tanks)}.")
    for tank, values in kinetics.items():
        if refused := [name for name in values if name not in KINETIC_NAMES]:
            raise InputError(
                f"{path}: digesta cannot honour kinetic.{tank}'s {', '.join(refused)}. "
                f"Keep to {', '.join(KINETIC_NAMES)}."
            )
    notes = [f"{path} was fitted to the plant {artifact.metadata.plant_id!s:.80}."]
    if artifact.substrates:
        notes.append(f"{path}: `substrates` is left out, as it holds no parameters of ADM1da.")
    return Calibration(kinetics, states, notes)
