"""The plant file's `[filter]`, `[history]` and `[limits]` tables."""

from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    ValidationInfo,
    field_validator,
)

from digesta.formats.section import Section
from digesta.plant.states import STATE_NAMES


def _rising(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] > bounds[1]:
        raise ValueError("the lower end is above the upper one; swap them")
    return bounds


Range = Annotated[tuple[float, float], AfterValidator(_rising)]
_Positive = Annotated[float, Field(gt=0, le=10_000)]
PositiveRange = Annotated[tuple[_Positive, _Positive], AfterValidator(_rising)]


class Drift(Section):
    """An unknown that wanders about zero, and forgets its past over `reversion_days`."""

    std: float = Field(ge=0, le=2)
    """Its σ in the long run, and at the start. With 0 it is not estimated."""
    reversion_days: float = Field(gt=0, allow_inf_nan=True)


class Upsets(Section):
    """Sudden inhibitions of a tank's acetate methanogens, which the filter always allows for."""

    per_year: float = Field(2.0, ge=0, le=50)
    """How often one is expected in each tank. With 0 the filter does not look for them."""
    drop: float = Field(0.7, gt=0, le=5)
    """The usual fall in the logarithm of their activity."""
    drop_std: float = Field(0.5, gt=0, le=2)


class FilterSettings(Section):
    kinetics: Drift = Drift(std=0.25, reversion_days=3000)
    """The logarithm of each of the 26 kinetic constants."""
    slow_noise_per_sqrt_day: float = Field(0.003, ge=0, le=1)
    """On the logarithms of ammonium, the particulate pools, the inerts and the biomass."""

    model_errors: bool = True
    """False declares that the plant has none of the errors that follow, as in a simulation."""
    feed_strength: Drift = Drift(std=0.15, reversion_days=10)
    gas_gain: Drift = Drift(std=0.15, reversion_days=3)
    ph_offset: Drift = Drift(std=0.15, reversion_days=300)
    fos_gain: Drift = Drift(std=0.25, reversion_days=3000)
    """On what a titration counts beside the acids."""
    strong_ion_bias_kmol_m3: Drift = Drift(std=0.04, reversion_days=100)
    cation_noise_kmol_m3_per_sqrt_day: float = Field(0.001, ge=0, le=0.1)
    feed_nitrogen: Drift = Drift(std=0.25, reversion_days=300)
    """On the feed's protein and ammonium. It is estimated only where ammonium is known."""
    hydrolysis: Drift = Drift(std=0.2, reversion_days=30)
    """On all five rates of disintegration and hydrolysis at once."""
    methanogen_activity: Drift = Drift(std=0.1, reversion_days=15)
    """On the acetate methanogens' uptake rate, in each tank. An upset fades at the same rate."""
    upsets: Upsets = Upsets()

    huber_sigma: float = Field(2.0, ge=1, allow_inf_nan=True)
    """A reading further than this from its prediction counts for less."""
    prior_members: int = Field(4096, ge=16, le=65_536)
    hypotheses: int = Field(6, ge=1, le=64)
    """How many Gaussians the prior is split into. They merge as they come to agree."""

    @field_validator("*", mode="before")
    @classmethod
    def _complete_drift(cls, given: Any, info: ValidationInfo) -> Any:
        """A drift may give one of its two keys, and keeps its default for the other."""
        default = cls.model_fields[info.field_name or ""].default
        is_drift = isinstance(default, Drift) and isinstance(given, dict)
        return dict(default) | given if is_drift else given


def _every_state(state: dict[str, float]) -> dict[str, float]:
    if odd := sorted(state.keys() ^ set(STATE_NAMES)):
        raise ValueError(f"give all 41 states and nothing else; check {', '.join(odd)}")
    return state


TankState = Annotated[dict[str, NonNegativeFloat], AfterValidator(_every_state)]


class History(Section):
    """What is known of the plant before its first reading. By default that is little."""

    feed_t_per_d: dict[str, NonNegativeFloat] | None = None
    """The usual feed until then; by default the first one that is reported."""
    load_factor: PositiveRange = (0.5, 2.0)
    """How far the past load may have been from that feed."""
    age_days: PositiveRange = (20.0, 365.0)
    """How long ago the plant was started up."""
    load_rise_per_week: float = Field(float("inf"), ge=0.01, allow_inf_nan=True)
    """If known: how fast the start-up raised the load at most, in kg of degradable COD per m³ and
    day. A plant at a high load is then not a young one, whatever `age_days` allows."""
    steady_days: float = Field(0.0, ge=0, le=30)
    """How long after the first reading the feed is known to stay as it was."""
    states: dict[str, TankState] = Field(default_factory=dict)
    """By tank: a state on which the prior is centred, such as another simulator's."""

    ph: float | None = Field(None, ge=4, le=10)
    fos_mg_l: float | None = Field(None, gt=0, le=50_000)
    tac_mg_l: float | None = Field(None, ge=200, le=60_000)
    nh4_n_mg_l: float | None = Field(None, ge=20, le=20_000)


class Limits(Section):
    fos_tac: PositiveFloat = 0.4
    ratio: Literal["fos_tac_titrated", "fos_tac"] = "fos_tac_titrated"
    """Which ratio the limit is on. Operators mean the titrated one."""
    ph: float = Field(6.8, ge=0, le=14)
