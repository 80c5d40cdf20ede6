"""A small plant with any channels, its intake on its own, and a true plant to read from."""

import numpy as np

from digesta.estimator import Estimator, Reading, group_steps
from digesta.estimator.intake import Intake
from digesta.formats.plant_file import parse_plant
from digesta.plant import OUTPUT

MINUTE, HOUR, DAY = 60_000, 3_600_000, 86_400_000
TANK = {"name": "a", "liquid_volume_m3": 1500, "gas_volume_m3": 200, "temperature_c": 38}
TANK["ammonia_tolerance"] = 4
MAIZE = {"name": "maize", "substrate": "maize_silage_milk_ripeness", "nominal_t_per_d": 10}
SLURRY = {"name": "slurry", "substrate": "cattle_manure", "nominal_t_per_d": 15}
GAS = {"name": "gas", "measures": "q_gas", "std": 10, "std_relative": 0.02}
PH = {"name": "ph", "measures": "ph", "std": 0.03}
LAB = {"kind": "lab", "unit": "mg/L", "std": 50, "std_relative": 0.05}
FOS = {"name": "fos", "measures": "fos_titrated", **LAB}
TAC = {"name": "tac", "measures": "tac", **LAB}
EXACT = {"model_errors": False}
AGE_DAYS = 150


def tables(*sensors, feeds=(MAIZE, SLURRY), step_minutes=60, tanks=(TANK,), filter=None, **more):
    return {
        "name": "farm",
        "step_minutes": step_minutes,
        "tanks": list(tanks),
        "feeds": list(feeds),
        "sensors": list(sensors),
        "filter": {"prior_members": 128, "hypotheses": 1} | (filter or {}),
        "history": {"age_days": [AGE_DAYS, AGE_DAYS], "load_factor": [1, 1]},
    } | more


def plant(*sensors, **settings):
    return parse_plant(tables(*sensors, **settings))


def batches(config, inputs, until_ms=None, first_ms=0):
    return group_steps(sorted(inputs, key=lambda i: i.t_ms), config.step_ms, first_ms, until_ms)


def cut(config, inputs, until_ms=None, first_ms=0):
    """What the intake makes of each step."""
    intake, steps = Intake(config), []
    for batch in batches(config, inputs, until_ms, first_ms):
        steps.append(intake.cut(steps[-1].memory if steps else {}, batch, first=not steps))
    return steps


def fed_t(steps, feed=0):
    return sum(piece.feed_t_per_d[feed] * piece.days for step in steps for piece in step.pieces)


def observed(steps):
    return [item for step in steps for piece in step.pieces for item in piece.observations]


def values(steps):
    return [item.value for item in observed(steps)]


def reasons(steps):
    return [item.reason for step in steps for item in step.dropped]


def series(channel, numbers, every_ms=HOUR, first_ms=0):
    return [Reading(first_ms + k * every_ms, channel, float(v)) for k, v in enumerate(numbers)]


def estimates(config, inputs, until_ms=None, start=None):
    """With the true `start` states, the filter begins there and the model is all but exact."""
    estimator = Estimator(config)
    belief = (
        None if start is None else estimator.belief_around(start, 1e-6, np.random.default_rng(0))
    )
    return [estimate for _, estimate in estimator.run(batches(config, inputs, until_ms), belief)]


def innovations(results, channel):
    return [item for result in results for item in result.innovations if item.channel == channel]


class Truth:
    """The model, run tick by tick on these feeds, which are (ticks, feeds)."""

    def __init__(self, config, feeds_t_per_d, tick_ms=HOUR, kinetics=lambda tick: None, at=None):
        model, self.tick_ms = config.plant(), tick_ms
        names = [feed.name for feed in config.feeds]
        self.feeds = dict(zip(names, np.transpose(feeds_t_per_d), strict=True))
        usual = np.array([[feed.nominal_t_per_d] for feed in config.feeds], float)
        self.start = states = model.advance(model.start_state(usual), usual, AGE_DAYS).states
        model = model.at(at) if at else model
        outputs, gas_m3 = [config.plant().outputs(states)], [np.zeros((len(states), 3, 1))]
        for tick, feed in enumerate(np.array(feeds_t_per_d, float)):
            states, made, _ = model.advance(states, feed[:, None], tick_ms / DAY, kinetics(tick))
            outputs.append(model.outputs(states))
            gas_m3.append(made)
        self._outputs = np.array(outputs)[..., 0]
        self.gas_m3, self.ch4_m3, _ = np.cumsum(gas_m3, axis=0).sum(axis=1)[..., 0].T

    def output(self, name, tank=0):
        return self._outputs[:, tank, OUTPUT[name]]

    def readings(self, channel, numbers, every=1):
        return series(channel, numbers, self.tick_ms)[::every]

    def feed_log(self):
        return [item for name, rates in self.feeds.items() for item in self.readings(name, rates)]
