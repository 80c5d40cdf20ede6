"""What digesta has understood of a plant file and of its logs, for the user to look over."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from digesta.base.times import rfc3339
from digesta.formats.plant_file import PlantFile
from digesta.formats.yields import degradable_cod_kg_per_t

if TYPE_CHECKING:
    from digesta.formats.logs.reader import PlantLog


def describe_plant(config: PlantFile) -> Iterator[str]:
    """Retention time and load are there because a wrong unit shows in them at once."""
    plant = config.plant()
    yield f"Plant {config.name}, in steps of {config.step_minutes:g} min"
    m3_per_d = plant.supply(config.nominal_t_per_d[:, None])[0, 0]
    cod_kg_per_d = degradable_cod_kg_per_t(plant) @ config.nominal_t_per_d
    for tank in plant.tanks:
        facts = [f"{tank.liquid_volume_m3:,g} m³ at {tank.temperature_c:g} °C"]
        if tank.follows:
            facts.append(f"after {' and '.join(tank.follows)}")
        else:
            per_m3 = np.float64(tank.feed_share / tank.liquid_volume_m3)
            days, load = 1 / (m3_per_d * per_m3), cod_kg_per_d * per_m3
            facts += [f"retention {days:.1f} d", f"{load:.2f} kg degradable COD/(m³ d)"]
        yield f"  tank    {tank.name}: {', '.join(facts)}"
    for feed in config.feeds:
        usual = f"{feed.nominal_t_per_d:g} t/d of {feed.substrate}"
        yield f"  feed    {feed.name}: {usual}, {feed.model}"
    for sensor in config.sensors:
        unit = f" in {sensor.unit}" if sensor.unit else ""
        yield f"  sensor  {sensor.name}: {sensor.measures}{unit}, {sensor.kind}"


def describe_log(log: "PlantLog", step_ms: int) -> Iterator[str]:
    span = f"from {rfc3339(log.first_ms)} to {rfc3339(log.last_ms)}"
    yield f"Logs {span}, {log.steps(step_ms):,} steps"
    for channel, series in log.series.items():
        values = series.values[~np.isnan(series.values)]
        low, median, high = np.quantile(values, [0, 0.5, 1])
        yield f"  {channel}: {len(values):,} values from {low:g} to {high:g}, median {median:g}"
