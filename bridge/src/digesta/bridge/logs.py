"""A log for events that a faulty sender or network can repeat without end."""

import contextlib
import time
from collections import Counter

import structlog

QUIET_SECONDS = 60


class QuietLog:
    """Writes each (event, kind) at most once a minute, with a count of those left out."""

    def __init__(self, **context: object) -> None:
        self._log = structlog.get_logger(**context)
        self._quiet_until: dict[tuple[str, str], float] = {}
        self._left_out: Counter[tuple[str, str]] = Counter()

    def info(self, event: str, **fields: object) -> None:
        self._write("info", event, fields)

    def warning(self, event: str, kind: str = "", **fields: object) -> None:
        """`kind` must come from a bounded set, never from a message."""
        key, now = (event, kind), time.monotonic()
        if now < self._quiet_until.get(key, now):
            self._left_out[key] += 1
            return
        self._quiet_until[key] = now + QUIET_SECONDS
        if repeats := self._left_out.pop(key, 0):
            fields["repeats"] = repeats
        self._write("warning", event, fields)

    def _write(self, level: str, event: str, fields: dict[str, object]) -> None:
        # A log on a full disk or a closed pipe must not stop the plant's estimates.
        with contextlib.suppress(OSError):
            getattr(self._log, level)(event, **fields)
