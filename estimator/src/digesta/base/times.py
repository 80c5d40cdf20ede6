"""Times as people and files see them. Within digesta a time is milliseconds since 1970, in UTC."""

from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

MS_PER_MINUTE = 60_000
MS_PER_HOUR = 60 * MS_PER_MINUTE
MS_PER_DAY = 24 * MS_PER_HOUR
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def rfc3339(t_ms: int) -> str:
    return (EPOCH + timedelta(milliseconds=t_ms)).isoformat().replace("+00:00", "Z")


def day_start_ms(t_ms: int, zone: str) -> int:
    """The first moment of the local day that holds this time."""
    local = (EPOCH + timedelta(milliseconds=t_ms)).astimezone(ZoneInfo(zone))
    return (datetime.combine(local.date(), time(), local.tzinfo) - EPOCH) // timedelta(
        milliseconds=1
    )
