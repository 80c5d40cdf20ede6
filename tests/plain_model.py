"""The slow twin of the fast integrator: SciPy on the plain equations."""

import numpy as np
from scipy.integrate import solve_ivp

from digesta.plant import KINETIC_NAMES, STATE_NAMES
from digesta.plant.equations import NUMPY, Inflow, derivative, named, protons


def right_side(state, inputs, constants, maths=NUMPY):
    """`inputs` are the integrator's: the kinetics, the dilution and the load."""
    x, count = named(state), len(KINETIC_NAMES)
    kinetics = dict(zip(KINETIC_NAMES, inputs, strict=False))
    inflow = Inflow(inputs[count], named(inputs[count + 1 :]))
    change = derivative(x, protons(x, constants, maths), kinetics, inflow, constants, maths)
    return [change[name] for name in STATE_NAMES]


def solve(state, inputs, constants, days, rtol, atol):
    solution = solve_ivp(
        lambda _, x: right_side(x, inputs, constants), (0, days), state, "BDF", rtol=rtol, atol=atol
    )
    assert solution.success, solution.message
    return solution.y[:, -1]


def inputs_of(plant, feed_t_per_d, kinetic_factors=1.0):
    """The integrator's inputs for the first tank, with one point for each column of the feed."""
    inflow = plant.supply(feed_t_per_d) / plant.tanks[0].liquid_volume_m3
    kinetics = plant.kinetics[0][:, None] * kinetic_factors * np.ones(feed_t_per_d.shape[1])
    return np.vstack([kinetics, inflow])
