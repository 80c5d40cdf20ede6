"""Simulated farm plants that differ from their plant files as real ones do.

Each has its own kinetics and ammonia tolerance, feeds whose strength changes, a gas meter that
reads high or low, and a pH probe that drifts. Its plant file has the default `[filter]`.
"""

from itertools import count
from typing import NamedTuple

import numpy as np

from digesta.estimator.tolerance import fitting_tolerance
from digesta.formats.plant_file import PlantFile, parse_plant
from digesta.plant import OUTPUT
from digesta.simulator.faults import Fault, LoadChange
from digesta.simulator.scenario import Scenario
from digesta.simulator.truth import simulate

RATIO = OUTPUT["fos_tac_titrated"]
FEEDS = {"feed_maize": "maize_silage_milk_ripeness", "feed_slurry": "cattle_manure"}
LAB = {"kind": "lab", "unit": "mg/L", "std": 50}
SENSORS = [
    {"name": "q_gas", "measures": "q_gas", "std": 10, "std_relative": 0.03},
    {"name": "ch4", "measures": "ch4_percent", "std": 0.7},
    {"name": "ph", "measures": "ph", "std": 0.03},
    {"name": "fos", "measures": "fos_titrated", "std_relative": 0.08, **LAB},
    {"name": "tac", "measures": "tac", "std_relative": 0.03, **LAB},
]


class RoughPlant(NamedTuple):
    tables: dict
    """Of the plant file that its operator would write."""
    truth: PlantFile
    scenario: Scenario

    @property
    def config(self):
        return parse_plant(self.tables)

    def moments(self, faults=(), load=None):
        """With further faults, and with a change of load that replaces all later ones."""
        loads = self.scenario.load_changes
        if load:
            loads = (*(change for change in loads if change.day < load.day), load)
        changes = {"faults": (*self.scenario.faults, *faults), "load_changes": loads}
        return simulate(self.truth, self.scenario.model_copy(update=changes))


def farm_tables(step_minutes=60, t_per_d=(8.0, 14.0), **tank):
    sizes = {"liquid_volume_m3": 1200, "gas_volume_m3": 200, "temperature_c": 38}
    return {
        "name": "farm",
        "step_minutes": step_minutes,
        "tanks": [{"name": "fermenter", **sizes, **tank}],
        "feeds": [
            {"name": name, "substrate": substrate, "nominal_t_per_d": float(rate)}
            for (name, substrate), rate in zip(FEEDS.items(), t_per_d, strict=True)
        ],
        "sensors": SENSORS,
    }


def rough_plant(seed, step_minutes=60, days=365, tolerances=(1.5, 4), most_ratio=0.25):
    """One that starts healthy. Its operator has given `digesta init` one laboratory result."""
    for attempt in count():
        rng = np.random.default_rng([seed, attempt])
        feeds, celsius = rng.uniform((8, 6), (18, 18)), rng.uniform(37, 42)
        tables = farm_tables(step_minutes, feeds, temperature_c=celsius)
        tank = tables["tanks"][0]
        true_tank = tank | {"ammonia_tolerance": rng.uniform(*tolerances)}
        truth = parse_plant(tables | {"tanks": [true_tank]})
        scenario = Scenario(seed=int(rng.integers(1 << 30)), warmup_days=400, kinetic_mismatch=0.25)
        start = next(simulate(truth, scenario)).outputs[0]
        if start[RATIO] < most_ratio:
            break
    tables["history"] = _laboratory_result(start, rng)
    tank["ammonia_tolerance"] = fitting_tolerance(parse_plant(tables))
    return RoughPlant(tables, truth, scenario.model_copy(update=_daily_life(start, days, rng)))


def _laboratory_result(outputs, rng):
    def mg_l(name, error):
        return 1000 * float(outputs[OUTPUT[name]]) * rng.normal(1, error)

    return {
        "ph": rng.normal(outputs[OUTPUT["ph"]], 0.05),
        "fos_mg_l": mg_l("fos_titrated", 0.08),
        "tac_mg_l": mg_l("tac", 0.03),
        "nh4_n_mg_l": mg_l("nh4_n", 0.05),
    }


def _daily_life(outputs, days, rng):
    faults = [
        Fault("bias", "q_gas", rng.normal(0, 0.05) * outputs[OUTPUT["q_gas"]]),
        Fault("bias", "ph", rng.normal(0, 0.08)),
    ]
    calibrations = range(0, days, 60)
    faults += [Fault("drift", "ph", rng.normal(0, 0.001), day, day + 60) for day in calibrations]
    for feed in FEEDS:
        day = 0.0
        while day < days:
            faults.append(
                Fault("weaker", feed, rng.uniform(0, 0.25), day, day := day + rng.uniform(3, 20))
            )
    loads = [LoadChange(rng.uniform(0.9, 1.2), day) for day in range(5, days, 10)]
    return {"faults": tuple(faults), "load_changes": tuple(loads)}
