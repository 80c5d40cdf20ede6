"""Every filter variant in both coordinates, and the sweep of γ, on the same 24-hour twins.

python -m tests.benchmarks.variants [--seeds 20] [--processes 1]
"""

import argparse
import time
from functools import partial
from itertools import islice, product
from math import sqrt

import numpy as np

from digesta.estimator import Estimator, Variant
from digesta.filtering import FILTERS
from digesta.formats.channels import Sensor
from digesta.formats.plant_file import load_example
from digesta.plant import STATE_NAMES
from digesta.twin.benchmark_scores import covered_percent, relative_percent
from digesta.twin.experiment import Experiment, run_twin
from digesta.twin.parallel import run_all

GAMMAS = (1, 1.5, 2, 3, 4, 5)
HEADER = "| Filter | γ | Coordinates | Error, % | Coverage, % | Band, % | NIS | Resets | Time, s |"


def upstream_plant():
    """The simple plant as PyADM1ODE_estimate filters it: 41 states and two dosed random walks."""
    config = load_example("simple")
    feeds = tuple(feed.model_copy(update={"model": "random_walk"}) for feed in config.feeds)
    doses = tuple(
        Sensor(name=f"dose_{f.name}", measures="feed", feed=f.name, std=0.05 * f.nominal_t_per_d)
        for f in feeds
    )
    known = config.filter.kinetics.model_copy(update={"std": 0.0})
    settings = config.filter.model_copy(update={"kinetics": known, "huber_sigma": np.inf})
    return config.model_copy(
        update={"feeds": feeds, "sensors": config.sensors + doses, "filter": settings}
    )


def variants(size):
    for coordinates in ("log", "raw"):
        yield from (Variant(name, coordinates) for name in FILTERS)
    for name, coordinates in (("classic", "raw"), ("augmented", "raw"), ("reuse", "log")):
        yield from (Variant(name, coordinates, gamma) for gamma in (*GAMMAS, sqrt(size)))


def figures(config, experiment, variant):
    """Error, coverage, band, NIS per degree of freedom, resets, seconds and open-loop error."""
    start = time.process_time()
    _, (track,), truth = run_twin(config, experiment, {"": partial(Estimator, variant=variant)})
    seconds = time.process_time() - start
    true, mean, std, open_loop = (
        np.column_stack([columns[name] for name in STATE_NAMES])
        for columns in (truth.values, track.mean, track.std, truth.open_loop)
    )
    error, band, baseline = (
        np.nanmedian(relative_percent(values, true))
        for values in (mean - true, 2 * std, open_loop - true)
    )
    nis, resets = track.nis.sum() / track.dof.sum(), track.flags["filter_reset"]
    return error, covered_percent(mean - true, std), band, nis, resets, seconds, baseline


def warm_figures(config, job):
    variant, seed = job
    figures(config, Experiment(duration_days=1 / 24), variant)  # so that no loading is timed
    return figures(config, Experiment(seed=seed, duration_days=1), variant)


def table(config, seeds, processes=1):
    chosen = list(variants(Estimator(config).layout.size))
    results = run_all(partial(warm_figures, config), product(chosen, seeds), processes)
    yield from (HEADER, "| --- " * 9 + "|")
    for variant in chosen:
        runs = np.array(list(islice(results, len(seeds))))
        _, coverage, band, nis, _, seconds, _ = runs.mean(axis=0)
        gamma = f"{variant.gamma_override:.3g}" if variant.gamma_override else ""
        yield (
            f"| `{variant.filter}` | {gamma} | {variant.coordinates} | {_with_error(runs[:, 0])} "
            f"| {coverage:.0f} | {band:.1f} | {nis:.2f} | {runs[:, 4].sum():.0f} | {seconds:.2f} |"
        )
    yield f"| open loop | | | {_with_error(runs[:, 6])} | | | | | |"


def _with_error(values):
    return f"{values.mean():.2f} ± {values.std(ddof=1) / sqrt(len(values)):.2f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--processes", type=int, default=1)
    parser.add_argument("--lines", type=int, help="of the table; by default all")
    options = parser.parse_args()
    lines = table(upstream_plant(), range(options.seeds), options.processes)
    for line in islice(lines, options.lines):
        print(line, flush=True)
