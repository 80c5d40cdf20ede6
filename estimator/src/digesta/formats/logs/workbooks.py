"""The sheets of an Excel workbook, with each cell as Excel shows it.

That takes the cells' formats, which calamine, though faster than openpyxl, does not give.
"""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, time, timedelta
from functools import cache, lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from digesta.base.errors import InputError
from digesta.formats.logs.sheets import (
    TITLE_ROWS,
    Rank,
    Sheet,
    chunk_rows,
    likeliest_header,
    require_size,
)

MAX_BYTES = 200_000_000
_LITERALS = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]')
"""The parts of a cell's format that say nothing of its value: text, padding, colour and locale."""


def workbook_sheets(path: Path, title: str | None, rank: Rank) -> list[Sheet]:
    """The sheet of this title, or else all."""
    from openpyxl import load_workbook

    with _named_damage(path), zipfile.ZipFile(path) as parts:
        size = sum(part.file_size for part in parts.infolist())
    require_size(path, size, MAX_BYTES)
    with _named_damage(path):
        book = load_workbook(io.BytesIO(path.read_bytes()), read_only=True, data_only=True)
    titles = [sheet.title for sheet in book.worksheets]
    if title is not None and title not in titles:
        raise InputError(f"{path} has no sheet {title!r}, only {', '.join(titles)}.")
    return [_sheet(path, book[name], rank) for name in titles if title in (None, name)]


@contextmanager
def _named_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, LookupError, SyntaxError, ValueError) as error:
        raise InputError(
            f"{path} is no readable workbook ({error}). Save it again, without a password."
        ) from None


def _sheet(path: Path, worksheet: Any, rank: Rank) -> Sheet:
    worksheet.reset_dimensions()  # Some programs write a wrong size, which would cut rows off.
    with _named_damage(path):
        top = [_texts(row) for row in islice(worksheet.iter_rows(), TITLE_ROWS)] or [[]]
    line = 1 + likeliest_header(top, rank)
    header = top[line - 1]

    @cache  # Parsing is nearly all of the time, and a sheet is gone through up to three times.
    def parsed() -> list[pd.DataFrame]:
        with _named_damage(path):
            return list(_frames(worksheet, line + 1, len(header)))

    def chunks(as_text: list[int], _decimal: str) -> Iterator[pd.DataFrame]:
        for cells in parsed():
            yield pd.DataFrame(
                {i: cells[i] if i in as_text else cells[i].infer_objects() for i in cells}
            )

    return Sheet(f"{path}, sheet {worksheet.title}", header, chunks)


def _texts(row: Any) -> list[str]:
    """Up to the last cell that holds something: colours and borders may go on far beyond it."""
    texts = ["" if cell.value is None else str(_as_shown(cell)) for cell in row]
    while texts and not texts[-1]:
        texts.pop()
    return texts


def _frames(worksheet: Any, first_line: int, width: int) -> Iterator[pd.DataFrame]:
    rows = enumerate(worksheet.iter_rows(min_row=first_line, max_col=width), first_line)
    shown = ((line, [*map(_as_shown, row)]) for line, row in rows)
    filled = ((line, cells) for line, cells in shown if cells.count(None) < width)
    while chunk := dict(islice(filled, chunk_rows(width))):
        yield pd.DataFrame(list(chunk.values()), index=list(chunk), dtype=object)


def _as_shown(cell: Any) -> object:
    """A cell's format tells a day from a midnight, and 52 % from 0.52."""
    value = cell.value
    if isinstance(value, datetime):
        # Times filled down a column drift by milliseconds.
        value = (value + timedelta(milliseconds=500)).replace(microsecond=0)
        is_day = value.time() == time.min and "h" not in _codes(cell.number_format)
        return value.date() if is_day else value
    if type(value) in (int, float) and "%" in _codes(cell.number_format):
        return f"{100 * value:.15g}%"
    return value


@lru_cache(maxsize=1000)
def _codes(cell_format: str) -> str:
    return _LITERALS.sub("", cell_format).lower()
