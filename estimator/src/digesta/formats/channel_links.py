"""Sensors that lean on the rest of the plant file: on a substrate, or on other meters."""

from collections.abc import Mapping, Sequence

from digesta.formats.channels import SUBSTRATE_ANALYSES, Feed, Sensor
from digesta.formats.filter_settings import FilterSettings
from digesta.formats.substrates import SubstrateSettings
from digesta.plant.states import STATE, STATE_UNITS

_COD_ROWS = [
    row for name, row in STATE.items() if STATE_UNITS[row] == "kg COD/m3" and name[-4:] != "_ion"
]


def nominal_analysis(
    sensor: Sensor, feeds: Sequence[Feed], substrates: Mapping[str, SubstrateSettings]
) -> float:
    """What the sensor reads, in its own unit, on the substrate as the plant file describes it."""
    if sensor.nominal:
        return sensor.nominal
    name = next(feed.substrate for feed in feeds if feed.name == sensor.feed)
    settings = substrates.get(name) or SubstrateSettings(library=name)
    if sensor.measures == "substrate_cod":
        return float(settings.substrate().influent[_COD_ROWS].sum()) * sensor.scale
    if settings.analysis is None:
        raise ValueError(
            f"sensors[{sensor.name}].nominal is missing; {name} has no analysis of its solids, "
            "so give their usual value"
        )
    ash = settings.analysis.ash if sensor.measures == "substrate_vs" else 0.0
    return settings.analysis.solids_kg_per_t / 10 * (1 - ash) * sensor.scale


def check_tanks_named(
    sensors: Sequence[Sensor], tanks: Sequence[str], behind_store: set[str]
) -> None:
    """A meter may serve one tank or all, and to guess wrongly would halve or double the gas."""
    for sensor in sensors if len(tanks) > 1 else ():
        if sensor.adds_up and not sensor.tanks and sensor.name not in behind_store:
            raise ValueError(
                f"sensors[{sensor.name}].tanks is missing; name those of {', '.join(tanks)} "
                "whose gas it meters"
            )


def check_links(
    sensors: Sequence[Sensor],
    feeds: Sequence[Feed],
    substrates: Mapping[str, SubstrateSettings],
    settings: FilterSettings,
) -> None:
    free = [s.name for s in sensors if s.measures in ("q_gas", "q_ch4", "chp_power")]
    strengths = {feed.name: feed.strength or settings.feed_strength for feed in feeds}
    probes = [sensor.name for sensor in sensors if sensor.measures == "ph"]
    for sensor in sensors:
        if sensor.probe and sensor.probe not in probes:
            raise ValueError(f"sensors[{sensor.name}].probe is {sensor.probe!r}; name a pH channel")
        for name in sensor.consumers:
            if name not in free:
                raise ValueError(
                    f"sensors[{sensor.name}].consumers names {name!r}; name each meter of q_gas, "
                    "q_ch4 or chp_power once, and for one store only"
                )
            free.remove(name)
        if sensor.measures in SUBSTRATE_ANALYSES:
            nominal_analysis(sensor, feeds, substrates)
            if not (settings.model_errors and strengths[sensor.feed or ""].std):
                raise ValueError(
                    f"sensors[{sensor.name}] reads the strength of {sensor.feed}, which is not "
                    "estimated; set filter.model_errors = true and a strength std above 0"
                )
