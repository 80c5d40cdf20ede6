"""CSV files, workbooks and data frames, each as a header and chunks of cells."""

import csv
import gzip
import io
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from digesta.base.errors import InputError
from digesta.formats.log_settings import Log

MAX_TEXT_BYTES = 2_000_000_000
MAX_WORKBOOK_BYTES = 200_000_000
"""Both limits count a file as unpacked."""
SEPARATORS = ",;\t|"
TITLE_ROWS = 100
TITLE_CHARACTERS = 100_000
CHUNK_CELLS = 400_000
_MOST_GZIP_PACKS = 1032
# Before 3.1, pandas gets the last bit of some numbers wrong unless it is asked not to.
_EXACT: dict[str, Any] = {}
if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1):
    _EXACT["float_precision"] = "round_trip"

Rank = Callable[[list[str]], int]
"""How much a row looks like the header."""


@dataclass(frozen=True)
class Sheet:
    name: str
    header: list[str]
    chunks: Callable[[list[int], str], Iterator[pd.DataFrame]]
    """The rows under the header, by line number and column position.

    It takes the columns whose text must stay text, and the decimal mark by which others may come
    as numbers.
    """
    separator: str | None = None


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
        return _workbook_sheets(source, settings, rank)
    return [_text_sheet(source, settings.encoding, rank)]


def _require_size(path: Path, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(
            f"{path} holds {size / 1e6:,.0f} MB or is damaged, and the limit for its kind is "
            f"{limit / 1e6:,.0f} MB. Export fewer columns, a shorter period or means by the minute."
        )


def _frame_sheet(frame: pd.DataFrame) -> Sheet:
    if isinstance(frame.index, pd.DatetimeIndex):
        frame = frame.reset_index(names="time", drop="time" in frame.columns)
    elif frame.index.name is not None:
        frame = frame.reset_index(drop=frame.index.name in frame.columns)
    cells = frame.set_axis(range(frame.shape[1]), axis="columns").reset_index(drop=True)
    return Sheet("The table", [str(name) for name in frame.columns], lambda *_: iter([cells]))


def _text_sheet(path: Path, encoding: str, rank: Rank) -> Sheet:
    _require_size(path, _text_bytes(path), MAX_TEXT_BYTES)
    with _opened(path, encoding) as text:
        top = text.read(TITLE_CHARACTERS)
    if not top.strip():
        raise InputError(f"{path} is empty.")
    rows = [
        (line, separator, row)
        for separator in SEPARATORS
        for line, row in enumerate(
            islice(csv.reader(io.StringIO(top), delimiter=separator), TITLE_ROWS), 1
        )
    ]
    line, separator, header = max(rows, key=lambda row: (rank(row[2]), -row[0], len(row[2])))
    chunks = partial(_text_chunks, path, encoding, separator, line, len(header))
    return Sheet(str(path), header, chunks, separator)


def _text_bytes(path: Path) -> int:
    """A gzip file ends in its unpacked size, modulo 4 GiB, unless it was cut short."""
    size = path.stat().st_size
    if not _is_packed(path):
        return size
    with path.open("rb") as packed:
        packed.seek(max(size - 4, 0))
        unpacked = int.from_bytes(packed.read(), "little")
    return max(size, unpacked if unpacked < _MOST_GZIP_PACKS * size else 0)


def _is_packed(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


@contextmanager
def _opened(path: Path, encoding: str) -> Iterator[Any]:
    try:
        with (gzip.open if _is_packed(path) else open)(path, "rt", encoding=encoding) as text:
            yield text
    except UnicodeError:
        raise InputError(
            f"{path} is not {encoding.removesuffix('-sig')} text. Name its encoding with "
            "--encoding, or with `encoding` in the plant file's [log]. A western Excel saves CSV "
            'as cp1252, and "Unicode text" as utf-16.'
        ) from None
    except (EOFError, gzip.BadGzipFile, zlib.error, pd.errors.ParserError) as error:
        raise InputError(f"{path} is damaged: {str(error).strip()}") from None


def _text_chunks(
    path: Path,
    encoding: str,
    separator: str,
    header_line: int,
    width: int,
    as_text: list[int],
    decimal: str,
) -> Iterator[pd.DataFrame]:
    with _opened(path, encoding) as text:
        for chunk in pd.read_csv(
            text,
            sep=separator,
            decimal=decimal,
            skiprows=header_line,
            names=range(width + 1),  # One to spare, to see cells that have slipped sideways.
            index_col=False,
            dtype=dict.fromkeys(as_text, object),
            keep_default_na=False,
            na_values=[""],
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
            **_EXACT,
            chunksize=max(CHUNK_CELLS // (width + 1), 1),
        ):
            _require_size(path, text.buffer.tell(), MAX_TEXT_BYTES)
            chunk.index += header_line + 1
            if (line := chunk[width].first_valid_index()) is not None:
                raise InputError(
                    f"{path}, line {line!s}: the row has more cells than the header's {width}. "
                    f"Put quotes around any cell that holds {separator!r}."
                )
            yield chunk


def _workbook_sheets(path: Path, settings: Log, rank: Rank) -> list[Sheet]:
    sheets = []
    with _workbook(path) as book:
        titles = [sheet.title for sheet in book.worksheets]
        if settings.sheet is not None and settings.sheet not in titles:
            raise InputError(f"{path} has no sheet {settings.sheet!r}, only {', '.join(titles)}.")
        for title in titles if settings.sheet is None else [settings.sheet]:
            top = islice(_rows(book[title], 1), TITLE_ROWS)
            rows = [["" if cell is None else str(cell) for cell in row] for row in top] or [[]]
            line, header = max(enumerate(rows, 1), key=lambda row: rank(row[1]))
            chunks = partial(_workbook_chunks, path, title, line, len(header))
            sheets.append(Sheet(f"{path}, sheet {title}", header, chunks))
    return sheets


@contextmanager
def _workbook(path: Path) -> Iterator[Any]:
    from openpyxl import load_workbook

    try:
        with zipfile.ZipFile(path) as parts:
            size = sum(part.file_size for part in parts.infolist())
        _require_size(path, size, MAX_WORKBOOK_BYTES)
        with closing(load_workbook(path, read_only=True, data_only=True)) as book:
            yield book
    except (zipfile.BadZipFile, zlib.error, KeyError, SyntaxError) as error:
        raise InputError(
            f"{path} is no readable workbook ({error}). Save it again, without a password."
        ) from None


def _workbook_chunks(
    path: Path, title: str, header_line: int, width: int, *_: object
) -> Iterator[pd.DataFrame]:
    with _workbook(path) as book:
        rows, line = _rows(book[title], header_line + 1, width), header_line + 1
        while chunk := list(islice(rows, max(CHUNK_CELLS // 20 // width, 1))):
            yield pd.DataFrame(chunk, index=range(line, line + len(chunk)), dtype=object)
            line += len(chunk)


def _rows(sheet: Any, first_line: int, width: int | None = None) -> Iterator[list[object]]:
    sheet.reset_dimensions()  # Some programs write a wrong size, which would cut rows off.
    for row in sheet.iter_rows(min_row=first_line, max_col=width):
        yield [_as_shown(cell) for cell in row]


def _as_shown(cell: Any) -> object:
    """A cell's format tells a day from a midnight, and 52 % from 0.52."""
    value = cell.value
    if isinstance(value, datetime):
        # Times filled down a column drift by milliseconds.
        value = (value + timedelta(milliseconds=500)).replace(microsecond=0)
        is_day = "h" not in cell.number_format.lower() and value.time() == datetime.min.time()
        return value.date() if is_day else value
    if isinstance(value, int | float) and cell.number_format.endswith("0%"):
        return f"{100 * value:.15g}%"
    return value
