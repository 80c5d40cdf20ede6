"""The gas that a plant's usual feed can give, against which a wrong unit in a log shows."""

from typing import TYPE_CHECKING

import numpy as np

from digesta.base.arrays import Array
from digesta.base.errors import InputError
from digesta.formats.plant_file import PlantFile
from digesta.formats.units import METHANE_M3_PER_KG_COD
from digesta.plant import Plant
from digesta.plant.states import ACIDS, POOLS, STATE

if TYPE_CHECKING:
    from digesta.formats.logs.reader import PlantLog

_DEGRADABLE = [STATE[name] for name in ("S_su", "S_aa", "S_fa", *(f"S_{a}" for a in ACIDS), *POOLS)]
_USUAL_METHANE_SHARE = 0.55
_M3_PER_KG_COD = {
    "q_ch4": METHANE_M3_PER_KG_COD,
    "q_gas": METHANE_M3_PER_KG_COD / _USUAL_METHANE_SHARE,
}
_MOST_FACTOR = 10
"""Beyond any error of a substrate, and short of the 24 between a day and an hour."""
_LEAST_VALUES = 12


def degradable_cod_kg_per_t(plant: Plant) -> Array:
    """Of each feed: all that can become methane, dissolved or not."""
    influents = plant.supply(np.eye(len(plant.substrates)))[1:]
    return np.asarray(influents[_DEGRADABLE].sum(axis=0))


def require_possible_gas(log: "PlantLog", config: PlantFile) -> None:
    """Refuse a meter that is far from the feed's yield for nearly all of the time that it runs."""
    plant = config.plant()
    cod_kg_per_d = degradable_cod_kg_per_t(plant) @ config.nominal_t_per_d
    for sensor in config.sensors:
        is_flow = sensor.output in _M3_PER_KG_COD and not sensor.consumers
        if not is_flow or sensor.reports == "totaliser" or sensor.name in config.behind_store:
            continue
        share = sum(tank.feed_share for tank in plant.tanks if tank.name in config.tanks_of(sensor))
        per_share = cod_kg_per_d * _M3_PER_KG_COD[str(sensor.output)] * sensor.scale
        values = log.series[sensor.name].values if sensor.name in log.series else np.empty(0)
        if len(values := values[values > 0]) < _LEAST_VALUES or not share * per_share:
            continue
        low, median, high = np.quantile(values, [0.1, 0.5, 0.9])
        if high * _MOST_FACTOR < share * per_share or low > _MOST_FACTOR * per_share:
            usual = float(f"{share * per_share:.2g}")
            raise InputError(
                f"{sensor.name} is about {median:,g} {sensor.unit} in the log, but the usual feed "
                f"gives about {usual:,g} {sensor.unit}. In the plant file, correct the sensor's "
                "`unit` or how it `reports`, or else each feed's `nominal_t_per_d`."
            )
