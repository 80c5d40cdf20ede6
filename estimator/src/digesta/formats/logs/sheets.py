"""What CSV files, workbooks and data frames have in common: a header and chunks of cells."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import pandas as pd

from digesta.base.errors import InputError

TITLE_ROWS = 100
CHUNK_CELLS = 400_000

Rank = Callable[[list[str]], int]
"""How much a row looks like the header, up to `FULL_RANK`."""
FULL_RANK = 3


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


def likeliest_header(rows: Sequence[list[str]], rank: Rank) -> int:
    """The position of the first row of the highest rank."""
    ranks = list(takewhile(lambda value: value < FULL_RANK, map(rank, rows)))
    return len(ranks) if len(ranks) < len(rows) else ranks.index(max(ranks))


def chunk_rows(width: int) -> int:
    return max(CHUNK_CELLS // max(width, 1), 1)


def require_size(path: Path, size: int, limit: int) -> None:
    """Both are in bytes, with the file unpacked."""
    if size > limit:
        raise InputError(
            f"{path} holds {size / 1e6:,.0f} MB or is damaged, and the limit for its kind is "
            f"{limit / 1e6:,.0f} MB. Export fewer columns, a shorter period or means by the minute."
        )
