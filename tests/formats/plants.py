"""A small plant, and its logs as plain dictionaries."""

from datetime import datetime
from math import isnan

from digesta.formats.logs.reader import read_logs
from digesta.formats.plant_file import parse_plant

TANK = {"name": "tank", "liquid_volume_m3": 1000, "gas_volume_m3": 150, "temperature_c": 38}


def plant_tables(substrate="cattle_manure", **more):
    return {
        "name": "farm",
        "step_minutes": 60,
        "tanks": [TANK],
        "feeds": [{"name": "feed", "substrate": substrate, "nominal_t_per_d": 30}],
        "sensors": [
            {"name": "q_gas", "measures": "q_gas", "std": 30},
            {"name": "ph", "measures": "ph", "std": 0.05},
            {"name": "ts", "measures": "ts", "std": 0.2},
            {"name": "tac", "measures": "tac", "kind": "lab", "unit": "mg/L", "std": 300},
        ],
        "filter": {"prior_members": 16, "hypotheses": 1},
    } | more


def read(folder, *logs, **settings):
    """Each log is a file's text, a path or a data frame."""
    sources = list(logs)
    for number, log in enumerate(logs):
        if isinstance(log, str):
            sources[number] = folder / f"log{number}.csv"
            sources[number].write_bytes(log.encode(settings.get("encoding", "utf-8")))
    return read_logs(sources, parse_plant(plant_tables(log=settings)))


def ms(text):
    return round(1000 * datetime.fromisoformat(text + "Z").timestamp())


def values(log):
    """{channel: [(t_ms, value), ...]}"""
    return {
        channel: [(t, value) for t, value in zip(*series, strict=True) if not isnan(value)]
        for channel, series in log.series.items()
    }


def notes(log):
    return "\n".join(note for note in log.notes if not note.startswith("The logs have no"))
