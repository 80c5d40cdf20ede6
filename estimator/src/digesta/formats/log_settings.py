"""A plant file's `[log]` table: how the plant's CSV and Excel logs are laid out."""

import re
from datetime import date
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_validator

from digesta.base.errors import InputError
from digesta.formats.mistakes import checked
from digesta.formats.section import Names, Section, Zone

Columns = Annotated[Names, Field(min_length=1)]


class Source(Section):
    """Where a channel's values stand. `before` and `since` are local dates."""

    column: Columns
    """One column, or several whose mean is taken where all of them have a value."""
    at: str | None = Field(None, pattern=r"^(([01]?\d|2[0-3]):[0-5]\d|24:00)$")
    """The local time of day of each value, in a log that has only dates."""
    before: date | None = None
    since: date | None = None
    any_unit: bool = False
    """Take the numbers as being in the channel's unit, whatever the header says."""


def _as_sources(entry: Any) -> Any:
    entries = entry if isinstance(entry, list | tuple) else [entry]
    return [{"column": item} if isinstance(item, str) else item for item in entries]


Sources = Annotated[tuple[Source, ...], BeforeValidator(_as_sources)]


class Log(Section):
    """Every key may be left out. A column that has a channel's name needs no entry."""

    time: Columns | None = Field(None, max_length=5)
    """One column; or date and time of day; or year, month, day and perhaps hour and minute."""
    date_format: str | None = None
    zone: Zone | None = None
    encoding: str = "utf-8-sig"
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None
    name_column: str | None = None
    value_column: str | None = None
    columns: dict[str, Sources] = Field(default_factory=dict)

    def with_options(self, **options: str | None) -> "Log":
        """With the options that are given in place of the plant file's keys."""
        given = {key: value for key, value in options.items() if value is not None}
        return checked(Log, dict(self) | given, "options")

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str) -> str:
        try:
            "time".encode(encoding)
        except (LookupError, ValueError):
            raise InputError("name an encoding such as cp1252 or utf-16") from None
        return encoding

    @field_validator("date_format")
    @classmethod
    def _date_alone(cls, text: str | None) -> str | None:
        parts = sorted(re.findall("%(.?)", text or "%d%m%Y"), key=str.lower)
        if not re.fullmatch("(dm|[bB]d)[yY]", "".join(parts)):
            raise InputError("give the day, month and year alone, as in %d/%m/%Y")
        return text
