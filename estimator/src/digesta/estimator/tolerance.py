"""The ammonia tolerance that fits a plant's recent laboratory values.

Microbes adapt to ammonia, and the gas does not show how far: the wrong tolerance gives many times
the true acetate while the gas still fits. So it is a setting, chosen from the plant's chemistry.

Low acids only rule out the tolerances at which the plant would sour. The least one that is left is
no estimate: it puts every calm plant on the brink. So the choice is the posterior's median.
"""

from dataclasses import replace
from functools import partial
from math import log

import numpy as np
from scipy.optimize import approx_fprime, least_squares

from digesta.base.arrays import Array
from digesta.estimator.history import RecentValues, usual_feed_t_per_d
from digesta.estimator.titration import as_titrated
from digesta.formats.plant_file import PlantFile
from digesta.plant import OUTPUT, Plant

TOLERANCES = (1.0, 20.0)
HEALTHY_FOS_TAC = 0.2
"""A plant that gives no FOS is taken to run no higher than about this."""

_SETTLING_DAYS = 400.0
_FAILED = 1e3


def fitting_tolerance(config: PlantFile) -> float:
    """The median tolerance, given that the plant on its usual feed settles near `[history]`."""
    # Closest where they are likeliest, which is also where the acids change fastest.
    tolerances = TOLERANCES[0] * (TOLERANCES[1] / TOLERANCES[0]) ** np.linspace(0, 1, 25) ** 2
    prior = -np.gradient(1 / tolerances)  # one plant in t has a tolerance above t
    weights = prior * np.exp(_log_likelihoods(config, tolerances))
    shares = (weights.cumsum() - weights / 2) / weights.sum()
    return round(float(np.interp(0.5, shares, tolerances)), 1)


def _log_likelihoods(config: PlantFile, tolerances: Array) -> Array:
    """Of rising tolerances, less the best one's. Each has the errors that suit it most."""
    plant, errors, costs = config.plant(), np.zeros(3), []
    # Each fit starts from the last, on the healthy side: a soured tank hardly depends on anything.
    for tolerance in tolerances[::-1].tolist():
        tanks = [replace(tank, ammonia_tolerance=tolerance) for tank in plant.tanks]
        misfit = partial(_misfit, config, Plant(tanks, plant.substrates))
        slopes = partial(approx_fprime, f=misfit, epsilon=0.01)  # well above the integrator's error
        fit = least_squares(misfit, errors, slopes, (-10, 10), ftol=0.01, max_nfev=8)
        errors = fit.x
        costs.append(fit.cost)
    return np.array([min(costs) - cost for cost in reversed(costs)])


def _misfit(config: PlantFile, plant: Plant, errors: Array) -> Array:
    """In σ: of the feed's strong ions, its nitrogen and the FOS gain, and then of the values."""
    history, settings = config.history, config.filter
    drifts = settings.strong_ion_bias_kmol_m3, settings.feed_nitrogen, settings.fos_gain
    ions, nitrogen, fos_gain = (errors * [drift.std for drift in drifts])[:, None]
    feed = usual_feed_t_per_d(config)[:, None]
    settled = plant.advance(
        plant.start_state(feed),
        feed,
        _SETTLING_DAYS,
        cation_bias_kmol_m3=ions,
        nitrogen=np.exp(nitrogen) if history.nh4_n_mg_l else None,  # as the filter has it
    )
    outputs = as_titrated(plant.outputs(settled.states), np.exp(fos_gain))[0]
    recent = RecentValues(history)
    misses = (recent.read(outputs)[:, 0] - recent.values) / recent.std
    ratio = max(outputs[OUTPUT["fos_tac_titrated"], 0], HEALTHY_FOS_TAC)
    sourness = 0.0 if history.fos_mg_l else log(ratio / HEALTHY_FOS_TAC) / 0.2
    return np.asarray(np.nan_to_num([*errors, *misses, sourness], nan=_FAILED))
