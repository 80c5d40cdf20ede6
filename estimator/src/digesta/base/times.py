"""Times as people and files see them. Within digesta a time is milliseconds since 1970, in UTC."""

from datetime import UTC, datetime, timedelta

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def rfc3339(t_ms: int) -> str:
    return (EPOCH + timedelta(milliseconds=t_ms)).isoformat().replace("+00:00", "Z")
