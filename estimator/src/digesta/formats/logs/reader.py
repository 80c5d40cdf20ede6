"""A plant's logs, read into one series for each channel."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from digesta.base.errors import InputError
from digesta.base.times import MS_PER_DAY, rfc3339
from digesta.formats.channels import Feed, Sensor
from digesta.formats.log_settings import Log
from digesta.formats.logs.header import Header, listed
from digesta.formats.logs.labels import Label
from digesta.formats.logs.series import Lookup, Series, merged
from digesta.formats.logs.sources import open_sheets
from digesta.formats.logs.table import Table
from digesta.formats.plant_file import PlantFile

YEAR_MS = 365.25 * MS_PER_DAY
MAX_YEARS = 25
MAX_STEPS = 3_000_000

LogSource = Path | str | pd.DataFrame


@dataclass(frozen=True)
class PlantLog:
    series: Mapping[str, Series]
    """By channel, each in time order with no time twice."""
    first_ms: int
    last_ms: int
    notes: tuple[str, ...]
    """All that was left out, in sentences for the user."""

    def steps(self, step_ms: int) -> int:
        return -self.first_ms // step_ms - -self.last_ms // step_ms + 1


def read_logs(sources: Iterable[LogSource], config: PlantFile) -> PlantLog:
    """Read CSV files, workbooks and data frames as `config.log` describes them."""
    lookups = [_lookup(channel, config.log) for channel in config.channels.values()]
    wanted = dict.fromkeys(label for lookup in lookups for label in lookup.labels)
    notes: list[str] = []
    tables = [table for source in sources for table in _tables(source, config.log, wanted, notes)]
    _leave_out_strays(tables)
    for table in tables:
        notes += [*table.rows_left_out(), *_cells_left_out(table)]
    series = {}
    for lookup in lookups:
        parts = [part for table in tables for part in lookup.series(table)]
        if parts and np.isfinite((found := _merged(lookup.channel, parts, notes)).values).any():
            series[lookup.channel] = found
    if not series:
        names = ", ".join(table.name for table in tables) or "No log is given"
        raise InputError(" ".join([f"{names}: no row has a value of a channel.", *notes[:3]]))
    if absent := [name for name in config.channels if name not in series]:
        notes.append(f"The logs have no values of {', '.join(absent)}.")
    return PlantLog(series, *_span_ms(tables, series, config.step_ms), tuple(notes))


def _lookup(channel: Feed | Sensor, settings: Log) -> Lookup:
    """In a log of days, a feed holds from its time on, and a meter's mean looks back from it."""
    if isinstance(channel, Feed):
        at = "00:00"
    else:
        at = "08:00" if channel.kind == "lab" and not channel.over_interval else "24:00"
    sources = settings.columns.get(channel.name, ())
    return Lookup(channel.name, channel.unit, at, sources, channel.reports == "daily_total")


def _tables(
    source: LogSource, settings: Log, wanted: Mapping[Label, None], notes: list[str]
) -> list[Table]:
    """A workbook may have sheets of other things, as long as one is a log."""
    source = source if isinstance(source, pd.DataFrame) else Path(source)
    tables, refusals = [], []
    for sheet in open_sheets(source, settings, lambda row: Header.of(row, settings, wanted).rank):
        header = Header.of(sheet.header, settings, wanted)
        if refusal := header.lacks(sheet.name, wanted):
            refusals.append(refusal)
        else:
            tables.append(Table(sheet, header, settings, wanted))
    if not tables:
        raise InputError(" ".join(refusals))
    notes += refusals
    return tables


def _leave_out_strays(tables: list[Table]) -> None:
    """A mistyped year would otherwise cost years of steps without a reading."""
    t_ms = np.unique(np.concatenate([[np.nan], *(table.t_ms for table in tables)]))[:-1]
    if len(t_ms) > 1:
        apart = np.concatenate([[True], np.diff(t_ms) > YEAR_MS, [True]])
        strays = t_ms[apart[:-1] & apart[1:]]
        for table in tables:
            table.leave_out(np.isin(table.t_ms, strays), "is over a year from every other")


def _cells_left_out(table: Table) -> Iterator[str]:
    if table.unused:
        names = listed(table.unused)
        yield f"{table.name}: not used, since they are no channel ({len(table.unused):,}): {names}."
    for label, column in table.columns.items():
        numbers, place = column.numbers, f"{table.name}, {label.text!r}"
        if numbers.unreadable > numbers.read:
            raise InputError(
                f"{place}: most cells, such as {numbers.example}, are no numbers with the file's "
                f"decimal mark, {numbers.decimal!r}. Write every number in the same way."
            )
        if numbers.unreadable:
            yield f"{place}: {numbers.unreadable:,} dropped as no number, first {numbers.example}."
        if numbers.marked_missing:
            yield f"{place}: {numbers.marked_missing:,} dropped as text that marks a missing value."


def _merged(channel: str, parts: list[Series], notes: list[str]) -> Series:
    series, replaced_ms = merged(parts)
    if len(replaced_ms):
        count, first = len(replaced_ms), rfc3339(int(replaced_ms[0]))
        if count > len(series.t_ms):
            raise InputError(
                f"{channel} has several different values at most of its times, such as {first}. "
                "Give each row its full time; `time` in the plant file's [log] names the columns."
            )
        notes.append(
            f"{channel}: {count:,} replaced by a later row of that time, first at {first}."
        )
    return series


def _span_ms(tables: list[Table], series: Mapping[str, Series], step_ms: int) -> tuple[int, int]:
    times = [table.t_ms for table in tables] + [item.t_ms for item in series.values()]
    first_ms = int(min(np.fmin.reduce(t_ms, initial=np.inf) for t_ms in times))
    last_ms = int(max(np.fmax.reduce(t_ms, initial=-np.inf) for t_ms in times))
    if last_ms - first_ms > min(MAX_YEARS * YEAR_MS, MAX_STEPS * step_ms):
        raise InputError(
            f"The logs run from {rfc3339(first_ms)} to {rfc3339(last_ms)}, and the limit is "
            f"{MAX_YEARS} years or {MAX_STEPS:,} steps. Remove rows with a wrong date, or take "
            "a longer step."
        )
    return first_ms, last_ms
