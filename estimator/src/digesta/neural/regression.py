"""A running regression of the readings on the baseline's probes.

A recurrent network is slow to discover that a rate constant is a correlation over weeks. This hands
it the correlation, and leaves it to learn when that can be trusted.
"""

import numpy as np

from digesta.base.arrays import Array, Indices
from digesta.base.compiling import VECTORISED, compiled

_SLOPE_STD = 2.5
"""Of a coefficient before any reading, in probe steps."""
_OFFSET_STD = 3.0
_HUBER_SIGMA = 4.0


@compiled(VECTORISED)
def regress(gaps: Array, walk_variance: float, rows: Indices) -> Array:
    """A Kalman filter on one coefficient for each probe, and a wandering offset for each sensor.

    `gaps` is (ticks, sensors, plants, 1 + probes): how far the reading, and then each probe's run,
    lies from the nominal run, in σ of the sensor. The result is (rows, ..., plants): the
    coefficients, the offsets, and the logarithms of the coefficients' variances.
    """
    ticks, sensors, plants, runs = gaps.shape
    probes, size = runs - 1, runs - 1 + sensors
    fits, history = np.empty((len(rows), size + probes, plants)), np.empty((ticks, size + probes))
    cross = np.empty(size)
    for plant in range(plants):
        mean, covariance = np.zeros(size), np.eye(size) * _OFFSET_STD**2
        for i in range(probes):
            covariance[i, i] = _SLOPE_STD**2
        for tick in range(ticks):
            for sensor in range(sensors):
                own, gap = probes + sensor, gaps[tick, sensor, plant]
                covariance[own, own] += walk_variance
                if np.isnan(gap[0]):
                    continue
                for i in range(size):
                    cross[i] = covariance[own, i]
                    for j in range(probes):
                        cross[i] += covariance[j, i] * gap[1 + j]
                surprise, variance = gap[0] - mean[own], 1 + cross[own]
                for j in range(probes):
                    surprise -= mean[j] * gap[1 + j]
                    variance += cross[j] * gap[1 + j]
                variance = max(variance, (surprise / _HUBER_SIGMA) ** 2)
                for i in range(size):
                    gain = cross[i] / variance
                    mean[i] += gain * surprise
                    for j in range(size):
                        covariance[i, j] -= gain * cross[j]
            history[tick, :size] = mean
            for i in range(probes):
                history[tick, size + i] = covariance[i, i]
        fits[:, :, plant] = history[rows]
    fits[:, size:] = np.log(fits[:, size:])
    return fits
