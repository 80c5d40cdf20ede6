"""Numbers with a decimal point or a decimal comma, settled for a whole file and read exactly."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from math import isnan, nan
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd

from digesta.base.arrays import Array
from digesta.base.errors import InputError
from digesta.formats.logs.sheets import Sheet

_SPACES = " \u00a0\u202f\u2009'’"
_TIDY = {"−": "-", "–": "-"} | dict.fromkeys(_SPACES, ",")
_AS_POINT = {".": str.maketrans(_TIDY), ",": str.maketrans(_TIDY | {",": ".", ".": ","})}
_NUMBER = re.compile(r"[+-]?(?=\.?\d)(\d*|[1-9]\d{0,2}(,\d{3})+)(\.\d*)?([eE][+-]?\d+)?", re.ASCII)
_PLAIN_MARK = {",": ".", ";": ","}
"""By a file's separator: the mark that nobody would take for one of thousands there."""
_SURVEY_ROWS = 100


@lru_cache(maxsize=100_000)
def number(text: str, decimal: str) -> float:
    """NaN unless the text is a number, with any thousands in groups of three."""
    text = text.strip().removesuffix("%").strip("' \u00a0").translate(_AS_POINT[decimal])
    return float(text.replace(",", "")) if _NUMBER.fullmatch(text) else nan


def decimal_mark(sheet: Sheet, columns: list[int]) -> str:
    """The mark that the first telling cells show, such as 7,62 or 1,812.5 but not 1.812."""
    doubt = None
    for chunk in sheet.chunks(columns, "."):
        texts = chunk[columns].select_dtypes(exclude="number")
        for start in range(0, len(texts), _SURVEY_ROWS):
            votes = Counter[str]()
            for line, *cells in texts.iloc[start : start + _SURVEY_ROWS].itertuples():
                for cell in [c for c in cells if isinstance(c, str) and not c.isdigit()]:
                    as_point, as_comma = number(cell, "."), number(cell, ",")
                    if isnan(as_point) != isnan(as_comma):
                        votes["." if isnan(as_comma) else ","] += 1
                    elif as_point != as_comma and not isnan(as_point):
                        doubt = doubt or (line, cell)
            if votes:
                return votes.most_common(1)[0][0]
    mark = _PLAIN_MARK.get(sheet.separator or "")
    if doubt is None or (mark and mark in doubt[1]):
        return mark or "."
    line, cell = doubt
    raise InputError(
        f"{sheet.name}, line {line}: {cell!r} may be {number(cell, '.'):g} or "
        f"{number(cell, ','):g}, and no other value of a channel tells. Give the decimal mark with "
        "--decimal or with `decimal` in the plant file's [log]."
    )


@dataclass
class NumberReader:
    """Reads one column chunk by chunk, and counts what is no number."""

    decimal: str
    read: int = 0
    marked_missing: int = 0
    """Cells such as `---`, `#N/A` or `Bad`, which have no digit."""
    unreadable: int = 0
    example: str = ""
    in_percent: bool = False

    def values(self, cells: "pd.Series[Any]") -> Array:
        if cells.dtype.kind in "fiu":
            values = cells.to_numpy(np.float64, na_value=nan, copy=True)
        else:
            values = self._from_text(cells)
        self.marked_missing += int(np.isinf(values).sum())
        values[np.isinf(values)] = nan
        self.read += int(np.isfinite(values).sum())
        return values

    def _from_text(self, cells: "pd.Series[Any]") -> Array:
        codes, distinct = pd.factorize(cells.to_numpy(object))
        values = np.array([*map(self._value, distinct), nan])  # An empty cell has the code -1.
        counts = np.bincount(codes + 1)[1:]
        for code in np.flatnonzero(np.isnan(values[:-1])):
            text = str(distinct[code]).strip()
            if re.search(r"\d", text) and not text.startswith("#"):
                self.unreadable += int(counts[code])
                if not self.example:
                    self.example = f"{text[:40]!r} in line {cells.index[codes == code][0]}"
            elif text:
                self.marked_missing += int(counts[code])
        return values[codes]

    def _value(self, cell: Any) -> float:
        if isinstance(cell, str):
            value = number(cell, self.decimal)
            self.in_percent |= "%" in cell and not isnan(value)
            return value
        return float(cell) if isinstance(cell, Number) and not isinstance(cell, bool) else nan  # type: ignore[arg-type]
