"""The units that channels may declare, and the conditions at which gas is metered."""

from pydantic import Field

from digesta.formats.section import Section
from digesta.plant.tank import NORMAL_PRESSURE_BAR, ZERO_C_IN_K, water_vapour_bar

Units = dict[str, float]
"""How many of the model's unit each one is. The first is the default."""

METHANE_KWH_PER_M3 = 9.97
METHANE_M3_PER_KG_COD = 0.35
_PER_DAY = {"d": 1.0, "h": 24.0, "min": 1440.0}


def _rates(amounts: Units) -> Units:
    return {f"{a}/{time}": size * n for a, size in amounts.items() for time, n in _PER_DAY.items()}


FEED_MASSES: Units = {"t": 1.0, "kg": 1e-3, "lb": 0.45359237e-3}
FEED_VOLUMES: Units = {"m3": 1.0, "L": 1e-3, "mL": 1e-6, "gal": 0.003785411784}
FEED_AMOUNTS = FEED_MASSES | FEED_VOLUMES
FEED_RATES = _rates(FEED_AMOUNTS)
MASS_RATES = _rates(FEED_MASSES)
GAS_VOLUMES: Units = {"m3": 1.0, "L": 1e-3, "mL": 1e-6, "ft3": 0.028316846592}
GAS_RATES = _rates(GAS_VOLUMES)
ENERGIES: Units = {"kWh": 1.0, "MWh": 1e3}
POWERS: Units = {"kW": 24.0, "MW": 24e3}
CONCENTRATIONS: Units = {"g/L": 1.0, "mg/L": 1e-3, "kg/m3": 1.0}
SOLIDS: Units = {"%": 1.0, "g/kg": 0.1, "kg/t": 0.1}
PERCENT: Units = {"%": 1.0}
TEMPERATURES: Units = {"degC": 1.0, "degF": 1 / 1.8, "K": 1.0}
FREEZING_POINTS = {"degF": 32.0, "K": ZERO_C_IN_K}


class GasReference(Section):
    """The state of the gas whose volume a meter gives. The default is the model's."""

    temperature_c: float = Field(0.0, ge=-30, le=70)
    pressure_bar: float = Field(NORMAL_PRESSURE_BAR, ge=0.5, le=20)
    """Absolute."""
    wet: bool = False
    """Saturated with water."""

    @property
    def normal_m3_per_m3(self) -> float:
        dry_bar = self.pressure_bar - self.wet * water_vapour_bar(self.temperature_c)
        return ZERO_C_IN_K / (ZERO_C_IN_K + self.temperature_c) * dry_bar / NORMAL_PRESSURE_BAR
