"""Forecast bands and feed advice against simulated plants whose kinetics the filter does not know.

python -m tests.benchmarks.forecasts benchmark --runs 100 --first-seed 3000
python -m tests.benchmarks.forecasts drifting --runs 150
python -m tests.benchmarks.forecasts rough --runs 40
"""

import argparse
import tomllib
from functools import partial
from itertools import islice

import numpy as np

from digesta.base.times import MS_PER_DAY
from digesta.estimator import Estimator
from digesta.estimator.advice import HIGHEST_LOAD, feed_advice
from digesta.estimator.forecast import forecast
from digesta.formats.plant_file import example_text, parse_plant
from digesta.plant import OUTPUT
from digesta.simulator.faults import LoadChange
from digesta.simulator.scenario import Scenario
from digesta.twin.parallel import Failure, run_all
from digesta.twin.results import text_table
from tests.drifting_plants import DriftingPlant
from tests.rough_plants import RoughPlant, rough_plant

AHEAD_DAYS = 14
HORIZONS = (1, 7, 14)
QUANTITIES = ("gas, m3/d", "pH", "FOS/TAC")


def drawn_plant(family, seed, days):
    if family == "drifting":
        return DriftingPlant(seed)
    if family == "rough":
        return rough_plant(seed, days=days + AHEAD_DAYS + 1)
    # The twin's past is the nominal feed at any age, and not what the example declares.
    tables = tomllib.loads(example_text(family))
    age_days = np.random.default_rng(seed).uniform(20, 100)
    past = {feed["name"]: feed["nominal_t_per_d"] for feed in tables["feeds"]}
    tables["history"] |= {"feed_t_per_d": past, "steady_days": 0, "load_rise_per_week": np.inf}
    config = parse_plant(tables)
    noise = config.feeds[0].error_relative
    scenario = Scenario(
        seed=seed, warmup_days=age_days, kinetic_mismatch=0.25, substrate_noise_relative=noise
    )
    return RoughPlant(tables, config, scenario)


def instrument_error(plant, channel, day):
    faults = [fault for fault in plant.scenario.faults_on(day) if fault.target == channel]
    return sum(f.size * (1 if f.kind == "bias" else day - f.start_day) for f in faults)


def future(plant, today, load):
    """(days, steps, outputs) of the true plant from yesterday on, with this load from today."""
    moments, daily = plant.moments(load=LoadChange(load, today)), MS_PER_DAY // plant.truth.step_ms
    steps = islice(moments, daily * (today - 1) + 1, daily * (today + AHEAD_DAYS) + 1)
    return np.array([moment.outputs[0] for moment in steps]).reshape(AHEAD_DAYS + 1, daily, -1)


def as_instruments_read(plant, today, outputs):
    """(quantities, days), without their noise."""
    days = today + np.arange(len(outputs))
    gas, ph = ([instrument_error(plant, name, day) for day in days] for name in ("q_gas", "ph"))
    return np.array(
        [
            outputs[..., OUTPUT["q_gas"]].mean(axis=1) + gas,
            outputs[:, -1, OUTPUT["ph"]] + ph,
            outputs[:, -1, OUTPUT[plant.truth.limits.ratio]],
        ]
    )


def passes(plant, today, load):
    limits = plant.truth.limits
    return not future(plant, today, load)[1:, :, OUTPUT[limits.ratio]].max() <= limits.fos_tac


def true_most(plant, today, safe):
    """The highest load that the true plant bears, to within 3 % of the nominal one."""
    unsafe = 2 * HIGHEST_LOAD
    for _ in range(7):
        middle = (safe + unsafe) / 2
        safe, unsafe = (safe, middle) if passes(plant, today, middle) else (middle, unsafe)
    return (safe + unsafe) / 2


def one_run(family, today, seed):
    plant = drawn_plant(family, seed, today)
    estimator = Estimator(config := plant.config)
    past = islice(plant.moments(), today * MS_PER_DAY // config.step_ms + 1)
    *_, (belief, estimate) = estimator.run(moment.batch for moment in past)
    nominal = np.tile([feed.nominal_t_per_d for feed in config.feeds], (AHEAD_DAYS, 1))

    load = np.random.default_rng([seed, 1]).uniform(0.7, 1.4)
    bands = forecast(estimator, belief, load * nominal).bands
    truth = as_instruments_read(plant, today, future(plant, today, load))
    run = {
        "bands": np.array([bands[name] for name in ("q_gas", "ph", config.limits.ratio)]),
        "truth": truth[:, 1:],
        "held": [truth[0, 0], truth[1, 0], estimate.derived[config.limits.ratio][0]],
    }
    advice = feed_advice(estimator, belief, nominal)
    run |= {"verdict": advice["verdict"], "passed": passes(plant, today, advice["factor"] or 0.0)}
    if advice["verdict"] != "unsafe":
        run["load"] = advice["factor"]
        if not run["passed"] and seed % 3 == 0:  # each costs seven more simulations
            run["unused"] = 1 - advice["factor"] / true_most(plant, today, advice["factor"])
    return run


def band_rows(runs):
    low, median, high = np.array([run["bands"] for run in runs]).transpose(2, 0, 1, 3)
    truth, held = (np.array([run[key] for run in runs]) for key in ("truth", "held"))
    for index, name in enumerate(QUANTITIES):
        for day in HORIZONS:
            at = np.s_[:, index, day - 1]
            sizes = median[at] - truth[at], held[:, index] - truth[at], high[at] - low[at]
            covered = np.mean((low[at] <= truth[at]) & (truth[at] <= high[at]))
            error, held_error, width = (f"{np.median(np.abs(size)):.3g}" for size in sizes)
            yield [name, str(day), f"{covered:.1%}", width, error, held_error]


def advice_lines(runs):
    for verdict in ("limited", "unlimited", "unsafe"):
        passed = [run["passed"] for run in runs if run["verdict"] == verdict]
        yield f"{verdict}: {len(passed)} runs, of which {sum(passed)} passed the limit"
    for key, what in (("load", "advised feed over nominal"), ("unused", "feed left unused")):
        if values := [run[key] for run in runs if key in run]:
            low, median, high = np.quantile(values, [0.1, 0.5, 0.9])
            yield f"{what}: median {median:.0%}, deciles {low:.0%}-{high:.0%}, {len(values)} runs"


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("family", choices=["benchmark", "simple", "drifting", "rough"])
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--days", type=int, default=15, help="of readings before the forecast")
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args(arguments)
    seeds = range(options.first_seed, options.first_seed + options.runs)
    results = list(run_all(partial(one_run, options.family, options.days), seeds, options.workers))
    runs = [result for result in results if not isinstance(result, Failure)]
    print(*(result for result in results if isinstance(result, Failure)), sep="\n")
    header = ["quantity", "day", "covered", "median width", "median error", "of today's value held"]
    print(text_table([header, *band_rows(runs)]))
    print(*advice_lines(runs), sep="\n")


if __name__ == "__main__":
    main()
