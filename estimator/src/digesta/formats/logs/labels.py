"""Column names, compared without regard to letter case, spacing or a unit in brackets."""

import re
import unicodedata
from dataclasses import dataclass, field
from functools import lru_cache

_WITH_UNIT = re.compile(r"(.+?) ?[\[(]([^\[(]*)[\])]")
_SAME_UNITS = {
    **dict.fromkeys(("-", "1", "ph"), ""),
    **{"kg/m3": "g/l", "kg/t": "g/kg", "cfm": "ft3/min", "gpm": "gal/min", "gpd": "gal/d"},
    **{"c": "degc", "f": "degf"},
}


@dataclass(frozen=True)
class Label:
    name: str
    unit: str
    text: str = field(compare=False)
    """As it was written, for messages."""

    @classmethod
    @lru_cache(maxsize=10_000)
    def of(cls, text: str) -> "Label":
        text = " ".join(text.split())
        plain = unicodedata.normalize("NFKC", text).casefold().lstrip('#"\ufeff ').rstrip(':"')
        name, unit = match.groups() if (match := _WITH_UNIT.fullmatch(plain)) else (plain, "")
        return cls(re.sub(r"[ _-]+", "_", name), plain_unit(unit), text)

    def names(self, column: "Label") -> bool:
        """A label without a unit names its column whatever unit that has."""
        return self.name == column.name and self.unit in ("", column.unit)


def plain_unit(unit: str) -> str:
    """One spelling for m³/d, Nm3/day and m^3 / d, and none for a pure number."""
    unit = unicodedata.normalize("NFKC", unit).casefold().replace("°", "deg")
    unit = re.sub(r"[\s^]|caco3|hac|\bfm\b|^n(?=m3)", "", re.sub(r"/ ?(day|tag)$", "/d", unit))
    return "%" if "%" in unit else _SAME_UNITS.get(unit, unit)
