"""A series as three compressed CSV files: `<name>.readings`, `<name>.lab` and `<name>.truth`."""

import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from digesta.base.arrays import Array, Indices
from digesta.base.errors import InputError
from digesta.base.times import MS_PER_HOUR, rfc3339
from digesta.plant import N_STATES, STATE_NAMES
from digesta.simulator.recipe import ROWS
from digesta.simulator.series import FEEDS, LAB, SENSORS, Series

_COLUMNS = {
    "readings": (*SENSORS, *FEEDS),
    "lab": LAB,
    "truth": (*STATE_NAMES, "fos_tac", "transient"),
}
_READINGS = ".readings.csv.gz"


def write_series(series: Series, folder: Path) -> None:
    """With every digit, so that the files score as the series does."""
    blocks: dict[str, list[Array]] = {
        "readings": [series.readings, series.reported_t_per_d],
        "lab": [series.lab_mg_l],
        "truth": [series.states, series.fos_tac, series.transient.astype(float)],
    }
    times = pd.Index([rfc3339(t_ms) for t_ms in series.t_ms.tolist()], name="time")
    for kind, columns in _COLUMNS.items():
        table = pd.DataFrame(np.column_stack(blocks[kind]), times, list(columns))
        table = table.astype({"transient": int} if kind == "truth" else {})
        path = folder / f"{series.name}.{kind}.csv.gz"
        table.to_csv(path, compression={"method": "gzip", "compresslevel": 1, "mtime": 0})


def series_names(folder: Path) -> list[str]:
    names = sorted(path.name.removesuffix(_READINGS) for path in folder.glob(f"*{_READINGS}"))
    if not names:
        raise InputError(f"{folder} has no *{_READINGS}. `digesta benchmark --out` writes them.")
    return names


def read_series(folder: Path, name: str) -> Series:
    paths = {kind: folder / f"{name}.{kind}.csv.gz" for kind in _COLUMNS}
    (t_ms, readings), (lab_ms, lab), (truth_ms, truth) = (
        _read(paths[kind], columns) for kind, columns in _COLUMNS.items()
    )
    if not t_ms[0] == lab_ms[0] == truth_ms[0]:
        raise InputError(f"The three files of {folder / name} must have the same times.")
    if not np.isfinite(truth).all():
        line = np.isfinite(truth).all(axis=1).argmin() + 2
        raise InputError(f"{paths['truth']}, line {line}: a truth cannot have an empty cell.")
    sensors, feeds = np.split(readings, [len(SENSORS)], axis=1)
    states, fos_tac, transient = truth[:, :N_STATES], truth[:, -2], truth[:, -1] == 1
    return Series(name, t_ms, sensors, feeds, lab, states, fos_tac, transient)


def _read(path: Path, columns: Sequence[str]) -> tuple[Indices, Array]:
    try:
        # As text, since the parser of some pandas releases loses the last digit.
        table = pd.read_csv(path, usecols=["time", *columns], dtype=object)
        times = pd.to_datetime(table["time"], utc=True, format="ISO8601").dt.as_unit("ms")
        t_ms, values = times.astype("int64").to_numpy(), table[list(columns)].to_numpy(float)
    except (OSError, EOFError, ValueError, zlib.error) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{path} is not in the benchmark's format: {cause}") from None
    if len(t_ms) != ROWS or (np.diff(t_ms) != MS_PER_HOUR).any() or t_ms[0] % MS_PER_HOUR:
        raise InputError(f"{path} must have {ROWS} rows, one for each full hour in order.")
    return t_ms.astype(np.int64), values
