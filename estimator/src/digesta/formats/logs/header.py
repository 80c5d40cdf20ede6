"""What each column of a sheet holds."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from digesta.base.errors import InputError
from digesta.formats.log_settings import Log
from digesta.formats.logs.labels import Label

_DATES, _CLOCKS = ("date", "datum"), ("time", "zeit", "uhrzeit")
_DAY_PARTS = (("year", "month", "day"), ("jahr", "monat", "tag"))
USUAL_TIMES = (
    *((name,) for name in ("timestamp", "time stamp", "zeitstempel", "datetime", "date time")),
    *((name,) for name in ("date/time", "datum/zeit", "datum/uhrzeit")),
    *((date, clock) for date in _DATES for clock in _CLOCKS),
    ("year", "month", "day", "hour", "minute"),
    *((*day, clock) for day in _DAY_PARTS for clock in (*_CLOCKS, "hour", "stunde")),
    *((name,) for name in _CLOCKS + _DATES),
    *_DAY_PARTS,
)
USUAL_NAMES = ("channel", "tag", "name", "sensor", "variable", "parameter", "kanal", "messstelle")
USUAL_VALUES = ("value", "wert", "messwert")
USUAL_UNITS = ("unit", "einheit")


@dataclass(frozen=True)
class Header:
    """Positions of columns. A wide log has a column for each channel, a long one a row."""

    labels: list[Label]
    time: list[int]
    values: list[int]
    name: int | None = None
    unit: int | None = None

    @classmethod
    def of(cls, row: list[str], settings: Log, wanted: Collection[Label]) -> "Header":
        labels = [Label.of(text) for text in row]
        time = _first(labels, [settings.time or (), *USUAL_TIMES])
        name = _one(labels, [settings.name_column, *USUAL_NAMES], taken=time)
        value = _one(labels, [settings.value_column, *USUAL_VALUES], taken=time)
        if name is not None and value is not None:
            return cls(labels, time, [value], name, _one(labels, USUAL_UNITS, taken=time))
        return cls(labels, time, [i for i, label in enumerate(labels) if is_wanted(label, wanted)])

    @property
    def rank(self) -> int:
        return bool(self.time) + 2 * bool(self.values)

    @property
    def unused(self) -> list[Label]:
        used = {*self.time, *self.values, self.name, self.unit}
        return [label for i, label in enumerate(self.labels) if i not in used and label.name]

    def lacks(self, place: str, wanted: Collection[Label]) -> str | None:
        """Why this is no log's header, if it is not."""
        if not self.values:
            return (
                f"{place}: no column is a channel of the plant. It has {listed(self.labels)}; "
                f"expected are {listed(wanted)}. Map its columns in the plant file's [log.columns]."
            )
        if not self.time:
            return (
                f"{place}: there is no `time` column among {listed(self.labels)}. "
                "Name it with `time` in the plant file's [log]."
            )
        return None

    def require_distinct(self, place: str) -> None:
        for label in (self.labels[i] for i in self.time + self.values):
            if self.labels.count(label) > 1:
                raise InputError(f"{place}: two columns are called {label.text!r}. Rename one.")

    def require_same_if_repeated(self, row: list[str], place: str) -> None:
        """Exports that were joined into one file each bring their header along."""
        labels = [Label.of(text) for text in row]
        moved = any(labels[i] != self.labels[i] for i in self.time + self.values)
        if moved and self.labels[self.time[0]] in labels:
            raise InputError(f"{place}: a second header has other columns. Split the file there.")


def is_wanted(column: Label, wanted: Collection[Label]) -> bool:
    return any(label.names(column) for label in wanted)


def listed(labels: Collection[Label], most: int = 30) -> str:
    names = [repr(label.text[:60]) for label in labels if label.name]
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more or "nothing"


def _first(labels: list[Label], choices: Iterable[tuple[str, ...]]) -> list[int]:
    """The positions of the first choice whose columns are all there."""
    for choice in filter(None, choices):
        found = [_position(labels, Label.of(name)) for name in choice]
        if None not in found:
            return [position for position in found if position is not None]
    return []


def _one(labels: list[Label], names: Iterable[str | None], taken: list[int]) -> int | None:
    found = (_position(labels, Label.of(name)) for name in names if name)
    return next((position for position in found if position not in (None, *taken)), None)


def _position(labels: list[Label], wanted: Label) -> int | None:
    return next((i for i, label in enumerate(labels) if wanted.names(label)), None)
