"""Dates and times of day as they are written, before any time zone is applied."""

import re
import sys
from array import array
from collections.abc import Callable
from datetime import UTC, datetime
from enum import IntEnum
from functools import lru_cache, partial
from itertools import chain
from math import nan
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from digesta.base.arrays import Array
from digesta.base.errors import InputError
from digesta.base.times import MS_PER_DAY, MS_PER_MINUTE


class Kind(IntEnum):
    DAY = 0
    LOCAL = 1
    UTC = 2


Kinds = NDArray[np.int8]

_PLAIN_DATES = (
    *("%Y-%m-%d", "%d.%m.%Y", "%d.%m.%y", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d"),
    *(f"%d{gap}{month}{gap}%Y" for gap in " -" for month in ("%b", "%B")),
    *("%d-%b-%y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y"),
)
_DAY_FIRST = (*_PLAIN_DATES, "%d/%m/%Y", "%d/%m/%y", "%d-%m-%Y")
_MONTH_FIRST = (*_PLAIN_DATES, "%m/%d/%Y", "%m/%d/%y", "%m-%d-%Y")
_YEARS = range(1900, 3000)
_CLOCK = re.compile(
    r"(?P<hour>\d\d?):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:[.,]\d+)?))?"
    r"\s*(?:(?P<half>[ap])\.?m\.?|uhr)?\s*(?P<zone>z|utc|gmt|ces?t|mes?z)?"
    r"\s*(?:(?P<sign>[+-])(?P<hours>[01]?\d):?(?P<minutes>[0-5]\d)?)?"
)
_UNIX = re.compile(r"(\d{9,10}|\d{13})([.,]\d+)?")
"""In seconds or in milliseconds."""
_ZONE_HOURS = {"cet": 1, "mez": 1, "cest": 2, "mesz": 2}


def as_written(row: pd.DataFrame) -> str:
    return " ".join(_texts(row.iloc[0].astype(object))).strip()


def _dates_and_clocks(cells: pd.DataFrame) -> tuple[list[str], list[str]]:
    """Dates and times of day apart: few of either are distinct, so each is parsed once."""
    columns = [_texts(cells[position]) for position in cells]
    if len(columns) >= 3:
        columns = [[text.removesuffix(".0") for text in column] for column in columns]
        days = ["-".join(parts).strip("-") for parts in zip(*columns[:3], strict=True)]
        clocks = [_clock_of(*parts) for parts in zip(*columns[3:], strict=True)]
        columns = [days, clocks] if len(columns) > 3 else [days]
    dates, clocks = _cut(columns[0])
    if len(columns) == 1:
        return dates, clocks
    # Either column may hold a whole timestamp, of which the date's is only a midnight.
    own_dates, clocks = _cut(columns[1])
    return [own or date for own, date in zip(own_dates, dates, strict=True)], clocks


def _clock_of(hour: str, minute: str = "0") -> str:
    return f"{hour}:{minute:0>2}" if hour.isdigit() else hour


def _texts(cells: "pd.Series[Any]") -> list[str]:
    values = cells.to_numpy(object, na_value="").tolist()
    return [cell.strip() if type(cell) is str else str(cell) for cell in values]


def _cut(texts: list[str]) -> tuple[list[str], list[str]]:
    """What comes before the hour, and the rest."""
    colons = np.array([text.find(":") for text in texts])
    cuts = np.where(colons > 0, np.maximum(colons - 2, 0), sys.maxsize).tolist()
    return (
        [text[:cut] for text, cut in zip(texts, cuts, strict=True)],
        [text[cut:] for text, cut in zip(texts, cuts, strict=True)],
    )


class TimeReader:
    """Reads times chunk by chunk, both ways round until the whole file has told which is meant."""

    def __init__(self, date_format: str | None) -> None:
        self._orders = [(date_format, *_PLAIN_DATES)] if date_format else [_DAY_FIRST, _MONTH_FIRST]
        self._ms = [array("d") for _ in self._orders]
        self._kinds = array("b")
        self._doubt = ""

    def add(self, cells: pd.DataFrame) -> None:
        if cells.shape[1] == 1 and cells.dtypes.iloc[0].kind == "M":
            self._add_timestamps(cells.iloc[:, 0])
        else:
            self._add_texts(cells)

    def _add_timestamps(self, times: "pd.Series[Any]") -> None:
        """Of a data frame, which need no parsing."""
        ms = (times.to_numpy("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "ms")
        for store in self._ms:
            store.frombytes(ms.round().tobytes())
        self._kinds.extend([Kind.LOCAL if times.dt.tz is None else Kind.UTC] * len(times))

    def _add_texts(self, cells: pd.DataFrame) -> None:
        dates, clocks = _dates_and_clocks(cells)
        *days, date_kinds = _each_once(dates, partial(_date, orders=tuple(self._orders)))
        clock_ms, clock_kinds = _each_once(clocks, _clock)
        for store, day_ms in zip(self._ms, days, strict=True):
            store.frombytes((day_ms + clock_ms).tobytes())
        self._kinds.frombytes(np.maximum(date_kinds, clock_kinds).astype(np.int8).tobytes())
        if not self._doubt and len(rows := np.flatnonzero(abs(days[0] - days[-1]) > 0)):
            self._doubt = f"line {cells.index[rows[0]]}: {dates[rows[0]].strip()!r}"

    def finish(self, place: str) -> tuple[Array, Kinds]:
        """Milliseconds since 1970 on the clock that each row's kind names; NaN if unreadable."""
        readings = [np.frombuffer(store) for store in self._ms]
        counts = [int(np.isfinite(ms).sum()) for ms in readings]
        if self._doubt and counts[0] == counts[-1]:
            raise InputError(
                f"{place}, {self._doubt} may have its day or its month first, and no other date "
                'tells. Give "%d/%m/%Y" or "%m/%d/%Y" with --date-format or with `date_format` '
                "in the plant file's [log]."
            )
        return readings[int(np.argmax(counts))], np.frombuffer(self._kinds, np.int8)


def _each_once(texts: list[str], parse: Callable[[str], tuple[float, ...]]) -> Array:
    codes, distinct = pd.factorize(np.array(texts, object))
    parsed = np.fromiter(chain.from_iterable(map(parse, distinct)), np.float64)
    return parsed.reshape(len(distinct), -1)[codes].T


def _date(text: str, orders: tuple[tuple[str, ...], ...]) -> tuple[float, ...]:
    """The time by each order of day and month, then its kind."""
    if _UNIX.fullmatch(text):
        unix = float(text.replace(",", "."))
        return (*[round(unix if unix >= 1e12 else 1000 * unix)] * len(orders), Kind.UTC)
    if re.fullmatch(r"\d{0,7}([.,]\d*)?", text):  # A count of something, but of what?
        return (*[nan] * len(orders), Kind.DAY)
    return (*[_midnight_ms(text.strip("Tt_,' "), formats) for formats in orders], Kind.DAY)


@lru_cache(maxsize=100_000)
def _midnight_ms(text: str, formats: tuple[str, ...]) -> float:
    # Trying a format is slow, and most are ruled out by their punctuation.
    for date_format in (item for item in formats if _punctuation(item) == _punctuation(text)):
        try:
            day = datetime.strptime(text, date_format).replace(tzinfo=UTC)
        except ValueError:
            continue
        if day.year in _YEARS:
            return 1000 * day.timestamp()
    return nan


@lru_cache(maxsize=100)
def _punctuation(text: str) -> str:
    return re.sub(r"[%\w\s]", "", text)


@lru_cache(maxsize=100_000)
def _clock(text: str) -> tuple[float, Kind]:
    """Milliseconds after the date's midnight, less any offset from UTC."""
    if not text:
        return 0, Kind.DAY
    if not (found := _CLOCK.fullmatch(text.lower().strip("t_ "))):
        return nan, Kind.LOCAL
    hour = int(found["hour"])
    if found["half"]:
        hour = hour % 12 + 12 * (found["half"] == "p") if hour <= 12 else 25
    seconds = 3600 * hour + 60 * int(found["minute"])
    ms = 1000 * seconds + round(1000 * float((found["second"] or "0").replace(",", ".")))
    if ms > MS_PER_DAY:
        return nan, Kind.LOCAL
    offset_min = 60 * int(found["hours"] or 0) + int(found["minutes"] or 0)
    offset_min *= -1 if found["sign"] == "-" else 1
    offset_min += 60 * _ZONE_HOURS.get(found["zone"], 0)
    return ms - MS_PER_MINUTE * offset_min, Kind.UTC if found["zone"] or found[
        "sign"
    ] else Kind.LOCAL
