"""Whether the machine's clock can be trusted to close steps."""

import ctypes
import sys
import time

from digesta.base.times import MS_PER_HOUR

JUMP_MS = 120_000
LONGEST_OUTAGE_MS = 48 * MS_PER_HOUR
EARLIEST_MS = 1_735_689_600_000
"""2025. An earlier clock is that of a gateway which booted without a battery."""
TIME_ERROR = 5


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def is_synchronised() -> bool:
    """What the kernel knows from NTP. Systems other than Linux keep their clocks set."""
    if sys.platform == "linux":
        # A zeroed `struct timex` asks for the state and changes nothing.
        state = ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(512))
        return state not in (-1, TIME_ERROR)
    return True


def _boot_ms() -> int:
    """Constant unless the clock is set."""
    return now_ms() - time.monotonic_ns() // 1_000_000


class ClockGuard:
    def __init__(self, trust_at_start: bool = False) -> None:
        self.fault: str | None = None
        self._trusted_boot_ms = _boot_ms() if trust_at_start else None

    def check(self, watermark_ms: int) -> bool:
        """Whether the clock is sound now. If not, `fault` says why."""
        boot_ms = _boot_ms()
        doubt = self._doubt(boot_ms, watermark_ms)
        self.fault = None if doubt is None or is_synchronised() else doubt
        if self.fault is None:
            self._trusted_boot_ms = boot_ms
        return self.fault is None

    def _doubt(self, boot_ms: int, watermark_ms: int) -> str | None:
        if self._trusted_boot_ms is not None:
            jump_ms = boot_ms - self._trusted_boot_ms
            return f"it jumped by {jump_ms / 1000:.0f} s" if abs(jump_ms) > JUMP_MS else None
        if now_ms() < max(watermark_ms, EARLIEST_MS):
            return "it is in the past"
        if watermark_ms >= 0 and now_ms() > watermark_ms + LONGEST_OUTAGE_MS:
            return "it is over 48 h ahead of the last step"
        return None
