"""The neural estimators beside the filter, on paired series: `python -m tests.benchmarks.neural`.

The filter runs once on each series, and every method is scored on the same readings.
"""

import argparse
import time
import warnings
from collections import defaultdict
from dataclasses import replace
from itertools import islice
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

from digesta.estimator import Estimator
from digesta.estimator.coordinates import LOGARITHMIC
from digesta.formats.plant_file import load_example
from digesta.neural.blending import blend
from digesta.neural.estimates import band_from
from digesta.neural.observer import Observer
from digesta.neural.pinn.smoother import fit_window
from digesta.neural.quantities import QUANTITY, Band
from digesta.neural.recording import record_of, tick_pieces
from digesta.neural.weights import load_weights
from digesta.plant import KINETIC_NAMES, N_STATES
from digesta.simulator import recipe
from digesta.twin.benchmark import OpenLoop, benchmark_plant, score_rows
from digesta.twin.benchmark_scores import TITLES, Guess, scores, tally
from digesta.twin.results import text_table

WINDOW_ROWS = 121
WINDOW_DAYS = (0, 8, 18, 25, 38)
"""Where the PINN's windows start, in turn: at a cold start, over load changes, and between two."""


def guess_of(band):
    (mean,), (std,) = band
    return Guess(
        mean[:N_STATES].T, std[:N_STATES].T, *(x[QUANTITY["fos_tac"]] for x in (mean, std))
    )


def filtered(estimator, batches, belief=None):
    return band_from(estimator, [estimate for _, estimate in estimator.run(batches, belief)])


def observed(observer, batches):
    return observer.observe(record_of(observer.config, tick_pieces(observer.config, batches)))


def causal_methods(estimator, observer, batches):
    """The bands as `--estimator` gives them, and the share of rows within the training ranges."""
    ukf, seen = filtered(estimator, batches), observed(observer, batches)
    inside = np.arange(len(batches)) < seen.inside
    own = Band(*np.where(inside, seen.course.band, ukf))
    fused = blend(estimator.process.plant, ukf, own, observer.weights.header.omega)
    bands = {
        "UKF": ukf,
        "observer": own,
        "50:50": Band(*np.mean([ukf, own], axis=0)),
        "fused": Band(*np.where(inside, fused, ukf)),
    }
    return {name: guess_of(band) for name, band in bands.items()}, inside.mean()


def from_observers_prior(estimator, observer, batches):
    """The filter after its first step, with its logarithms moved to where the observer has them."""
    process, (belief, first) = estimator.process, estimator.step(None, batches[0])
    course = observed(observer, batches[:1]).course
    rows = [estimator.layout.index[f"{name}_factor"] for name in KINETIC_NAMES]
    mean = belief.moments().mean
    wanted = mean.copy()
    states = np.ascontiguousarray(course.band.mean[:, :N_STATES])
    wanted[LOGARITHMIC] = process.coordinates(states)[LOGARITHMIC, 0]
    wanted[rows] = course.log_kinetics[:, 0]
    moved = tuple(
        one._replace(gaussian=one.gaussian._replace(mean=one.gaussian.mean + wanted - mean))
        for one in belief.mixture
    )
    later = [estimate for _, estimate in estimator.run(batches[1:], replace(belief, mixture=moved))]
    return guess_of(band_from(estimator, [first, *later]))


def print_scores(title, tallies, without=()):
    summary = {
        name: {"by_series": own, "scores": {k: s._asdict() for k, s in scores(own).items()}}
        for name, own in tallies.items()
    }
    rows = [row for row in score_rows(summary) if row[0] not in map(TITLES.get, without)]
    print(f"\n{title}\n{text_table(rows)}", flush=True)


def print_difference(tallies, one, other):
    for key in ("error", "fos_tac_squared_error"):
        gaps = [a[key] - b[key] for a, b in zip(tallies[one], tallies[other], strict=False)]
        print(
            f"{one} − {other}, {key}: {np.mean(gaps):.3g} ± {np.std(gaps) / len(gaps) ** 0.5:.2g}"
        )


def compare(title, config, series, weights, with_prior=0):
    estimator, observer = Estimator(config), Observer(config, load_weights(config, weights))
    tallies, modes, shares = defaultdict(list), [], []
    for number, one in enumerate(series):
        batches = one.batches()
        guesses, share = causal_methods(estimator, observer, batches)
        guesses["open loop"] = OpenLoop(config)(batches)
        if number < with_prior:
            guesses["UKF, observer's prior"] = from_observers_prior(estimator, observer, batches)
        for name, guess in guesses.items():
            tallies[name].append(tally(one, guess))
        modes.append(one.mode)
        shares.append(share)

    print_scores(title, tallies)
    print(f"rows within the training ranges: {100 * np.mean(shares):.1f} %")
    for other in ("UKF", "observer", "50:50"):
        print_difference(tallies, "fused", other)
    if with_prior:
        print_difference(tallies, "UKF, observer's prior", "UKF")
    for name in ("UKF", "observer", "fused"):
        covered = np.array([figures["fos_tac_coverage"] for figures in tallies[name]])
        by_mode = (f"{mode} {covered[np.equal(modes, mode)].mean():.1f}" for mode in set(modes))
        print(f"{name}, FOS/TAC coverage, %: {', '.join(sorted(by_mode))}", flush=True)


def shifted(count, seed, weights):
    """Plants that the observer was not trained on."""
    config = load_example("benchmark")
    series = recipe.generate(count, seed, unknown_history=True)
    compare("past load half to twice the first feed", benchmark_plant(True), series, weights)
    with patch.object(recipe, "KINETIC_STD", 0.5):
        compare("kinetics twice as wide", config, recipe.generate(count, seed), weights)
    gains = np.array([1.15, 1.15, 1.15, 1, 1])
    series = [replace(one, readings=one.readings * gains) for one in recipe.generate(count, seed)]
    compare("gas meters read 15 % high", config, series, weights)


def part_of(series, rows):
    # A window may hold no load change, and ends before day 20: only its overall scores are read.
    whole = np.ones(rows.stop - rows.start, bool)
    return replace(
        series, states=series.states[rows], fos_tac=series.fos_tac[rows], transient=whole
    )


def windows(count, seed):
    """The PINN on five days, and its forecast of the last two from the first three."""
    config = load_example("benchmark")
    estimator, tallies, seconds = Estimator(config), defaultdict(list), []
    feeds = {feed.name for feed in config.feeds}
    for number, one in enumerate(islice(recipe.stream(seed), count)):
        first = 24 * WINDOW_DAYS[number % len(WINDOW_DAYS)]
        rows, batches = slice(first, first + WINDOW_ROWS), one.batches()[: first + WINDOW_ROWS]
        beliefs, estimates = zip(*list(estimator.run(batches))[rows], strict=True)
        began = time.process_time()
        course = fit_window(estimator, beliefs, batches[first + 1 :])
        seconds.append(time.process_time() - began)

        ukf = band_from(estimator, estimates)
        held = Band(*(np.repeat(values[..., :1], WINDOW_ROWS, axis=-1) for values in ukf))
        guesses = {
            "PINN": guess_of(course.band),
            "UKF": guess_of(ukf),
            "prior held": guess_of(held),
        }
        guesses["open loop"] = Guess(*(values[rows] for values in OpenLoop(config)(batches)))
        for name, guess in guesses.items():
            tallies[name].append(tally(part_of(one, rows), guess))

        plan = [
            b._replace(inputs=tuple(i for i in b.inputs if i.channel in feeds)) for b in batches
        ]
        blind = [*batches[first + 1 : first + 73], *plan[first + 73 :]]
        ahead = fit_window(estimator, beliefs[:73], blind).at(np.arange(73, WINDOW_ROWS)).band
        last = part_of(one, slice(first + 73, rows.stop))
        tallies["PINN, 2 days ahead"].append(tally(last, guess_of(ahead)))
    print_scores("five-day windows", tallies, without=("transient_error", "settled_error"))
    print(
        f"CPU s a window: {seconds[0]:.1f} for the first, then {np.median(seconds[1:]):.1f}", end=""
    )
    print(f" (at most {max(seconds[1:]):.1f})")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=200)
    parser.add_argument("--with-prior", type=int, default=24, help="of those, from the observer's")
    parser.add_argument("--shifted", type=int, default=16, help="series for each shift")
    parser.add_argument("--windows", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--weights")
    given = parser.parse_args()
    if given.series:
        config, series = load_example("benchmark"), islice(recipe.stream(given.seed), given.series)
        compare("the benchmark's recipe", config, series, given.weights, given.with_prior)
    if given.windows:
        windows(given.windows, given.seed + 1)
    if given.shifted:
        shifted(given.shifted, given.seed + 2, given.weights)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Mean of empty slice")
    with threadpool_limits(1), np.errstate(invalid="ignore"):
        main()
