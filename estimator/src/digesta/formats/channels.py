"""The plant file's `[[feeds]]` and `[[sensors]]`: everything that a reading can name."""

from collections.abc import Collection
from math import inf
from typing import Any, Literal, NamedTuple, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from digesta.formats import units
from digesta.formats.filter_settings import Drift, Range
from digesta.formats.section import Name, Section
from digesta.formats.tank_settings import TEMPERATURE_RANGE_C
from digesta.formats.units import GasReference, Units
from digesta.plant.outputs import GAS_FLOWS, OUTPUT


class Quantity(NamedTuple):
    units: Units
    possible: tuple[float, float] = (0.0, inf)
    """In the model's unit."""
    totals: Units | None = None
    """The units of its sum over time, if it is a flow."""


QUANTITIES = {
    **dict.fromkeys(GAS_FLOWS, Quantity(units.GAS_RATES, totals=units.GAS_VOLUMES)),
    "chp_power": Quantity(units.POWERS, totals=units.ENERGIES),
    "gas_store": Quantity(units.GAS_VOLUMES | units.PERCENT),
    **dict.fromkeys(("ch4_percent", "co2_percent"), Quantity(units.PERCENT, (1, 99))),
    "o2_percent": Quantity(units.PERCENT, (-1, 25)),
    "ph": Quantity({"": 1.0}, (2, 12)),
    "calibration": Quantity({"": 1.0}, (0, 1e15)),
    "temperature": Quantity(units.TEMPERATURES, TEMPERATURE_RANGE_C),
    "ts": Quantity(units.SOLIDS, (0.01, 50)),
    "vfa": Quantity(units.CONCENTRATIONS, (0, 60)),
    **dict.fromkeys(("fos_titrated", "tac"), Quantity(units.CONCENTRATIONS, (0.05, 60))),
    "fos_tac": Quantity({"": 1.0}, (0, 100)),
    "fos_tac_titrated": Quantity({"": 1.0}, (0.01, 100)),
    "nh4_n": Quantity(units.CONCENTRATIONS, (0.01, 20)),
    "feed": Quantity(units.MASS_RATES),
    "substrate_cod": Quantity(units.CONCENTRATIONS, (0.5, 3000)),
    **dict.fromkeys(("substrate_ts", "substrate_vs"), Quantity(units.SOLIDS, (0.05, 100))),
}
SUBSTRATE_ANALYSES = ("substrate_cod", "substrate_ts", "substrate_vs")
INPUTS = ("temperature", "o2_percent", "calibration")
"""These are taken as they are, and not weighed against a prediction."""

FeedModel = Literal["reported", "nominal", "random_walk", "ou"]

_TOTALS = ("daily_total", "totaliser")
_OUTPUT_BEHIND = {"chp_power": "q_ch4", "gas_store": "q_gas"}
_ONLY_FOR = {
    "feed": ("feed", *SUBSTRATE_ANALYSES),
    "nominal": SUBSTRATE_ANALYSES,
    "reference": (*GAS_FLOWS, "gas_store"),
    "efficiency": ("chp_power",),
    "consumers": ("gas_store",),
    "capacity_m3": ("gas_store",),
    "probe": ("calibration",),
    "gain": (*GAS_FLOWS, "chp_power", "gas_store", "ch4_percent", "co2_percent"),
}


class Channel(Section):
    name: Name
    range: Range | None = None
    """In the channel's unit. A value at either end is pegged, but for the zero of a flow."""
    modulus: PositiveFloat | None = None
    """Where a totaliser wraps round to zero."""
    stale_after_hours: float = Field(24.0, gt=0, le=1e6)
    """How long a value that is held stays good."""

    def _check_unit(self, unit: str, known: Collection[str], reports: str) -> None:
        if unit not in known:
            choices = ", ".join(filter(None, known)) or "none"
            raise ValueError(f'unit is {unit!r}; with reports = "{reports}" use {choices}')
        if self.modulus is not None and reports != "totaliser":
            raise ValueError('modulus needs reports = "totaliser"')


class Feed(Channel):
    """A substrate that enters the plant, and the channel that reports how much."""

    substrate: str
    nominal_t_per_d: float = Field(ge=0, le=100_000)
    reports: Literal["rate", "doses", "daily_total", "totaliser"] = "rate"
    unit: str = "t/d"
    when_stale: Literal["recent_mean", "none", "nominal"] = "recent_mean"
    model: FeedModel = "reported"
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

    def tonnes_per_unit(self, density_kg_m3: float) -> float:
        """One of the channel's unit in t, or in t/d if it is a rate."""
        by_volume = self.unit.split("/")[0] in units.FEED_VOLUMES
        size = (units.FEED_AMOUNTS | units.FEED_RATES)[self.unit]
        return size * density_kg_m3 / 1000 if by_volume else size

    @model_validator(mode="before")
    @classmethod
    def _amounts_are_tonnes(cls, table: Any) -> Any:
        is_amount = isinstance(table, dict) and table.get("reports", "rate") != "rate"
        return {"unit": "t"} | table if is_amount else table

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        known = units.FEED_RATES if self.reports == "rate" else units.FEED_AMOUNTS
        self._check_unit(self.unit, known, self.reports)
        return self


class Sensor(Channel):
    measures: str
    """One of `QUANTITIES`."""
    feed: str | None = None
    tanks: tuple[str, ...] = ()
    """Gas flows add up over these, and all else is their mean. By default the first tank."""
    reports: Literal["value", "mean", "daily_total", "totaliser", "held", "on_change"] = "value"
    unit: str = ""
    std: NonNegativeFloat = 0.0
    """The noise in the channel's unit, and the floor under the relative noise."""
    std_relative: NonNegativeFloat = Field(0.0, le=1)
    kind: Literal["online", "lab"] = "online"
    interval_minutes: float | None = Field(None, ge=1 / 60, le=1e6)
    """How often a reading is expected; by default on every step."""
    frozen_after_hours: float = Field(48.0, gt=0, allow_inf_nan=True)
    reference: GasReference | None = None
    gain: Drift | None = None
    """The logarithm of a lasting error of this instrument's scale."""
    probe: str | None = None
    """The pH channel whose calibrations this one reports."""
    efficiency: float | None = Field(None, ge=0.1, le=0.7)
    """Electrical."""
    consumers: tuple[str, ...] = ()
    """The meters of all that draws on a gas store."""
    capacity_m3: PositiveFloat | None = None
    nominal: PositiveFloat | None = None
    """What an analysis gives for the substrate as the plant file describes it."""

    @property
    def output(self) -> str | None:
        """The output of the model that the sensor sees."""
        return self.measures if self.measures in OUTPUT else _OUTPUT_BEHIND.get(self.measures)

    @property
    def adds_up(self) -> bool:
        return self.output in GAS_FLOWS

    @property
    def is_total(self) -> bool:
        return self.reports in _TOTALS or self.measures == "gas_store"

    @property
    def over_interval(self) -> bool:
        return self.is_total or self.reports == "mean"

    @property
    def scale(self) -> float:
        """The channel's value for one of the model's units; for a total, one that lasts a day."""
        size = self._units[self.unit]
        if self.capacity_m3 and self.unit == "%":
            size = self.capacity_m3 / 100
        if self.efficiency:
            size /= self.efficiency * units.METHANE_KWH_PER_M3
        return 1 / (size * (self.reference.normal_m3_per_m3 if self.reference else 1))

    def from_celsius(self, temperature_c: float) -> float:
        return temperature_c * self.scale + units.FREEZING_POINTS.get(self.unit, 0.0)

    def to_celsius(self, value: float) -> float:
        return (value - self.from_celsius(0.0)) / self.scale

    @property
    def plausible(self) -> tuple[float, float]:
        if self.range:
            return self.range
        low, high = QUANTITIES[self.measures].possible
        if self.measures == "temperature":
            return self.from_celsius(low), self.from_celsius(high)
        # Noise takes readings of nothing below zero. Dropping those would bias the rest upward.
        return low * self.scale or -4 * self.std, high * self.scale

    @property
    def _units(self) -> Units:
        quantity = QUANTITIES[self.measures]
        return quantity.totals if self.is_total and quantity.totals else quantity.units

    @model_validator(mode="before")
    @classmethod
    def _usual_unit(cls, table: Any) -> Any:
        """A concentration has none: a TAC of 9 and one of 9,000 are both common."""
        quantity = isinstance(table, dict) and QUANTITIES.get(str(table.get("measures")))
        if not quantity or quantity.units is units.CONCENTRATIONS:
            return table
        known = table.get("reports") in _TOTALS and quantity.totals
        return {"unit": next(iter(known or quantity.units))} | table

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if self.measures not in QUANTITIES:
            raise ValueError(f"measures is {self.measures!r}; use one of {', '.join(QUANTITIES)}")
        for key, kinds in _ONLY_FOR.items():
            if getattr(self, key) and self.measures not in kinds:
                raise ValueError(f"{key} is only for {', '.join(kinds)}; remove it")
        if self.reports not in self._ways:
            raise ValueError(f"reports is {self.reports!r}; use one of {', '.join(self._ways)}")
        for key, (needed, hint) in self._needs.items():
            if needed and not getattr(self, key):
                raise ValueError(f"{key} is {'0 or ' * (key == 'std')}missing; give {hint}")
        self._check_unit(self.unit, self._units, self.reports)
        return self

    @property
    def _ways(self) -> tuple[str, ...]:
        """How this quantity can be reported."""
        if self.measures == "calibration":
            return ("value",)
        if self.measures in (*INPUTS, "gas_store"):
            return "value", "on_change"
        summed = ("mean", *_TOTALS) if QUANTITIES[self.measures].totals else ()
        return "value", *summed, "held", "on_change"

    @property
    def _needs(self) -> dict[str, tuple[bool, str]]:
        """Keys that have no safe default: whether this sensor needs each, and what it is."""
        is_store = self.measures == "gas_store"
        return {
            "std": (self.measures not in INPUTS, "the sensor's noise, above 0, in its own unit"),
            "unit": (self._units is units.CONCENTRATIONS, '"g/L" or "mg/L"'),
            "feed": (self.measures in _ONLY_FOR["feed"], "the name of the feed"),
            "interval_minutes": (self.reports == "mean", "the time that each mean covers"),
            "efficiency": (self.measures == "chp_power", "the electrical one, such as 0.4"),
            "probe": (self.measures == "calibration", "the name of the pH channel"),
            "consumers": (is_store, "the names of the meters behind the store"),
            "capacity_m3": (is_store and self.unit == "%", "the volume at 100 %"),
        }
