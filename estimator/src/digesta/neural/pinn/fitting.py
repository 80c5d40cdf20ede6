"""The search for a window's course: first a reference near the readings, then the network."""

from collections.abc import Sequence

import numpy as np

from digesta.base.arrays import Array
from digesta.base.errors import NumericalError
from digesta.estimator import Estimator
from digesta.estimator.pieces import Piece
from digesta.filtering.gaussian import Gaussian
from digesta.neural.pinn.physics import safe_slopes
from digesta.neural.pinn.window import Linearised, Window
from digesta.neural.quantities import KINETIC_FACTORS, Band, Course
from digesta.plant import N_STATES, STATE

_MOST_REFERENCES, _MOST_STEPS = 10, 25
_LONGEST_STEP, _NEAR = 0.7, 0.05
"""In the logarithm of a state."""
_CONVERGED_CHI2 = 0.2


def fit(estimator: Estimator, prior: Gaussian, ticks: Sequence[Piece], guess: Array) -> Course:
    """`guess` is the filter's mean at the window's end. The search starts from its kinetics."""
    try:
        with np.errstate(all="ignore"):
            window = _near_window(estimator, prior, ticks, _start(estimator, prior, guess))
            if course := _settled(window):
                return course
    except (np.linalg.LinAlgError, ValueError):
        pass
    raise NumericalError("The PINN found no course that fits both the model and the readings.")


def _start(estimator: Estimator, prior: Gaussian, guess: Array) -> Array:
    """The prior's mean, given the kinetics of the guess."""
    index = estimator.layout.index
    own = [index[name] for name in KINETIC_FACTORS if name in index]
    crossed = prior.covariance[:, own]
    start: Array = (
        prior.mean + crossed @ np.linalg.lstsq(crossed[own], (guess - prior.mean)[own])[0]
    )
    return start


def _near_window(
    estimator: Estimator, prior: Gaussian, ticks: Sequence[Piece], start: Array
) -> Window:
    for _ in range(_MOST_REFERENCES):
        window = Window(estimator, prior, ticks, start)
        here = window.linearised(*window.blank())
        departures, shifts = window.departures(*here.equations.step()[:2])
        step = np.concatenate([safe_slopes(here.slopes)[0] @ departures[0], shifts[0]])
        if (longest := np.abs(step).max()) < _NEAR:
            break
        start = start + min(_LONGEST_STEP / longest, 1) * np.pad(step, (0, len(start) - len(step)))
    return window


def _settled(window: Window) -> Course | None:
    (weights, constants), damping, last_promise = window.blank(), 1.0, np.inf
    for _ in range(_MOST_STEPS):
        here = window.linearised(weights, constants)
        by_weights, by_constants, promise = here.equations.step()
        if promise < _CONVERGED_CHI2:
            return _course(window, constants, here)
        damping = damping / 2 if promise > last_promise else min(1.5 * damping, 1.0)
        share = min(_LONGEST_STEP / np.abs(window.hidden @ by_weights).max(), damping)
        weights, constants = weights + share * by_weights, constants + share * by_constants
        last_promise = promise
    return None


def _course(window: Window, constants: Array, fitted: Linearised) -> Course:
    values, slopes, equations = fitted
    (rows, n), (at_ticks, of_constants) = values.states.shape, equations.covariances()

    def by_tank(*parts: Array) -> Array:
        return np.concatenate([part.T.reshape(n // N_STATES, -1, rows) for part in parts], axis=1)

    jacobians = (slope[..., :n] for slope in (slopes.states, slopes.outputs))
    std = by_tank(*(np.sqrt(((j @ at_ticks[:, :n, :n]) * j).sum(axis=-1)) for j in jacobians))
    mean = by_tank(values.states, values.outputs)
    # Only the difference of the strong ions acts, so a lack of one is more of the other.
    strong = mean[:, STATE["S_cation"] : STATE["S_anion"] + 1]
    strong -= np.minimum(strong.min(axis=1, keepdims=True), 0.0)
    mean[:, :N_STATES] = np.maximum(mean[:, :N_STATES], 0.0)
    own = window.parameters[~window.drifts] + constants, np.sqrt(np.diag(of_constants))
    kinetics = (window.to_kinetics[:, ~window.drifts] @ part[:, None] for part in own)
    return Course(Band(mean, std), *(np.tile(part, rows) for part in kinetics))
