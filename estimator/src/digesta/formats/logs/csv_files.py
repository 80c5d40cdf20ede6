"""A CSV file, perhaps packed, as a sheet."""

import csv
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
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

MAX_BYTES = 2_000_000_000
SEPARATORS = ",;\t|"
TITLE_CHARACTERS = 100_000
_MOST_GZIP_RATIO = 1032
# Before 3.1, pandas gets the last bit of some numbers wrong unless it is asked not to.
_EXACT: dict[str, Any] = {}
if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1):
    _EXACT["float_precision"] = "round_trip"


def csv_sheet(path: Path, encoding: str, rank: Rank) -> Sheet:
    require_size(path, _unpacked_bytes(path), MAX_BYTES)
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
    rows.sort(key=lambda row: (row[0], -len(row[2])))
    line, separator, header = rows[likeliest_header([row for *_, row in rows], rank)]
    chunks = partial(_chunks, path, encoding, separator, line, len(header))
    return Sheet(str(path), header, chunks, separator)


def _unpacked_bytes(path: Path) -> int:
    """A gzip file ends in its unpacked size, modulo 4 GiB, unless it was cut short."""
    size = path.stat().st_size
    if not _is_packed(path):
        return size
    with path.open("rb") as packed:
        packed.seek(max(size - 4, 0))
        unpacked = int.from_bytes(packed.read(), "little")
    return max(size, unpacked if unpacked < _MOST_GZIP_RATIO * size else 0)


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


def _chunks(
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
            chunksize=chunk_rows(width),
        ):
            require_size(path, text.buffer.tell(), MAX_BYTES)
            chunk.index += header_line + 1
            if (line := chunk[width].first_valid_index()) is not None:
                raise InputError(
                    f"{path}, line {line!s}: the row has more cells than the header's {width}. "
                    f"Put quotes around any cell that holds {separator!r}."
                )
            yield chunk
