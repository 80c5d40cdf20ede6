"""The plant file's `[[feeds]]` and `[[sensors]]`: everything that a reading can name."""

from functools import cached_property
from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from digesta.formats.filter_settings import Drift, Range
from digesta.formats.section import Name, Section
from digesta.plant.outputs import GAS_FLOWS, OUTPUT_UNITS

_MODEL_UNITS = OUTPUT_UNITS | {"feed": "t/d"}
_SCALES = {("g/L", "mg/L"): 1000.0, ("m3/d", "m3/h"): 1 / 24}
_PLAUSIBLE = {"ph": (2.0, 12.0), "ts": (0.0, 50.0), "vfa": (0.0, 60.0), "tac": (0.0, 60.0)}


class Feed(Section):
    """A substrate that enters the plant, and the channel that reports its rate."""

    name: Name
    substrate: str
    nominal_t_per_d: float = Field(ge=0, le=100_000)
    model: Literal["reported", "nominal", "random_walk", "ou"] = "reported"
    """A reported rate is an input. In the other models it is a state, read by a dose sensor."""
    error_relative: float = Field(0.05, ge=0, le=1)
    """The σ of each step's error about the reported or the nominal rate."""
    walk_t_per_d_per_sqrt_day: PositiveFloat | None = None
    reversion_days: PositiveFloat = 10.0
    strength: Drift | None = None
    """The logarithm of a factor on all that the feed brings; by default the filter's."""

    @property
    def walk(self) -> float:
        return self.walk_t_per_d_per_sqrt_day or max(0.2 * self.nominal_t_per_d, 0.05)


class Sensor(Section):
    name: Name
    measures: str
    """An output of the model, or `feed`."""
    feed: str | None = None
    tanks: tuple[str, ...] = ()
    """Gas flows add up over these, and all else is their mean. By default the first tank."""
    unit: str | None = None
    std: PositiveFloat
    """The noise in the channel's unit, and the floor under the relative noise."""
    std_relative: NonNegativeFloat = Field(0.0, le=1)
    kind: Literal["online", "lab"] = "online"
    interval_minutes: PositiveFloat | None = None
    """How often a reading is expected; by default on every step."""
    range: Range | None = None

    @cached_property
    def scale(self) -> float:
        """The channel's value for one of the model's units."""
        model_unit = _MODEL_UNITS[self.measures]
        return 1.0 if self.unit in (None, model_unit) else _SCALES[model_unit, self.unit or ""]

    @cached_property
    def plausible(self) -> tuple[float, float]:
        low, high = _PLAUSIBLE.get(self.measures, (0.0, 1e7))
        return self.range or (low * self.scale, high * self.scale)

    @property
    def adds_up(self) -> bool:
        return self.measures in GAS_FLOWS

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if self.measures not in _MODEL_UNITS:
            raise ValueError(f"measures is {self.measures!r}; use one of {', '.join(_MODEL_UNITS)}")
        model_unit = _MODEL_UNITS[self.measures]
        units = [model_unit, *(unit for base, unit in _SCALES if base == model_unit)]
        if self.unit is not None and self.unit not in units:
            raise ValueError(f"unit is {self.unit!r}; use one of {units}")
        if (self.measures == "feed") != (self.feed is not None):
            raise ValueError('measures = "feed" and feed = "<its name>" go together')
        return self
