"""RODAS4 (Hairer and Wanner, Solving Ordinary Differential Equations II) for a block of points.

Each stage solves (M/(γh) − J) kᵢ = f(y + Σ aᵢⱼ kⱼ) + M Σ cᵢⱼ kⱼ / h, where M is the identity but
for the proton concentration, whose equation is algebraic. A block of points lies side by side
in one workspace, `w[slot * LANES + lane]`, so that every loop vectorises. The points of a block
share a step size. The model's part is generated: see `codegen`.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from digesta.base.arrays import Array
from digesta.base.compiling import inlined
from digesta.plant.equations import TALLY_NAMES
from digesta.plant.kinetics import KINETIC_NAMES
from digesta.plant.states import N_LIQUID, STATE_NAMES
from digesta.plant.tank import Constants

Kernel: TypeAlias = Callable[[Array], None]

LANES = 4  # one AVX register; with more, the workspace outgrows the first-level cache
MAX_STEPS = 5000

VARIABLES = (*STATE_NAMES, *TALLY_NAMES, "h")
SIZE = len(VARIABLES)
PROTONS = SIZE - 1
N_INPUTS = len(KINETIC_NAMES) + 1 + N_LIQUID

# The first slot of each part of the workspace.
Y, ARGUMENT, STAGE, EARLIER_STAGES = 0, SIZE, 2 * SIZE, 3 * SIZE
INPUTS = EARLIER_STAGES + 5 * SIZE
CONSTANTS = INPUTS + N_INPUTS
SHIFT = CONSTANTS + len(Constants._fields)
FACTORS = SHIFT + 1

_GAMMA = 0.25
_FIFTH = (1.221224509226641, 6.019134481288629, 12.53708332932087, -0.687886036105895)
_A = np.array([
    (0, 0, 0, 0, 0),
    (1.544, 0, 0, 0, 0),
    (0.9466785280815826, 0.2557011698983284, 0, 0, 0),
    (3.314825187068521, 2.896124015972201, 0.9986419139977817, 0, 0),
    (*_FIFTH, 0),
    (*_FIFTH, 1),
])  # fmt: skip
_C = np.array([
    (0, 0, 0, 0, 0),
    (-5.6688, 0, 0, 0, 0),
    (-2.430093356833875, -0.2063599157091915, 0, 0, 0),
    (-0.1073529058151375, -9.594562251023355, -20.47028614809616, 0, 0),
    (7.496443313967647, -10.24680431464352, -33.99990352819905, 11.7089089320616, 0),
    (8.083246795921522, -7.981132988064893, -31.52159432874371, 16.31930543123136,
     -6.058818238834054),
])  # fmt: skip

# The size below which a variable's error is judged in absolute terms. Tallies follow the states.
_SMALL = {"S_h2": 1e-8, "p_gas_h2": 1e-7, "h": 1e-9} | dict.fromkeys(TALLY_NAMES, 1e100)
_SCALE = np.repeat([_SMALL.get(name, 1e-3) for name in VARIABLES], LANES)


@inlined
def _start_stage(w: Array, stage: int, per_day: float) -> None:
    """Put away the last stage. Form the next argument, and the known part of its right side."""
    for i in range(SIZE * LANES):
        argument, known = w[Y * LANES + i], 0.0
        if stage > 0:
            w[(EARLIER_STAGES + (stage - 1) * SIZE) * LANES + i] = w[STAGE * LANES + i]
        for j in range(stage):
            k = w[(EARLIER_STAGES + j * SIZE) * LANES + i]
            argument += _A[stage, j] * k
            known += _C[stage, j] * k
        w[ARGUMENT * LANES + i] = argument
        w[STAGE * LANES + i] = known * per_day


@inlined
def _attempt(w: Array, days: float, rtol: float, factorise: Kernel, solve_stage: Kernel) -> float:
    """Leave one step's result in ARGUMENT, and return its error over the tolerance."""
    for lane in range(LANES):
        w[SHIFT * LANES + lane] = 1 / (_GAMMA * days)
    factorise(w)
    # Written out, so that each stage's sums have a fixed length and vectorise.
    _start_stage(w, 0, 1 / days)
    solve_stage(w)
    _start_stage(w, 1, 1 / days)
    solve_stage(w)
    _start_stage(w, 2, 1 / days)
    solve_stage(w)
    _start_stage(w, 3, 1 / days)
    solve_stage(w)
    _start_stage(w, 4, 1 / days)
    solve_stage(w)
    _start_stage(w, 5, 1 / days)
    solve_stage(w)

    for i in range(SIZE * LANES):
        error = w[STAGE * LANES + i]
        value = w[ARGUMENT * LANES + i] + error
        # What falls below zero is error too, so that a step cannot go far through it.
        relative = (abs(error) + max(-value, 0.0)) / (_SCALE[i] + w[Y * LANES + i])
        w[ARGUMENT * LANES + i] = max(value, 0.0)
        w[STAGE * LANES + i] = relative * relative
    worst = 0.0
    for lane in range(LANES):
        squares = 0.0
        for i in range(SIZE):
            squares += w[(STAGE + i) * LANES + lane]
        if not (squares < np.inf and w[(ARGUMENT + PROTONS) * LANES + lane] > 0):
            return np.inf
        worst = max(worst, squares)
    return float(np.sqrt(worst / SIZE) / rtol)


@inlined
def cross(w: Array, days: float, rtol: float, factorise: Kernel, solve_stage: Kernel) -> bool:
    """Move one block through the interval, and return whether it got there."""
    left, step = days, days
    for _ in range(MAX_STEPS):
        if step > 0.99 * left:
            step = left
        error = _attempt(w, step, rtol, factorise, solve_stage)
        if error <= 1:
            for i in range(SIZE * LANES):
                w[Y * LANES + i] = w[ARGUMENT * LANES + i]
            left -= step
            if left <= 0:
                return True
        elif step < 1e-15:
            return False
        step *= min(max(0.9 / np.sqrt(np.sqrt(error)), 0.1), 6.0)
    return False
