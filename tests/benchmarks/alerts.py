"""False NIS alarms on healthy simulated plants, and how long each fault takes to raise one.

The simulator feeds the estimator and the node's own alarm directly, without the bus.
"""

import argparse
import math
import tomllib
from collections import Counter
from functools import partial
from itertools import islice
from statistics import median, mode

import numpy as np
from scipy.special import chdtrc

from digesta.base.times import MS_PER_DAY
from digesta.bridge import alerts
from digesta.bridge.alerts_prometheus import LIKELY
from digesta.estimator import Estimator
from digesta.formats.plant_file import example_text, parse_plant
from digesta.simulator.faults import Fault, LoadChange
from digesta.simulator.scenario import Scenario
from digesta.simulator.truth import simulate
from digesta.twin.parallel import Failure, run_all
from digesta.twin.results import text_table

DAYS_PER_YEAR = 365
FAULT_DAY = 10
NEVER = (math.inf, "")
FAULTS = {
    "no fault": None,
    "pH drifts by 0.05 a day": "drift:ph=0.05",
    "pH drifts by 0.005 a day": "drift:ph=0.005",
    "pH reads 0.1 high": "bias:ph=0.1",
    "gas flow reads 200 m³/d low": "bias:q_gas=-200",
    "TAC reads 2,000 mg/L low": "bias:tac=-2000",
    "gas meter frozen": "frozen:q_gas",
    "pH probe frozen": "frozen:ph",
    "pH probe silent": "silent:ph",
    "every substrate 20% weaker": "weaker=0.2",
    "maize 20% weaker": "weaker:feed_maize=0.2",
    "acid uptake inhibited by 50%": "inhibition=0.5",
    "acid uptake inhibited by 20%": "inhibition=0.2",
}


def plant(step_minutes, model_errors):
    tables = tomllib.loads(example_text("benchmark")) | {"step_minutes": step_minutes}
    if model_errors:
        del tables["filter"]  # The defaults are those for a real plant.
    return parse_plant(tables)


def batches(config, seed, days, *faults):
    """A plant with unknown kinetics, whose load changes by up to a fifth every 30 days."""
    factors = np.random.default_rng([seed, 1]).uniform(0.8, 1.2, DAYS_PER_YEAR // 30)
    changes = tuple(LoadChange(factor, 30 * month) for month, factor in enumerate(factors, 1))
    scenario = Scenario(seed=seed, kinetic_mismatch=0.25, load_changes=changes, faults=faults)
    moments = islice(simulate(config, scenario), steps_in(config, days))
    return (moment.batch for moment in moments)


def steps_in(config, days):
    return round(days * MS_PER_DAY / config.step_ms)


def watch(estimator, inputs, belief=None, tally=None):
    """After each step: the belief, the tally, the estimate, and each (rule, channel) that fires."""
    config, tally = estimator.config, tally or alerts.new_tally()
    kinds = {sensor.name: sensor.kind for sensor in config.sensors}
    for after, estimate in estimator.run(inputs, belief):
        terms = alerts.nis_terms(estimate)
        tally = alerts.count(tally, terms, estimate.t_ms, config.step_ms, kinds)
        fired = {(rule, key) for rule, keys in alerts.firing(tally).items() for key in keys}
        yield after, tally, estimate, fired


def healthy_run(config, days, seed):
    """Each start of an alarm, start-up included, beside the usual test of single steps."""
    counts, before = Counter(), set()
    for _, _, estimate, fired in watch(Estimator(config), batches(config, seed, days)):
        fired |= {(sign, "") for sign in other_signs(estimate) & {"p_inhibited"}}
        counts.update(rule for rule, _ in fired - before)
        counts.update(nis=estimate.nis, dof=estimate.dof)
        counts["single"] += bool(chdtrc(estimate.dof, estimate.nis) < 0.001)
        before = fired
    return counts


def other_signs(estimate):
    """What raises the alerts that do not rest on NIS."""
    likely = {event for event, chance in estimate.probabilities.items() if chance > LIKELY}
    return likely | {drop.reason for drop in estimate.dropped} | set(estimate.alarms)


def fault_runs(config, days, seed):
    """For each fault, the hours to the first NIS alarm and to any other sign before it."""
    estimator = Estimator(config)
    for step in watch(estimator, batches(config, seed, FAULT_DAY)):
        belief, tally, last, before = step

    def first_signs(text):
        faults = [Fault.parse(f"{text}@{FAULT_DAY}")] if text else []
        inputs = batches(config, seed, FAULT_DAY + days, *faults)
        inputs = islice(inputs, steps_in(config, FAULT_DAY), None)
        other = NEVER
        for number, (*_, estimate, fired) in enumerate(watch(estimator, inputs, belief, tally)):
            hours = number * config.step_minutes / 60
            if signs := other_signs(estimate) - other_signs(last):
                other = min(other, (hours, min(signs)))
            if fired - before:
                return (hours, min(fired - before)[0]), other
        return NEVER, other

    return {name: first_signs(text) for name, text in FAULTS.items()}


def results(job, seeds, workers):
    for result in run_all(job, seeds, workers):
        if isinstance(result, Failure):
            raise SystemExit(result.cause)
        yield result


def false_alarm_table(runs, years):
    total = sum(runs, Counter())
    counts = {rule.name: total[rule.name] for rule in alerts.NIS_RULES}
    counts["all rules"] = sum(counts.values())
    counts["p_inhibited passes 0.5"] = total["p_inhibited"]
    counts["baseline: one step above its 99.9% point"] = total["single"]
    rows = [(name, str(count), f"{count / years:.2f}") for name, count in counts.items()]
    header = (
        f"{years:.3g} plant-years, mean r {total['nis'] / total['dof']:.3f}",
        "alarms",
        "a year",
    )
    return text_table([header, *rows])


def delay_table(runs):
    """The median is over the plants in which the fault was seen."""

    def cells(firsts):
        seen = [first for first in firsts if first != NEVER]
        if not seen:
            return f"0/{len(runs)}", "-", "-"
        hours, names = zip(*seen, strict=True)
        return f"{len(seen)}/{len(runs)}", f"{median(hours):.1f}", mode(names)

    rows = [("fault", "NIS alarm", "hours", "rule", "other sign", "hours", "sign")]
    for name in FAULTS:
        alarms, others = zip(*(run[name] for run in runs), strict=True)
        rows.append((name, *cells(alarms), *cells(others)))
    return text_table(rows)


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--step-minutes", type=float, default=60)
    parser.add_argument(
        "--model-errors", action="store_true", help="a real plant's filter settings"
    )
    parser.add_argument("--plants", type=int, default=20, help="healthy plants")
    parser.add_argument("--days", type=float, default=DAYS_PER_YEAR, help="of each healthy plant")
    parser.add_argument("--trials", type=int, default=5, help="plants for each fault")
    parser.add_argument(
        "--fault-days", type=float, default=21, help="how long to wait for an alarm"
    )
    parser.add_argument("--seed", type=int, default=0, help="of the first plant")
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args(arguments)
    config = plant(options.step_minutes, options.model_errors)

    def campaign(job, days, plants):
        seeds = range(options.seed, options.seed + plants)
        return list(results(partial(job, config, days), seeds, options.workers))

    if options.plants:
        runs = campaign(healthy_run, options.days, options.plants)
        print(false_alarm_table(runs, options.plants * options.days / DAYS_PER_YEAR), flush=True)
    if options.trials:
        print(delay_table(campaign(fault_runs, options.fault_days, options.trials)))


if __name__ == "__main__":
    main()
