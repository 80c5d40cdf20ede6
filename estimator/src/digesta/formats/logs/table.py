"""One sheet read into arrays: a time for each row, and numbers for each wanted column."""

from array import array
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from digesta.base.arrays import Array, Indices, Mask
from digesta.base.errors import InputError
from digesta.formats.log_settings import Log
from digesta.formats.logs.header import Header, is_wanted
from digesta.formats.logs.labels import Label
from digesta.formats.logs.numbers import NumberReader, decimal_mark
from digesta.formats.logs.sheets import Sheet
from digesta.formats.logs.times import Kind, Kinds, TimeReader, as_written
from digesta.formats.logs.zones import as_first_shown, as_logged

MAX_ROWS_NAMED = 1000


@dataclass
class Column:
    """In a long log, the rows of one name; in a wide one, every row."""

    numbers: NumberReader
    _values: "array[float]" = field(default_factory=lambda: array("d"))
    _rows: "array[int]" = field(default_factory=lambda: array("q"))

    def add(self, cells: "pd.Series[float]", rows: Indices | None = None) -> None:
        self._values.frombytes(self.numbers.values(cells).tobytes())
        if rows is not None:
            self._rows.frombytes(rows.astype(np.int64).tobytes())

    @property
    def values(self) -> Array:
        return np.frombuffer(self._values)

    @property
    def rows(self) -> Indices | slice:
        return np.frombuffer(self._rows, np.int64) if self._rows else slice(None)


class Table:
    """`t_ms` is in UTC, and NaN for a row that is left out."""

    def __init__(self, sheet: Sheet, header: Header, settings: Log, wanted: Collection[Label]):
        header.require_distinct(sheet.name)
        self.name, self._sheet, self._header = sheet.name, sheet, header
        self.columns: dict[Label, Column] = {}
        self.unused = dict.fromkeys(header.unused)
        self.zone = "UTC" if header.labels[header.time[-1]].unit == "utc" else settings.zone
        self._decimal = settings.decimal or decimal_mark(sheet, header.values)
        self._left_out: dict[str, Indices] = {}
        self._day_ms: Array | None = None
        self.t_ms, kinds = self._read(settings, wanted)
        self._apply_zone(kinds)

    def times_at(self, time_of_day_ms: int) -> Array:
        """The rows' times, with those that name only a day put at this local time of it."""
        if self._day_ms is None or self.zone is None:
            return self.t_ms
        on_day = as_first_shown(self._day_ms + time_of_day_ms, self.zone)
        return np.where(np.isnan(on_day + self.t_ms), self.t_ms, on_day)

    def leave_out(self, rows: Mask, reason: str) -> None:
        if rows.any():
            self._left_out[reason] = np.flatnonzero(rows)
            self.t_ms[rows] = np.nan

    def rows_left_out(self) -> Iterator[str]:
        """A line for each, with its time as it was written, for which the sheet is read again."""
        rows = sorted(
            (row, why) for why, rows in self._left_out.items() for row in rows[:MAX_ROWS_NAMED]
        )
        reasons, start = dict(rows[:MAX_ROWS_NAMED]), 0
        chunks = self._chunks()
        while reasons and (chunk := next(chunks, None)) is not None:
            for row in [row for row in reasons if row < start + len(chunk)]:
                cells = chunk.iloc[[row - start]]
                place = f"{self.name}, line {cells.index[0]}"
                self._header.require_same_if_repeated([str(cell) for cell in cells.iloc[0]], place)
                text = as_written(cells[self._header.time])
                yield f"{place}: left out, since its time {text[:60]!r} {reasons.pop(row)}."
            start += len(chunk)
        if (more := sum(map(len, self._left_out.values())) - MAX_ROWS_NAMED) > 0:
            yield f"{self.name}: {more:,} more rows are left out."

    def _chunks(self) -> Iterator[pd.DataFrame]:
        header = self._header
        names = [position for position in (header.name, header.unit) if position is not None]
        for chunk in self._sheet.chunks(header.time + names, self._decimal):
            if chunk[header.time[0]].hasnans:
                chunk = chunk.dropna(how="all", subset=header.time + header.values)
            if len(chunk):
                yield chunk

    def _read(self, settings: Log, wanted: Collection[Label]) -> tuple[Array, Kinds]:
        header = self._header
        times, start = TimeReader(settings.date_format), 0
        for chunk in self._chunks():
            times.add(chunk[header.time])
            if header.name is None:
                for position in header.values:
                    self._column(header.labels[position]).add(chunk[position])
                continue
            for name, rows in _rows_by_name(chunk, header.name, header.unit):
                if is_wanted(label := Label.of(name), wanted):
                    cells = chunk[header.values[0]].iloc[rows]
                    self._column(label).add(cells, start + rows)
                else:
                    self.unused[label] = None
            start += len(chunk)
        return times.finish(self.name)

    def _column(self, label: Label) -> Column:
        return self.columns.setdefault(label, Column(NumberReader(self._decimal)))

    def _apply_zone(self, kinds: Kinds) -> None:
        readable = np.isfinite(self.t_ms)
        counts = np.bincount(kinds[readable], minlength=len(Kind))
        most = {kind: 2 * counts[kind] > counts.sum() for kind in Kind}
        if self.zone is None and most[Kind.UTC]:
            readable &= kinds == Kind.UTC
        if len(self._header.time) not in (1, 3) and not most[Kind.DAY]:
            readable &= kinds != Kind.DAY  # An empty cell for the time of day is no midnight.
        self.leave_out(~readable, "cannot be read")
        if len(readable) and not readable.any():
            raise InputError(
                f"{next(self.rows_left_out())} Nor can any other. Write times such as "
                "2026-05-14T12:00Z or 14.05.2026 12:00, or give the dates' form with --date-format."
            )
        local = readable & (kinds != Kind.UTC)
        if not local.any():
            return
        if self.zone is None:
            raise InputError(
                f"{self.name}: its times have no offset from UTC. Name their zone, such as "
                "Europe/Berlin or UTC, with --zone or with `zone` in the plant file's [log]."
            )
        if most[Kind.DAY]:
            self._day_ms = np.where(kinds == Kind.DAY, self.t_ms, np.nan)
            self.t_ms[local] = as_first_shown(self.t_ms[local], self.zone)
        else:
            self._from_wall_clock(local, self.zone)

    def _from_wall_clock(self, local: Mask, zone: str) -> None:
        # Each name of a long log passes through a repeated hour on its own.
        utc_ms = np.where(local, as_first_shown(self.t_ms, zone), self.t_ms)
        is_long = self._header.name is not None
        for rows in [column.rows for column in self.columns.values()] if is_long else [slice(None)]:
            rows = np.arange(len(local))[rows][local[rows]]
            utc_ms[rows] = as_logged(self.t_ms[rows], zone)
        self.t_ms = utc_ms
        self.leave_out(local & np.isnan(utc_ms), f"is skipped, or repeated out of order, in {zone}")


def _rows_by_name(
    chunk: pd.DataFrame, name: int, unit: int | None
) -> Iterator[tuple[str, Indices]]:
    names = chunk[name].astype(object).fillna("(no name)").astype(str)
    if unit is not None:
        names += (" [" + chunk[unit].dropna().astype(str) + "]").reindex(chunk.index, fill_value="")
    for text, rows in names.groupby(names, sort=False).indices.items():
        yield str(text), np.asarray(rows, np.int64)
