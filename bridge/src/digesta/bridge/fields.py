"""Numbers and times in a payload. Each reader raises ValueError and says what is wrong."""

import math
import re
from datetime import datetime
from zoneinfo import ZoneInfo

from digesta.bridge.messages import brief

MS_PER_UNIT = {"s": 1e3, "ms": 1.0, "us": 1e-3, "ns": 1e-6}
LAST_MS = 7_258_118_400_000
"""The year 2200. A later time is one in the wrong unit."""
DECIMAL = re.compile(r"[+-]?([0-9]{1,40}(\.[0-9]{0,40})?|\.[0-9]{1,40})([eE][+-]?[0-9]{1,3})?")


def number(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < 1e300:
        raise ValueError(f"{brief(value)} is not a finite number")
    return float(value)


def number_or_text(value: object, decimal_comma: bool = False) -> float:
    """Gateways often send numbers as text."""
    if not isinstance(value, str):
        return number(value)
    text = value.strip()
    if decimal_comma:
        if "." in text and not re.fullmatch(r"[+-]?[1-9][0-9]{0,2}(\.[0-9]{3})+(,[0-9]*)?", text):
            raise ValueError(f"{brief(value)} has a decimal point, but decimal_comma is set")
        text = text.replace(".", "").replace(",", ".")
    if not DECIMAL.fullmatch(text):
        hint = "; a mapping reads it with decimal_comma = true" if "," in text else ""
        raise ValueError(f"{brief(value)} is not a finite number{hint}")
    return number(float(text))


def time_ms(
    value: object, unit: str = "s", zone: str | None = None, pattern: str | None = None
) -> int:
    """Unix time in `unit`, RFC 3339, or text that follows a `strptime` pattern."""
    if isinstance(value, str) and (pattern or not DECIMAL.fullmatch(value)):
        t_ms = _moment(value, zone, pattern).timestamp() * 1e3
    else:
        t_ms = number_or_text(value) * MS_PER_UNIT[unit]
    if not (math.isfinite(t_ms) and 0 <= t_ms < LAST_MS):
        raise ValueError(f"the time {brief(value)} is not between 1970 and 2200; is it in {unit}?")
    return round(t_ms)


def _moment(text: str, zone: str | None, pattern: str | None) -> datetime:
    try:
        moment = datetime.strptime(text, pattern) if pattern else datetime.fromisoformat(text)  # noqa: DTZ007
    except ValueError:
        raise ValueError(f"the time {brief(text)} is not {pattern or 'RFC 3339'}") from None
    if moment.tzinfo is not None:
        return moment
    if zone is None:
        raise ValueError(f"the time {brief(text)} has no offset; add one, or map it with time_zone")
    moment = moment.replace(tzinfo=ZoneInfo(zone))
    if moment.utcoffset() != moment.replace(fold=1).utcoffset():
        raise ValueError(f"the time {brief(text)} occurs twice or never in {zone}")
    return moment
