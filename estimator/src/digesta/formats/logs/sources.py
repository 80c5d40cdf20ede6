"""The sheets of whatever a user hands over: a file of either kind, or a data frame."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from digesta.base.errors import InputError
from digesta.formats.log_settings import Log
from digesta.formats.logs.csv_files import csv_sheet
from digesta.formats.logs.sheets import Rank, Sheet, chunk_rows
from digesta.formats.logs.workbooks import workbook_sheets


def open_sheets(source: Path | pd.DataFrame, settings: Log, rank: Rank) -> list[Sheet]:
    if isinstance(source, pd.DataFrame):
        return [_frame_sheet(source)]
    if not source.exists():
        raise InputError(f"{source}: there is no such file.")
    if not source.is_file():
        raise InputError(f"{source} is a folder or a pipe. Give each log as a file.")
    if source.suffix.lower() in (".xls", ".ods", ".zip"):
        raise InputError(f"{source}: {source.suffix} is not read. Save the log as .xlsx or .csv.")
    if source.suffix.lower() in (".xlsx", ".xlsm"):
        return workbook_sheets(source, settings.sheet, rank)
    return [csv_sheet(source, settings.encoding, rank)]


def _frame_sheet(frame: pd.DataFrame) -> Sheet:
    if isinstance(frame.index, pd.DatetimeIndex):
        frame = frame.reset_index(names="time", drop="time" in frame.columns)
    elif frame.index.name is not None:
        frame = frame.reset_index(drop=frame.index.name in frame.columns)
    cells = frame.set_axis(range(frame.shape[1]), axis="columns").reset_index(drop=True)

    def chunks(*_: object) -> Iterator[pd.DataFrame]:
        rows = chunk_rows(cells.shape[1])
        return (cells.iloc[start : start + rows] for start in range(0, len(cells), rows))

    return Sheet("The table", [str(name) for name in frame.columns], chunks)
