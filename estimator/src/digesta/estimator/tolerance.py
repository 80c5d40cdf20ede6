"""The ammonia tolerance that fits a plant's recent laboratory values.

Microbes adapt to ammonia, and the gas does not show how far: the wrong tolerance gives many times
the true acetate while the gas still fits. So it is a setting, chosen from the plant's chemistry.
"""

from dataclasses import replace
from functools import partial
from math import exp, log

import numpy as np
from scipy.optimize import approx_fprime, least_squares

from digesta.base.arrays import Array
from digesta.estimator.history import RecentValues
from digesta.formats.plant_file import PlantFile
from digesta.plant import OUTPUT, Plant

TOLERANCES = (1.0, 20.0)
HEALTHY_FOS_TAC = 0.2
"""A plant that gives no FOS is taken to run no higher than about this."""

_SETTLING_DAYS = 400.0
# Of the logarithm of the tolerance, the feed's strong ions in kmol/m³, and its log nitrogen.
_PRIOR_STD = np.array([2.0, 0.04, 0.25])
_FAILED = 1e3


def fitting_tolerance(config: PlantFile) -> float:
    """The least tolerance with which the plant, on its usual feed, settles near `[history]`."""
    plant, recent = config.plant(), RecentValues(config.history)
    usual = config.history.feed_t_per_d or {}
    feed = np.array([[usual.get(feed.name, 0.0)] for feed in config.feeds])
    if not feed.any():
        feed = np.array([[feed.nominal_t_per_d] for feed in config.feeds])

    def misfit(unknowns: Array) -> Array:
        outputs = _settled(plant, feed, *(unknowns * _PRIOR_STD))
        errors = (recent.read(outputs)[:, 0] - recent.values) / recent.std
        ratio = max(outputs[OUTPUT["fos_tac_titrated"], 0], HEALTHY_FOS_TAC)
        sourness = 0.0 if config.history.fos_mg_l else log(ratio / HEALTHY_FOS_TAC) / 0.2
        return np.asarray(np.nan_to_num([*errors, sourness, *unknowns], nan=_FAILED))

    low, high = np.log(TOLERANCES) / _PRIOR_STD[0]
    # The search starts on the healthy side: a soured tank's values hardly depend on anything.
    start, bounds = np.array([0.9 * high, 0, 0]), ([low, -10, -10], [high, 10, 10])
    slopes = partial(approx_fprime, f=misfit, epsilon=0.01)  # well above the integrator's error
    fit = least_squares(misfit, start, slopes, bounds, xtol=1e-3)
    return round(exp(fit.x[0] * _PRIOR_STD[0]), 1)


def _settled(
    plant: Plant, feed: Array, log_tolerance: float, ions: float, nitrogen: float
) -> Array:
    """The first tank's outputs."""
    tanks = [replace(tank, ammonia_tolerance=exp(log_tolerance)) for tank in plant.tanks]
    plant = Plant(tanks, plant.substrates)
    states = plant.advance(
        plant.start_state(feed),
        feed,
        _SETTLING_DAYS,
        cation_bias_kmol_m3=np.array([ions]),
        nitrogen=np.exp([nitrogen]),
    ).states
    outputs: Array = plant.outputs(states)[0]
    return outputs
