"""A stirred tank, and the constants that follow from its size and temperature."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from math import exp
from typing import Any, NamedTuple

import numpy as np

from digesta.base.arrays import Array
from digesta.plant.kinetics import KINETIC_NAMES, REFERENCE_TEMPERATURE_C, default_kinetics

R_BAR_M3_PER_KMOL_K = 0.08314
ZERO_C_IN_K = 273.15
NORMAL_PRESSURE_BAR = 1.01325


class Constants(NamedTuple):
    """What the equations read of a tank: numbers, or symbols while code is generated."""

    K_w: Any
    Ka_co2: Any
    Ka_nh4: Any
    henry_co2: Any
    henry_ch4: Any
    henry_h2: Any
    nh3_volatility: Any
    RT: Any
    vent_pressure_bar: Any
    liquid_per_gas_volume: Any
    normal_m3_per_bar: Any
    """The normal volume of the gas that would fill the liquid's volume at 1 bar."""
    h2_tolerance: Any
    KI_nh3_pro: Any
    KI_nh3_ac: Any


def water_vapour_bar(temperature_c: float) -> float:
    return 0.0313 * exp(5290 * (1 / 298.15 - 1 / (temperature_c + ZERO_C_IN_K)))


@dataclass(frozen=True)
class Tank:
    name: str
    liquid_volume_m3: float
    gas_volume_m3: float
    temperature_c: float
    ambient_pressure_bar: float = 1.013
    kinetics: Mapping[str, float] = field(default_factory=dict)
    """Constants that replace the defaults, as they are at `temperature_c`."""
    ammonia_tolerance: float = 1.0
    """A factor on both ammonia inhibition constants."""
    feed_share: float = 1.0
    follows: tuple[str, ...] = ()
    """Earlier tanks whose outflow this one receives."""

    def kinetics_at(self, temperature_c: float) -> Array:
        usual = dict(zip(KINETIC_NAMES, default_kinetics(self.temperature_c), strict=True))
        factors = [self.kinetics.get(name, value) / value for name, value in usual.items()]
        return np.asarray(default_kinetics(temperature_c) * factors)

    def constants_at(self, temperature_c: float) -> Constants:
        kelvin = temperature_c + ZERO_C_IN_K
        warmer_k = temperature_c - REFERENCE_TEMPERATURE_C
        rt = R_BAR_M3_PER_KMOL_K * kelvin

        def van_t_hoff(joule_per_mol: float) -> float:
            return exp(joule_per_mol / (100 * R_BAR_M3_PER_KMOL_K) * (1 / 298.15 - 1 / kelvin))

        return Constants(
            K_w=1e-14 * van_t_hoff(55900),
            Ka_co2=10**-6.35 * van_t_hoff(7646),
            Ka_nh4=10**-9.25 * van_t_hoff(51965),
            henry_co2=0.035 * van_t_hoff(-19410),
            henry_ch4=0.0014 * van_t_hoff(-14240),
            henry_h2=7.8e-4 * van_t_hoff(-4180),
            nh3_volatility=1 / (60 * van_t_hoff(-36584) * rt),
            RT=rt,
            vent_pressure_bar=self.ambient_pressure_bar - water_vapour_bar(temperature_c),
            liquid_per_gas_volume=self.liquid_volume_m3 / self.gas_volume_m3,
            normal_m3_per_bar=self.liquid_volume_m3 * ZERO_C_IN_K / (NORMAL_PRESSURE_BAR * kelvin),
            h2_tolerance=exp(0.08 * warmer_k),
            KI_nh3_pro=self.ammonia_tolerance * 0.0019 * exp(0.061 * warmer_k),
            KI_nh3_ac=self.ammonia_tolerance * 0.0018 * exp(0.086 * warmer_k),
        )
