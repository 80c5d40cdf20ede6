"""A digester's 41 states, from PyADM1ODE's initial-state CSV or from a list in their order."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from digesta.base.errors import InputError
from digesta.formats.log_settings import Log
from digesta.formats.logs.labels import Label
from digesta.formats.logs.numbers import NumberReader, decimal_mark
from digesta.formats.logs.sources import open_sheets
from digesta.plant.states import N_STATES, STATE_NAMES

_NAMES = [Label.of(name).name for name in STATE_NAMES]
_SOLVER_UNDERSHOOT = 1e-9


def read_state(path: Path) -> list[float]:
    """The first row under a header that names every state."""
    sheet = open_sheets(path, Log(), lambda row: sum(Label.of(c).name in _NAMES for c in row))[0]
    header = [Label.of(cell).name for cell in sheet.header]
    for state, name in zip(STATE_NAMES, _NAMES, strict=True):
        if header.count(name) != 1:
            raise InputError(f"{path} needs one column {state}, and has {header.count(name)}.")
    columns = [header.index(name) for name in _NAMES]
    chunks = (chunk[columns].dropna(how="all") for chunk in sheet.chunks(columns, "."))
    if (rows := next((chunk for chunk in chunks if len(chunk)), None)) is None:
        raise InputError(f"{path} has no row of values under its header.")
    cells = pd.Series(rows.iloc[0], dtype=object)
    values = NumberReader(decimal_mark(sheet, columns)).values(cells)
    for index in np.flatnonzero(np.isnan(values)):
        raise InputError(f"{path}, line {rows.index[0]}: {STATE_NAMES[index]} is no number.")
    return [float(value) for value in values]


def named_state(values: Sequence[float], place: str) -> dict[str, float]:
    """A tank's table under `[history.states]`."""
    if len(values) != N_STATES:
        raise InputError(f"{place} has {len(values)} values, but ADM1da has {N_STATES} states.")
    state = dict(zip(STATE_NAMES, values, strict=True))
    if min(state["S_cation"], state["S_anion"]) < 0:
        # Earlier releases close the charge balance with a negative ion. Only the difference acts.
        excess = state["S_cation"] - state["S_anion"]
        state |= {"S_cation": max(excess, 0.0), "S_anion": max(-excess, 0.0)}
    for name, value in state.items():
        if value < -_SOLVER_UNDERSHOOT:
            raise InputError(f"{place}: {name} is {value:g}, but cannot be negative.")
    return {name: max(value, 0.0) for name, value in state.items()}
