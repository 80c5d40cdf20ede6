"""The default filter on simulated rough plants: days of warning gained, and false alarms.

python -m tests.benchmarks.upsets events
python -m tests.benchmarks.upsets calm
"""

import argparse
from functools import partial
from itertools import islice, pairwise

import numpy as np

from digesta.base.times import MS_PER_DAY
from digesta.estimator import Estimator
from digesta.formats.plant_file import parse_plant
from digesta.plant import OUTPUT
from digesta.simulator.faults import Fault, LoadChange
from digesta.twin.parallel import Failure, run_all
from digesta.twin.results import text_table
from tests.rough_plants import RATIO, rough_plant

LIMIT = 0.4
ALARM = 0.5
WATCHED_DAYS = 35
MOST_DRAWS = 100
EVENTS = ("sudden inhibition", "creeping inhibition", "overload", "unlogged overload")
SIGNALS = ("p_above_limit", "p_inhibited")


def upset(plant, event, day, rng):
    """The plant's moments, with this event from this day on."""
    if event == "sudden inhibition":
        return plant.moments([Fault("inhibition", None, rng.uniform(0.5, 0.9), day)])
    if event == "creeping inhibition":
        each_day = 1 - rng.uniform(0.1, 0.5) ** (1 / 10)
        return plant.moments([Fault("inhibition", None, each_day, day + k) for k in range(10)])
    load = LoadChange(rng.uniform(3, 6), day)
    hidden = [
        Fault("bias", feed.name, (1 - load.factor) * feed.nominal_t_per_d, day)
        for feed in plant.truth.feeds
    ]
    return plant.moments(hidden if event == "unlogged overload" else (), load)


def titrated_ratio(batch):
    values = {reading.channel: reading.value for reading in batch.inputs}
    return values["fos"] / max(values["tac"], 1) if "fos" in values else 0.0


def first_day(flags, onset_day, step_days):
    days = np.flatnonzero(flags) * float(step_days)
    return float(days[days >= onset_day].min(initial=np.inf))


def estimator_of(plant, settings):
    return Estimator(parse_plant(plant.tables | {"filter": settings}))


def day_of_passing(moments, step_days):
    return first_day([moment.outputs[0, RATIO] > LIMIT for moment in moments], 0, step_days)


def drawn_upset(event, seed, step_minutes):
    # A stream of its own: the onset must not depend on the plant, or on whether that sours.
    (rng,) = np.random.default_rng(seed).spawn(1)
    plant, onset = rough_plant(seed, step_minutes, days=70), rng.uniform(14, 21)
    steps = int(onset + WATCHED_DAYS) * 1440 // step_minutes
    return plant, onset, list(islice(upset(plant, event, onset, rng), steps))


def one_event(seed, settings):
    """The days on which each alarm first rose, in an upset that takes FOS/TAC past its limit."""
    event = EVENTS[seed % len(EVENTS)]
    for draw in range(seed * MOST_DRAWS, (seed + 1) * MOST_DRAWS):
        # Most plants shrug an upset off, and daily steps show that at less cost.
        _, onset, moments = drawn_upset(event, draw, 1440)
        if onset < day_of_passing(moments, 1) < onset + WATCHED_DAYS - 14:
            plant, onset, moments = drawn_upset(event, draw, 60)
            if onset < (passed := day_of_passing(moments, 1 / 24)) < np.inf:
                break
    else:
        raise SystemExit(f"No {event} soured any of {MOST_DRAWS} plants.")
    titration = first_day([titrated_ratio(m.batch) > LIMIT for m in moments], onset, 1 / 24)
    chances = []
    for _, estimate in estimator_of(plant, settings).run(m.batch for m in moments):
        chances.append([estimate.probabilities.get(signal, 0.0) for signal in SIGNALS])
        if len(chances) > onset * 24 and chances[-1][0] > ALARM:
            break
    above, inhibited = (first_day(row > ALARM, onset, 1 / 24) for row in np.array(chances).T)
    return event, passed, titration, above, min(above, inhibited)


def event_rows(outcomes):
    rows = [["event", "runs", "missed", "titration missed", "gain, limit", "gain, either"]]
    rows[0] += ["quartiles", "ahead of the true passing"]
    for event in (*EVENTS, "all"):
        days = np.array([days for name, *days in outcomes if event in (name, "all")])
        if not len(days):
            continue
        passed, titration, above, either = days.T
        # An upset that no titration shows gives no gain to count; a missed one counts as a loss.
        seen = np.isfinite(titration)
        gains = np.maximum(titration[seen] - np.array([above, either])[:, seen], -WATCHED_DAYS)
        low, middle, high = np.percentile(gains[1], [25, 50, 75])
        counts = map(str, (len(days), np.isinf(either).sum(), (~seen).sum()))
        medians = f"{np.median(gains[0]):.1f}", f"{middle:.1f}"
        ahead = f"{np.median(passed - either):.1f}"
        rows.append([event, *counts, *medians, f"{low:.1f} to {high:.1f}", ahead])
    return rows


def one_calm_run(seed, step_minutes, days, settings):
    """For each step: the truth, the estimate and its σ of the ratio and the acids; and more."""
    plant, rows = rough_plant(seed, step_minutes, days), []
    estimator, belief = estimator_of(plant, settings), None
    for moment in islice(plant.moments(), round(days * 1440 / step_minutes)):
        belief, estimate = estimator.step(belief, moment.batch)
        row = {"nis": estimate.nis, "dof": estimate.dof, "gaussians": len(belief.mixture)}
        row["reset"] = "filter_reset" in estimate.flags
        row |= {signal: estimate.probabilities.get(signal, 0.0) for signal in SIGNALS}
        for name in ("fos_tac_titrated", "vfa"):
            row[name] = moment.outputs[0, OUTPUT[name]]
            row[f"{name}_mean"], row[f"{name}_std"] = estimate.derived[name]
        rows.append(row)
    return {key: np.array([row[key] for row in rows]) for key in rows[0]}


def false_alarms(run, step_minutes):
    """Alarms while the true ratio is well below its limit. Those within a day count as one."""
    alarm = np.max([run[signal] for signal in SIGNALS], axis=0) > ALARM
    days = np.flatnonzero(alarm & (run["fos_tac_titrated"] < 0.75 * LIMIT)) * step_minutes / 1440
    return sum(later - earlier > 1 for earlier, later in pairwise([-np.inf, *days]))


def calm_rows(runs, step_minutes):
    every = {key: np.concatenate([run[key] for run in runs]) for key in runs[0]}
    years = len(every["nis"]) * step_minutes * 60_000 / MS_PER_DAY / 365
    rows = [
        ["plant years", f"{years:.1f}"],
        ["false alarms", str(sum(false_alarms(run, step_minutes) for run in runs))],
        ["restarts", str(every["reset"].sum())],
        ["NIS per degree of freedom", f"{every['nis'].sum() / every['dof'].sum():.2f}"],
        ["Gaussians, mean", f"{every['gaussians'].mean():.1f}"],
    ]
    for name in ("fos_tac_titrated", "vfa"):
        errors, band = every[f"{name}_mean"] - every[name], 2 * every[f"{name}_std"]
        figures = np.sqrt(np.mean(errors**2)), np.mean(abs(errors) < band), np.mean(band)
        rows.append([f"{name}: RMSE, coverage, 2σ", "{:.3f}, {:.0%}, {:.3f}".format(*figures)])
    return rows


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("campaign", choices=["events", "calm"])
    parser.add_argument("--runs", type=int, help="by default 60 events or 10 calm plants")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--days", type=int, default=365, help="of each calm plant")
    parser.add_argument("--step-minutes", type=float, default=60, help="of each calm plant")
    parser.add_argument("--no-upsets", action="store_true", help="without the standing hypothesis")
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args(arguments)

    settings = {"upsets": {"per_year": 0}} if options.no_upsets else {}
    job, runs = partial(one_event, settings=settings), options.runs or 60
    if options.campaign == "calm":
        sizes = {"step_minutes": options.step_minutes, "days": options.days}
        job, runs = partial(one_calm_run, **sizes, settings=settings), options.runs or 10
    seeds = range(options.first_seed, options.first_seed + runs)
    results = list(run_all(job, seeds, options.workers))
    if failures := [result for result in results if isinstance(result, Failure)]:
        raise SystemExit(f"{len(failures)} runs failed: {failures[0]}")
    calm = options.campaign == "calm"
    print(text_table(calm_rows(results, options.step_minutes) if calm else event_rows(results)))


if __name__ == "__main__":
    main()
