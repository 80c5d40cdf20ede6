"""From a table's columns to a channel's values, by the plant file's `[log.columns]`."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import reduce
from typing import NamedTuple

import numpy as np

from digesta.base.arrays import Array
from digesta.base.errors import InputError
from digesta.base.times import MS_PER_MINUTE
from digesta.formats.channels import QUANTITIES
from digesta.formats.log_settings import Source
from digesta.formats.logs.labels import Label, plain_unit
from digesta.formats.logs.table import Column, Table
from digesta.formats.logs.zones import as_first_shown, start_of_day
from digesta.formats.units import ENERGIES, FEED_AMOUNTS, FEED_RATES

_UNIT_TABLES = (FEED_AMOUNTS, FEED_RATES, ENERGIES, *(item.units for item in QUANTITIES.values()))
_KNOWN_UNITS = {plain_unit(unit) for table in _UNIT_TABLES for unit in table}


class Series(NamedTuple):
    """Whole milliseconds since 1970 in UTC, and the value at each; NaN where there is none."""

    t_ms: Array
    values: Array


@dataclass(frozen=True)
class Lookup:
    """How to find one channel in a log."""

    channel: str
    unit: str
    at: str
    """The time of day of its values in a log of days, unless a source says otherwise."""
    sources: tuple[Source, ...]
    is_daily_total: bool = False

    @property
    def labels(self) -> list[Label]:
        names = [name for source in self.sources for name in source.column]
        return [Label.of(name) for name in (*names, self.channel)]

    def series(self, table: Table) -> list[Series]:
        """From the columns mapped to the channel, or else from the one with its own name."""
        mapped = list(self._series(table, self.sources))
        return mapped or list(self._series(table, (Source(column=(self.channel,)),)))

    def _series(self, table: Table, sources: tuple[Source, ...]) -> Iterator[Series]:
        for source in sources:
            found = [self._column(table, Label.of(name), source) for name in source.column]
            if not (columns := [column for column in found if column is not None]):
                continue
            if len(columns) < len(found):
                raise InputError(
                    f"{table.name}: {self.channel} is the mean of {', '.join(source.column)}, "
                    f"but {source.column[found.index(None)]!r} is not there."
                )
            hours, minutes = map(int, (source.at or self.at).split(":"))
            t_ms = table.times_at(MS_PER_MINUTE * (60 * hours + minutes))
            if self.is_daily_total and self.at == "00:00" and source.at is None:
                t_ms = start_of_day(t_ms, table.zone or "UTC")
            parts = [
                Series(t_ms[column.rows], _within_dates(column, source, table))
                for column in columns
            ]
            yield parts[0] if len(parts) == 1 else _mean(parts)

    def _column(self, table: Table, wanted: Label, source: Source) -> Column | None:
        labels = [label for label in table.columns if wanted.names(label)]
        if not labels:
            return None
        if len(labels) > 1 and wanted not in labels:
            raise InputError(
                f"{table.name}: {self.channel} may be {labels[0].text!r} or {labels[1].text!r}. "
                "Name one of them in full in the plant file's [log.columns]."
            )
        label = wanted if wanted in labels else labels[0]
        column = table.columns[label]
        unit = "%" if column.numbers.in_percent else label.unit
        units = ["", self.unit, f"{self.unit}/d" if self.is_daily_total else ""]
        is_unit = not wanted.unit or unit in _KNOWN_UNITS  # The brackets of `pH (north)` are none.
        if is_unit and not source.any_unit and unit not in map(plain_unit, units):
            raise InputError(
                f"{table.name}: {label.text!r} is in {unit}, but the plant file has {self.channel} "
                f"in {self.unit or 'no unit'}. Correct its `unit` there, and for an amount also "
                "how it `reports`. If the header is wrong, write in [log.columns]: "
                f'{self.channel} = {{ column = "{label.text}", any_unit = true }}'
            )
        return column


def _within_dates(column: Column, source: Source, table: Table) -> Array:
    def start_ms(day: date) -> float:
        wall_ms = np.array([day], "datetime64[ms]").astype(np.float64)
        return float(as_first_shown(wall_ms, table.zone or "UTC")[0])

    values = column.values
    if source.before is not None:
        values = np.where(table.t_ms[column.rows] < start_ms(source.before), values, np.nan)
    if source.since is not None:
        values = np.where(table.t_ms[column.rows] >= start_ms(source.since), values, np.nan)
    return values


def _mean(parts: list[Series]) -> Series:
    parts = [merged([part])[0] for part in parts]
    t_ms = reduce(np.intersect1d, [part.t_ms for part in parts])
    values = [part.values[np.searchsorted(part.t_ms, t_ms)] for part in parts]
    return Series(t_ms, np.mean(values, axis=0))


def merged(parts: list[Series]) -> tuple[Series, Array]:
    """One series in time order, and the times at which a later value replaced a different one."""
    if len(parts) == 1 and _rising(parts[0].t_ms):
        return parts[0], np.empty(0)  # The usual case: a wide log's channels share their times.
    t_ms, values = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    known = np.flatnonzero(np.isfinite(t_ms) & np.isfinite(values))
    order = known[np.argsort(t_ms[known], kind="stable")]
    t_ms, values = t_ms[order], values[order]
    last = np.diff(t_ms, append=np.inf) > 0
    replaced = ~last & (values != np.roll(values, -1))
    return Series(t_ms[last], values[last]), t_ms[replaced]


def _rising(t_ms: Array) -> bool:
    return bool((t_ms[1:] > t_ms[:-1]).all() and np.isfinite(t_ms[:1]).all())
