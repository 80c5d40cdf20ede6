"""The step beside SciPy, and the integrator beside compiled CVODES, in one run.

python -m tests.benchmarks.speed
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path
from statistics import median

import casadi
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from digesta.estimator import prepare
from digesta.formats.plant_file import load_example
from digesta.plant import KINETIC_NAMES, N_STATES
from digesta.plant.equations import Maths
from digesta.plant.rodas import N_INPUTS
from digesta.plant.tank import Constants
from digesta.simulator.recipe import generate
from digesta.simulator.series_files import write_series
from tests import plain_model

HOUR = 1 / 24
COMMAND = sys.executable, "-m", "digesta.cli"


def seconds(work, repeats):
    """The median processor time, after one call that is not timed."""
    times = []
    for _ in range(repeats + 1):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return median(times[1:])


def baseline_cloud(points):
    """The simple plant after 30 days, with 5 % of spread on its kinetics."""
    plant, feed = load_example("simple").plant(), np.array([[10.0], [5.0]])
    state = plant.advance(plant.start_state(feed), feed, 30).states[0]
    factors = np.exp(0.05 * np.random.default_rng(0).standard_normal((len(KINETIC_NAMES), points)))
    feed = feed.repeat(points, axis=1)

    def integrate(states, days=HOUR):
        return plant.advance(states[None], feed, days, factors).states[0]

    inputs = plain_model.inputs_of(plant, feed, factors)
    return state.repeat(points, axis=1), inputs, plant.constants[0], integrate


def scipy_seconds(states, inputs, constants):
    def solve_each():
        for state, own in zip(states.T, inputs.T, strict=True):
            plain_model.solve(state, own.tolist(), Constants(*constants.tolist()), HOUR, 1e-6, 1e-8)

    return seconds(solve_each, 3)


def replay_seconds_per_step(count, folder):
    """For each series: the command on all 60 days, less the command on one row, over the steps."""

    def replay(log):
        arguments = ["replay", "--example", "benchmark", log, "--out", folder / "estimates.csv"]
        start = time.perf_counter()
        subprocess.run([*COMMAND, *arguments], check=True, capture_output=True)
        return time.perf_counter() - start

    prepare()
    for series in generate(count, seed=0):
        write_series(series, folder)
        whole, one_row = folder / f"{series.name}.readings.csv.gz", folder / "one_row.csv"
        pd.read_csv(whole, nrows=1).to_csv(one_row, index=False)
        yield (replay(whole) - replay(one_row)) / (len(series.t_ms) - 1)


def cvodes_solvers(constants, points, folder):
    """CVODES on the same equations, compiled to machine code, over a range of its settings."""
    x, u = casadi.SX.sym("x", N_STATES), casadi.SX.sym("u", N_INPUTS)
    maths = Maths(lambda value: casadi.fmax(value, 0), casadi.sqrt, casadi.log10)
    parts = casadi.vertsplit(x), casadi.vertsplit(u), Constants(*constants.tolist())
    problem = {"x": x, "p": u, "ode": casadi.vertcat(*plain_model.right_side(*parts, maths))}
    template = casadi.integrator("plain", "cvodes", problem, 0, HOUR)
    source = casadi.CodeGenerator("model.c")
    names = ("daeF", "jacF")
    for name in names:
        source.add(template.get_function(name))
    source.generate(f"{folder}{os.sep}")
    library = str(folder / "model.so")
    command = ["cc", "-O3", "-march=native", "-shared", "-fPIC", folder / "model.c", "-o", library]
    subprocess.run(command, check=True)
    compiled = {name: casadi.external(name, library) for name in names}
    for rtol, solver in product(10.0 ** -np.arange(3, 9.1, 0.5), ("qr", "csparse", "lapacklu")):
        options = {"reltol": rtol, "abstol": rtol / 100, "linear_solver": solver, "cache": compiled}
        single = casadi.integrator("compiled", "cvodes", problem, 0, HOUR, options)
        assert all(single.get_function(name).class_name() == "External" for name in names)
        yield rtol, solver, single.map(points)


def compare_integrators(integrate, states, inputs, constants, solvers):
    """Ours, and the fastest CVODES at the tightest tolerance that still leaves a larger error."""
    plain = Constants(*constants.tolist())
    points = zip(states.T, inputs.T.tolist(), strict=True)
    exact = np.array([plain_model.solve(*point, plain, HOUR, 1e-10, 1e-14) for point in points]).T

    def error(ends):
        return np.abs(np.asarray(ends) / exact - 1).max()

    ours = error(integrate(states))
    ours_seconds = seconds(lambda: integrate(states), 200)
    rivals = [(*entry, error(entry[2](x0=states, p=inputs)["xf"])) for entry in solvers]
    tightest = min(rtol for rtol, *_, theirs in rivals if theirs >= ours)
    time_s, solver, theirs = min(
        (seconds(lambda run=run: run(x0=states, p=inputs), 7), solver, theirs)
        for rtol, solver, run, theirs in rivals
        if rtol == tightest
    )
    print(f"  digesta  {ours_seconds * 1e3:7.3f} ms, largest relative error {ours:.1e}")
    print(f"  CVODES   {time_s * 1e3:7.3f} ms, {theirs:.1e} (rtol {tightest:.0e}, {solver})")
    print(f"  {time_s / ours_seconds:.0f} times as fast")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=40)
    parser.add_argument("--points", type=int, default=87)
    options = parser.parse_args()
    threadpool_limits(1)
    states, inputs, constants, integrate = baseline_cloud(options.points)
    with tempfile.TemporaryDirectory() as name:
        baseline = scipy_seconds(states, inputs, constants)
        print(f"SciPy, {options.points} solves of one hour: {baseline:.2f} s")
        steps = np.array(list(replay_seconds_per_step(options.series, Path(name))))
        print(f"A step of replay, on {options.series} series of the benchmark:")
        print(f"  {steps.mean() * 1e3:.3f} ms ({steps.min() * 1e3:.3f} to {steps.max() * 1e3:.3f})")
        print(f"  {baseline / steps.mean():.0f} times as fast")
        solvers = list(cvodes_solvers(constants, options.points, Path(name)))
        print("Integrator, one hour, on that cloud:")
        compare_integrators(integrate, states, inputs, constants, solvers)
        print("Integrator, on the same cloud six hours later:")
        settled = integrate(states, 6 * HOUR)
        compare_integrators(integrate, settled, inputs, constants, solvers)


if __name__ == "__main__":
    main()
