"""What one window is fitted to: the prior at its start, the model's equations, and the readings.

The network's outputs are the departures of the states from the reference, and then those of the
model's errors, which drift. The kinetics are constants beside it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from digesta.base.arrays import Array, Mask
from digesta.estimator import Estimator
from digesta.estimator.pieces import Observation, Piece
from digesta.filtering.gaussian import Gaussian
from digesta.neural.pinn.least_squares import NormalEquations, Residuals, hidden_layer
from digesta.neural.pinn.physics import LOG_H, Local, physics, safe_slopes
from digesta.neural.pinn.reference import reference, with_log_h
from digesta.neural.quantities import KINETIC_FACTORS
from digesta.neural.recording import record_of
from digesta.neural.ticks import noise_std
from digesta.plant import N_STATES, STATE, STATE_NAMES

# How far a tick may miss the equations: a coordinate that forgets within it, and one that does not.
# They set the width of the band, and are chosen so that ± 2σ holds.
_FAST_SLACK, _SLOW_SLACK = 1e-2, 3e-4
_SIZES = {"S_cation": 0.02, "S_anion": 0.02, "p_gas_co2": 1e-3, "pTOTAL": 1e-4}
"""Of the filter's coordinates that are no logarithms."""
_UNRESOLVED_DAYS = 0.1
"""A drift within so short a time is too quick for the network, and counts as a sensor's noise."""
_NUDGE = 1e-6


class Linearised(NamedTuple):
    values: Local
    slopes: Local
    equations: NormalEquations


class Window:
    """Row 0 is the prior's time, and each piece leads to one more."""

    def __init__(
        self, estimator: Estimator, prior: Gaussian, ticks: Sequence[Piece], start: Array
    ) -> None:
        """The reference runs from `start`, a point in the filter's coordinates."""
        self._config, self._process = estimator.config, estimator.process
        layout, plant, self._days = estimator.layout, estimator.process.plant, ticks[0].days
        self._n, self._size = n, size = layout.n_states, layout.feeds.start
        self._prior = Gaussian(prior.mean[:size], prior.chol[:size, :size])
        self._sizes = np.tile([_SIZES.get(name, 1.0) for name in STATE_NAMES], len(plant.tanks))
        self._coordinates = layout.coordinates[:size]
        self._walk = np.array([item.noise_std(self._days) for item in self._coordinates])
        self._record = record_of(self._config, [ticks[0]._replace(observations=()), *ticks])

        self.hidden, self.parameters = hidden_layer(len(ticks) + 1), start[n:size]
        rows = layout.rows(*KINETIC_FACTORS)
        self.to_kinetics = np.equal.outer(rows, np.arange(size - n)).astype(float)
        self.drifts: Mask = self.to_kinetics.sum(axis=0) == 0
        _, factors = self._process.parameters(start[:, None])
        self._kinetics = layout.kinetics(plant.kinetics, factors)[..., 0]
        self._supply = plant.supply(self._record.feed_t_per_d[..., 0].T).T

        safe, responses = reference(self._process, start, ticks)
        # The kinetics act through the equations. All else acts as it does on the reference.
        self._responses = responses[..., : size - n] * self.drifts
        self._feed_noise = responses[..., size - n :]
        self._base = with_log_h(self._process, safe)
        self._on_base, _ = self._physics(self._base, np.zeros(size - n))

    def blank(self) -> tuple[Array, Array]:
        """The output weights and the constants that give the reference itself."""
        outputs = self._n + self.drifts.sum()
        return np.zeros((self.hidden.shape[1], outputs)), np.zeros((~self.drifts).sum())

    def departures(self, weights: Array, constants: Array) -> tuple[Array, Array]:
        """Of the states and of the parameters, at each row."""
        outputs, shifts = self.hidden @ weights, np.empty((len(self.hidden), len(self.drifts)))
        shifts[:, self.drifts], shifts[:, ~self.drifts] = outputs[:, self._n :], constants
        return outputs[:, : self._n], shifts

    def linearised(self, weights: Array, constants: Array) -> Linearised:
        departures, shifts = self.departures(weights, constants)
        coordinates = self._base + departures
        values, slopes = self._physics(coordinates, shifts[0])
        parts = [
            self._from_prior(coordinates[0], shifts[0], values, slopes),
            self._from_equations(shifts, values, slopes),
            self._from_readings(shifts, values, slopes),
        ]
        parts = [*(part.with_outputs(self.drifts) for part in parts), self._from_drifts(shifts)]
        return Linearised(values, slopes, NormalEquations(self.hidden, parts))

    def _physics(self, coordinates: Array, shift: Array) -> tuple[Local, Local]:
        log_factors = self.to_kinetics @ shift
        return physics(self._process.plant, coordinates, log_factors, self._kinetics, self._supply)

    def _from_prior(self, start: Array, shift: Array, values: Local, slopes: Local) -> Residuals:
        n, safe = self._n, start.copy()
        safe[LOG_H::N_STATES] = values.states[0, LOG_H::N_STATES]
        slack = np.pad(_FAST_SLACK * self._sizes, (0, len(shift))) ** 2
        whiten = _whitener(self._prior.covariance + np.diag(slack + 1e-14))
        misfit = whiten @ (np.concatenate([safe, self.parameters + shift]) - self._prior.mean)
        by_now = whiten[:, :n] @ safe_slopes(slopes)[0]
        return Residuals(np.arange(1), misfit[None], by_now[None], whiten[None, :, n:])

    def _from_equations(self, shifts: Array, values: Local, slopes: Local) -> Residuals:
        """dx/dt − f(x), less the reference's own, as the error that it makes in one implicit step.

        That turns a fast equilibrium into a condition on its state, where its rate would swamp all.
        """
        n, days = self._n, self._days
        defect = np.diff(values.states - self._on_base.states, axis=0)
        defect -= days * (values.change_per_d - self._on_base.change_per_d)[1:]
        by_now = slopes.states[1:, :, :n] - days * slopes.change_per_d[1:, :, :n]
        by_others = (
            defect[..., None],
            -slopes.states[:-1, :, :n],
            -days * slopes.change_per_d[1:, :, n:] @ self.to_kinetics,
        )
        solved = np.linalg.solve(by_now, np.concatenate(by_others, axis=-1))
        forgotten = np.clip(1 + np.diagonal(solved[..., 1 : n + 1], axis1=1, axis2=2), 0, 1)
        forgotten[:, LOG_H::N_STATES] = forgotten[:, STATE["S_anion"] :: N_STATES]
        slack = np.hypot(self._sizes * (_SLOW_SLACK + _FAST_SLACK * forgotten), self._walk[:n])
        whiten = _whitener(_covariance(slack, self._feed_noise))

        by_now, responses = whiten @ safe_slopes(slopes)[1:], whiten @ self._responses
        misfit, by_before, by_shift = np.split(by_now @ solved, [1, n + 1], axis=-1)
        misfit = (misfit - responses @ shifts[1:, :, None])[..., 0]
        return Residuals(np.arange(1, len(shifts)), misfit, by_now, by_shift - responses, by_before)

    def _from_drifts(self, shifts: Array) -> Residuals:
        n, ticks = self._n, np.arange(1, len(shifts))
        decay = np.array([item.decay(self._days) for item in self._coordinates[n:]])[self.drifts]
        std = self._walk[n:][self.drifts] + 1e-6
        course = (self.parameters + shifts)[:, self.drifts]
        by_now = np.tile(np.eye(len(std), n + len(std), n) / std[:, None], (len(ticks), 1, 1))
        by_constants = np.zeros((len(ticks), len(std), (~self.drifts).sum()))
        misfit = (course[1:] - decay * course[:-1]) / std
        return Residuals(ticks, misfit, by_now, by_constants, -decay[:, None] * by_now)

    def _from_readings(self, shifts: Array, values: Local, slopes: Local) -> Residuals:
        expected, there = self._read(values.outputs, shifts), ~np.isnan(self._record.readings)
        # A reading is linear in the outputs, and nearly so in a gain.
        by_state = np.moveaxis(slopes.outputs[..., : self._n], -1, 0)
        nudged = [self._read(values.outputs + _NUDGE * slope, shifts) for slope in by_state]
        nudged += [self._read(values.outputs, shifts + _NUDGE * e) for e in np.eye(shifts.shape[1])]
        slope = there * (np.stack(nudged, axis=-1) - expected[..., None]) / _NUDGE

        quick = [item.noise_std(_UNRESOLVED_DAYS) for item in self._coordinates[self._n :]]
        std = noise_std(self._config, expected.T).T
        whiten = _whitener(_covariance(std, slope[..., self._n :] * quick))
        misfit = whiten @ np.nan_to_num(expected[..., None] - self._record.readings)
        huber = np.minimum(self._config.filter.huber_sigma / np.abs(misfit), 1.0) ** 0.5
        by_now, by_shift = np.split(huber * (whiten @ slope), [self._n], axis=-1)
        return Residuals(np.arange(len(shifts)), (huber * misfit)[..., 0], by_now, by_shift)

    def _read(self, outputs: Array, shifts: Array) -> Array:
        """(rows, sensors)"""
        cloud = np.zeros((self._process.layout.size, len(shifts)))
        cloud[self._n : self._size] = (self.parameters + shifts).T
        parameters, feed = self._process.parameters(cloud), self._record.feed_t_per_d[..., 0].T
        every = [Observation(index, 0, 0.0) for index in range(len(self._config.sensors))]
        by_tank = outputs.T.reshape(self._n // N_STATES, -1, len(outputs))
        return self._process.sensors.read(every, by_tank, feed, *parameters).T


def _covariance(std: Array, columns: Array) -> Array:
    """For each row, of independent errors and of shared ones."""
    covariance: Array = std[..., None] ** 2 * np.eye(std.shape[-1]) + columns @ columns.mT
    return covariance


def _whitener(covariance: Array) -> Array:
    return np.asarray(np.linalg.inv(np.linalg.cholesky(covariance)), float)
