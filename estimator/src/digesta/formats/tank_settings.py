"""The plant file's `[[tanks]]`."""

from collections.abc import Sequence
from dataclasses import replace

from pydantic import Field, PositiveFloat, field_validator

from digesta.formats.section import Name, Names, Section
from digesta.plant.kinetics import KINETIC_NAMES
from digesta.plant.tank import Tank

TEMPERATURE_RANGE_C = (5.0, 65.0)


class TankSettings(Section):
    name: Name
    liquid_volume_m3: float = Field(gt=0, le=1e6)
    gas_volume_m3: float = Field(gt=0, le=1e6)
    temperature_c: float = Field(ge=TEMPERATURE_RANGE_C[0], le=TEMPERATURE_RANGE_C[1])
    ambient_pressure_bar: float = Field(1.013, ge=0.5, le=3)
    follows: Names = ()
    """The tanks whose outflow this one receives. Those that follow none receive the feed."""
    feed_share: float | None = Field(None, ge=0, le=1)
    kinetics: dict[str, PositiveFloat] = Field(default_factory=dict)
    ammonia_tolerance: float = Field(1.0, ge=0.1, le=100)

    @field_validator("kinetics")
    @classmethod
    def _known_constants(cls, kinetics: dict[str, float]) -> dict[str, float]:
        for name in kinetics.keys() - KINETIC_NAMES:
            raise ValueError(f"{name!r} is no kinetic constant; use {', '.join(KINETIC_NAMES)}")
        return kinetics


def build_tanks(settings: Sequence[TankSettings]) -> list[Tank]:
    """The tanks, with the feed that none claims divided by volume among the first stages."""
    unclaimed = 1 - sum(tank.feed_share or 0 for tank in settings)
    sharing = [tank for tank in settings if tank.feed_share is None and not tank.follows]
    if unclaimed < -1e-6 or (unclaimed > 1e-6) != bool(sharing):
        raise ValueError(
            f"tanks: the feed_share values add up to {1 - unclaimed:g}. Make that 1, or less "
            "if a tank with neither feed_share nor follows takes the rest"
        )
    tanks: list[Tank] = []
    for tank in settings:
        for name in set(tank.follows) - {earlier.name for earlier in tanks}:
            raise ValueError(f"tanks[{tank.name}].follows is {name!r}; name a tank above it")
        share = tank.feed_share or 0.0
        if tank in sharing:
            share = unclaimed * tank.liquid_volume_m3 / sum(t.liquid_volume_m3 for t in sharing)
        if not share and not tank.follows:
            raise ValueError(f"tanks[{tank.name}] gets no inflow; give it a feed_share or follows")
        tanks.append(replace(Tank(**dict(tank)), feed_share=share))
    return tanks
