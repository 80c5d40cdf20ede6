"""Small models for the filters' tests. The builders are importable, for workers."""

import os
from typing import NamedTuple

import numpy as np

from digesta.filtering import ObservationModel, ProcessModel, StateSpec


def names(prefix, count):
    return [f"{prefix}{index}" for index in range(count)]


def covariance(rng, size):
    root = rng.standard_normal((size, size + 2))
    return root @ root.T / size


class Linear(NamedTuple):
    F: np.ndarray
    H: np.ndarray
    Q: np.ndarray
    R: np.ndarray
    x: np.ndarray
    P: np.ndarray
    readings: np.ndarray
    scale: np.ndarray

    @classmethod
    def random(cls, seed, size=4, channels=3, noise=0.1, missing=0.3, decades=0):
        """The states' scales span `decades`, and a share of the readings is `missing`."""
        rng, scale = np.random.default_rng(seed), np.logspace(0, -decades, size)
        F = 0.95 * np.linalg.qr(rng.standard_normal((size, size)))[0] * scale[:, None] / scale
        H, square = rng.standard_normal((channels, size)) / scale, np.outer(scale, scale)
        readings = rng.standard_normal((20, channels))
        readings[rng.random(readings.shape) < missing] = np.nan
        Q, P = noise * covariance(rng, size) * square, covariance(rng, size) * square
        x = rng.standard_normal(size) * scale
        return cls(F, H, Q, covariance(rng, channels), x, P, readings, scale)

    def components(self, **bounds):
        return (
            ProcessModel(lambda x, dt: self.F @ x, self.Q),
            ObservationModel(lambda x: self.H @ x, names("y", len(self.H)), self.R),
            StateSpec(names("x", len(self.x)), self.x, self.P, **bounds),
        )


COUPLING = np.array([[0.9, 0.1, 0.0], [-0.1, 0.85, 0.05], [0.05, 0.0, 0.8]])
Q = np.array([[4.0, 1.0, 0.0], [1.0, 2.0, 0.0], [0.0, 0.0, 3.0]]) * 1e-3
R = np.array([[0.02, 0.005], [0.005, 0.03]])
START, START_P = np.array([0.8, 0.4, 0.6]), np.diag([0.05, 0.04, 0.06])


def bend(x, dt=1.0):
    return COUPLING @ x - 0.08 * x**2 + 0.1


def sense(x):
    return np.array([x[0] * x[1] + x[0], np.sin(x[2]) + 0.5 * x[1]])


def bent_readings(steps=20):
    rng, x = np.random.default_rng(7), START + 0.2
    for _ in range(steps):
        x = bend(x) + rng.multivariate_normal([0, 0, 0], Q)
        yield sense(x) + rng.multivariate_normal([0, 0], R)


def bent(step=bend, measure=sense, vectorised=False, **spec):
    return (
        ProcessModel(step, Q, vectorised=vectorised),
        ObservationModel(measure, ["flow", "level"], R, vectorised=vectorised),
        StateSpec(["a", "b", "c"], START, START_P, **spec),
    )


def wide_and_vectorised():
    """More points than one block, and matrix products whose last bits may depend on the split."""
    problem = Linear.random(3, size=21)
    return (
        ProcessModel(lambda x, dt: np.tanh(problem.F @ x), problem.Q, vectorised=True),
        ObservationModel(lambda x: problem.H[:2] @ x, ["flow", "level"], R, vectorised=True),
        problem.components()[2],
    )


def fragile():
    """Its input can make it end its process, raise, or return NaN."""

    def step(x, dt, fault):
        if fault == "exit":
            os._exit(1)
        if fault == "raise":
            raise ZeroDivisionError("no volume")
        return bend(x) * (np.nan if fault == "nan" else 1)

    return bent(step)
