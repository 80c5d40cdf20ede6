"""PyADM1ODE's plant JSON: its digesters, how liquid flows between them, and their feed."""

from collections.abc import Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat

from digesta.base.errors import InputError
from digesta.formats.mistakes import checked
from digesta.formats.pyadm1ode.documents import as_name, read_document
from digesta.formats.tank_settings import TEMPERATURE_RANGE_C
from digesta.plant.tank import ZERO_C_IN_K

_COLDEST_K, _WARMEST_K = (celsius + ZERO_C_IN_K for celsius in TEMPERATURE_RANGE_C)
_EQUIPMENT = Literal["storage", "chp", "flare", "heating", "boiler", "upgrading"]


class _Part(BaseModel):
    """Upstream stores much that it derives, so other keys are passed over."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class _State(_Part):
    adm1_state: list[float] | None = None
    Q_substrates: list[NonNegativeFloat] | None = None


class _Component(_Part):
    component_id: str
    component_type: Literal["digester", "separator", "mixer", "sensor", _EQUIPMENT]
    V_liq: float = Field(1977.0, gt=0)
    V_gas: float = Field(304.0, gt=0)
    T_ad: float = Field(308.15, ge=_COLDEST_K, le=_WARMEST_K)
    dynamic_volume: bool = False
    state: _State = _State()


class _Connection(_Part):
    source: str = Field(alias="from")
    to: str
    type: Literal["liquid", "gas", "heat", "power", "control", "default"] = "default"


class _Plant(_Part):
    plant_name: str = "plant"
    components: list[_Component]
    connections: list[_Connection] = Field(default_factory=list)


@dataclass(frozen=True)
class ImportedPlant:
    name: str
    tanks: list[dict[str, Any]]
    feeds_t_per_d: list[float]
    """By slot, up to the last that is used. The file does not say which substrates they are."""
    states: dict[str, list[float]]
    notes: list[str]


def read_plant(path: Path) -> ImportedPlant:
    plant = checked(_Plant, read_document(path), path)
    digesters = [part for part in plant.components if part.component_type == "digester"]
    try:
        sources = _sources(digesters, plant.connections)
        feeds_t_per_d, shares = _feeds(digesters)
        tanks = {
            part.component_id: _tank(part, sources[part.component_id], share, len(digesters) == 1)
            for part, share in zip(digesters, shares, strict=True)
        }
        ordered = [tanks[name] for name in TopologicalSorter(sources).static_order()]
    except CycleError as error:
        circle = " to ".join(error.args[1])
        raise InputError(f"{path}: liquid returns from {circle}. digesta has no recycle.") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    states = {as_name(d.component_id): x for d in digesters if (x := d.state.adm1_state)}
    others = [part.component_id for part in plant.components if part not in digesters]
    notes = [f"{path}: left out, as no digester: {', '.join(others)}."] if others else []
    return ImportedPlant(as_name(plant.plant_name.lower()), ordered, feeds_t_per_d, states, notes)


def _sources(
    digesters: Sequence[_Component], connections: Sequence[_Connection]
) -> dict[str, list[str]]:
    sources: dict[str, list[str]] = {part.component_id: [] for part in digesters}
    if not digesters or len(sources) < len(digesters):
        raise InputError("it needs at least one digester, and each its own component_id.")
    for link in connections:
        if link.to in sources and link.type in ("liquid", "default"):
            if link.source not in sources:
                raise InputError(
                    f"{link.to} receives liquid from {link.source}, which is no digester. "
                    "digesta has no separators or mixers; connect the digesters directly."
                )
            sources[link.to] = list(dict.fromkeys([*sources[link.to], link.source]))
    return sources


def _feeds(digesters: Sequence[_Component]) -> tuple[list[float], list[float]]:
    """The plant's feed in each slot, and each digester's share of it."""
    rates = [np.trim_zeros(part.state.Q_substrates or [], "b") for part in digesters]
    slots = max(map(len, rates))
    if not slots:
        return [], [0.0] * len(digesters)
    table = np.array([np.pad(np.array(row, float), (0, slots - len(row))) for row in rates])
    totals, shares = table.sum(axis=0), table.sum(axis=1) / table.sum()
    if not np.allclose(table, np.outer(shares, totals), rtol=1e-3):
        fed = ", ".join(d.component_id for d, row in zip(digesters, rates, strict=True) if len(row))
        raise InputError(
            f"Q_substrates gives {fed} different mixes, but digesta feeds every tank the same."
        )
    return totals.tolist(), shares.tolist()


def _tank(digester: _Component, sources: list[str], share: float, alone: bool) -> dict[str, Any]:
    if digester.dynamic_volume:
        raise InputError(
            f"{digester.component_id} has dynamic_volume, but digesta's tanks are always full. "
            "Set it to false, with the usual volume as V_liq."
        )
    return {
        "name": as_name(digester.component_id),
        "liquid_volume_m3": digester.V_liq,
        "gas_volume_m3": digester.V_gas,
        "temperature_c": round(digester.T_ad - ZERO_C_IN_K, 6),
        **({"follows": [as_name(source) for source in sources]} if sources else {}),
        **({"feed_share": share} if share and not alone else {}),
    }
