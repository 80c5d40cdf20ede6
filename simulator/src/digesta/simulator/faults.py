"""What can go wrong with a simulated plant, and how it is written on the command line."""

import math
import re
from typing import NamedTuple

from digesta.base.errors import InputError
from digesta.formats.plant_file import PlantFile

EXAMPLES = {
    "drift": "drift:ph=0.05@2",
    "bias": "bias:q_gas=-200@2",
    "frozen": "frozen:ph@2",
    "silent": "silent:ph@2-3",
    "weaker": "weaker:feed_maize=0.2@2",
    "inhibition": "inhibition=0.5@2",
}
OF_CHANNELS = ("drift", "bias", "frozen", "silent")
INHIBITED = ("k_m_ac", "k_m_pro")
"""The uptakes that ammonia and most toxins slow first."""

_DAY = r"\d+\.?\d*|\.\d+"
_FAULT = re.compile(rf"(\w+)(?::([\w.-]+))?(?:=([^@]+))?(?:@({_DAY})(?:-({_DAY}))?)?")


class Fault(NamedTuple):
    """`size` is in the channel's unit (a day, for drift), or the share of strength or rate lost."""

    kind: str
    target: str | None = None
    """A channel, or for `weaker` a feed; without one, every feed is weaker."""
    size: float = 0.0
    start_day: float = 0.0
    end_day: float = math.inf

    @classmethod
    def parse(cls, text: str) -> "Fault":
        """KIND[:TARGET][=SIZE][@DAY[-DAY]]"""
        match = _FAULT.fullmatch(text.strip())
        if not match or match[1] not in EXAMPLES:
            raise InputError(f"--fault is {text!r}. Write one like {', '.join(EXAMPLES.values())}.")
        kind, target, size, start, end = match.groups()
        mistake = InputError(f"--fault is {text!r}. Write it like {EXAMPLES[kind]}.")
        if (size is None) == ("=" in EXAMPLES[kind]):
            raise mistake
        try:
            return cls(kind, target, float(size or 0), float(start or 0), float(end or math.inf))
        except ValueError:
            raise mistake from None

    def __str__(self) -> str:
        target = f":{self.target}" if self.target else ""
        size = f"={self.size:g}" if "=" in EXAMPLES.get(self.kind, "=") else ""
        end = f"-{self.end_day:g}" if self.end_day < math.inf else ""
        return f"{self.kind}{target}{size}@{self.start_day:g}{end}"

    def acts_on(self, day: float) -> bool:
        return self.start_day <= day < self.end_day

    def check(self, config: PlantFile) -> None:
        feeds: list[str | None] = [feed.name for feed in config.feeds]
        targets: dict[str, list[str | None]] = {"weaker": [*feeds, None], "inhibition": [None]}
        allowed = targets.get(self.kind, list(config.channels))
        if self.kind not in EXAMPLES:
            problem = f"use one of {', '.join(EXAMPLES)}"
        elif self.target not in allowed:
            names = ", ".join(filter(None, allowed))
            problem = f"after the colon, name one of {names}" if names else "it takes no target"
        elif not (math.isfinite(self.size) if self.kind in OF_CHANNELS else 0 <= self.size <= 1):
            problem = "its size must be " + ("finite" if self.kind in OF_CHANNELS else "0 to 1")
        elif self.end_day <= self.start_day:
            problem = "it must end after it starts"
        else:
            return
        raise InputError(f"--fault {self}: {problem}.")


class LoadChange(NamedTuple):
    """From `day` on, every feed is this multiple of its nominal rate."""

    factor: float
    day: float

    @classmethod
    def parse(cls, text: str) -> "LoadChange":
        """FACTOR@DAY"""
        match = re.fullmatch(rf"({_DAY})@({_DAY})", text.strip())
        if not match or float(match[1]) > 100:
            raise InputError(
                f"--load-change is {text!r}. Write FACTOR@DAY, like 1.5@2, with a factor up to 100."
            )
        return cls(float(match[1]), float(match[2]))

    def __str__(self) -> str:
        return f"{self.factor:g}@{self.day:g}"
