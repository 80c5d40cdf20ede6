"""A user's own model: a step beside filterpy's, and what workers gain on a slow model and on ours.

python -m tests.benchmarks.filters
"""

import argparse
import os
import time
from contextlib import closing
from functools import partial

from digesta.base.processes import THREAD_VARIABLES, usable_cores

os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"))

import numpy as np

from digesta.estimator import Estimator, Variant
from digesta.filtering import (
    ObservationModel,
    ParallelUKF,
    ProcessModel,
    StateSpec,
    UnscentedKalmanFilter,
)
from digesta.formats.plant_file import load_example
from digesta.twin.experiment import Experiment

DT, Q, R, P = 0.05, 1e-4 * np.eye(6), 1e-2 * np.eye(3), 0.1 * np.eye(6)
START = np.array([0.5, -0.2, 0.1, 0.0, 0.0, 0.0])
SPRINGS = np.array([[-1.0, 1, 0], [1, -2, 1], [0, 1, -1]])


def pendulums(x, dt):
    """Three coupled pendulums: angles, then speeds. It takes one point or a cloud."""
    speeds = x[3:] + dt * (SPRINGS @ x[:3] - np.sin(x[:3]))
    return np.concatenate([x[:3] + dt * speeds, speeds])


def positions(x):
    return np.sin(x[:3])


def slow_pendulums(x, dt):
    for _ in range(2000):
        x = pendulums(x, dt / 2000)
    return x


def components(step=pendulums, vectorised=False):
    return (
        ProcessModel(step, Q / DT, vectorised=vectorised),
        ObservationModel(positions, ["a", "b", "c"], R, vectorised=vectorised),
        StateSpec([f"x{index}" for index in range(6)], START, P),
    )


def filterpy_filter():
    from filterpy import kalman

    points = kalman.MerweScaledSigmaPoints(6, alpha=6**-0.5, beta=2, kappa=0)
    ukf = kalman.UnscentedKalmanFilter(6, 3, DT, positions, pendulums, points)
    ukf.x, ukf.P, ukf.Q, ukf.R = START.copy(), P.copy(), Q, R
    return ukf


def fastest_steps(filters, rounds, steps):
    """Seconds a step in each filter's best round. They take turns, so all meet the same load."""
    rng, x, best = np.random.default_rng(0), START, dict.fromkeys(filters, np.inf)
    for _ in range(rounds):
        readings = [positions(x := pendulums(x, DT)) + rng.normal(0, 0.1, 3) for _ in range(steps)]
        for name, ukf in filters.items():
            start = time.perf_counter()
            for y in readings:
                ukf.predict(DT)
                ukf.update(y)
            best[name] = min(best[name], (time.perf_counter() - start) / steps)
    for name, ukf in filters.items():
        speed_up, error = next(iter(best.values())) / best[name], np.abs(ukf.x - x).max()
        print(f"{name:32}{1000 * best[name]:9.3f} ms {speed_up:6.2f} ×   final error {error:.3f}")


def plant_step_seconds(workers):
    config = load_example("simple")
    moments = list(Experiment().moments(config))
    with closing(Estimator(config, Variant(workers=workers))) as estimator:
        belief = estimator.belief_around(moments[0].states, 0.05, np.random.default_rng(0))
        ends = [time.perf_counter() for _ in estimator.run((m.batch for m in moments), belief)]
    return np.median(np.diff(ends))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=500)
    rounds = parser.parse_args().rounds
    quick = {
        "filterpy": filterpy_filter(),
        "digesta, the same functions": UnscentedKalmanFilter(*components()),
        "digesta, vectorised=True": UnscentedKalmanFilter(*components(vectorised=True)),
    }
    fastest_steps(quick, rounds=rounds, steps=4)

    counts, build = sorted({1, 2, usable_cores()}), partial(components, slow_pendulums)
    slow = {
        f"slow model, {count} workers": ParallelUKF(
            *build(), n_workers=count, components_builder=build
        )
        for count in counts
    }
    fastest_steps(slow, rounds=max(rounds // 50, 1), steps=2)
    for ukf in slow.values():
        ukf.shutdown()
    for count in counts:
        print(
            f"{f'the simple plant, {count} workers':32}{1000 * plant_step_seconds(count):9.3f} ms"
        )
