"""The fit of one window: the prior at its start, the model's equations, and the readings."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import LinAlgError

from digesta.base.arrays import Array
from digesta.base.errors import NumericalError
from digesta.estimator import Estimator
from digesta.estimator.pieces import Observation, Piece
from digesta.filtering.gaussian import Gaussian
from digesta.neural.pinn.least_squares import NormalEquations, Residuals, hidden_layer
from digesta.neural.pinn.physics import LOG_H, Local, physics
from digesta.neural.pinn.reference import reference, with_log_h
from digesta.neural.quantities import Band, Course
from digesta.neural.recording import record_of
from digesta.neural.ticks import noise_std
from digesta.plant import KINETIC_NAMES, N_STATES, STATE, STATE_NAMES

BAND_FACTOR = 1.0
_MOST_STEPS, _CONVERGED_CHI2, _LONGEST_STEP = 30, 0.1, 0.7
# How far a tick may miss the equations: a coordinate that forgets within it, and one that does not.
_FAST_SLACK, _SLOW_SLACK = 3e-3, 1e-4
_SIZES = {"S_cation": 0.02, "S_anion": 0.02, "p_gas_co2": 1e-3, "pTOTAL": 1e-4}
"""Of the filter's coordinates that are no logarithms."""


class Window:
    """Row 0 is the prior's time, and each piece leads to one more."""

    def __init__(self, estimator: Estimator, prior: Gaussian, ticks: Sequence[Piece]) -> None:
        self._config, self._process = estimator.config, estimator.process
        layout, plant, days = estimator.layout, estimator.process.plant, ticks[0].days
        self._days, self._n, self._size = days, layout.n_states, layout.feeds.start
        self._prior = Gaussian(prior.mean[: self._size], prior.chol[: self._size, : self._size])
        self._sizes = np.tile([_SIZES.get(name, 1.0) for name in STATE_NAMES], len(plant.tanks))
        self._walk = np.array([item.noise_std(days) for item in layout.coordinates[: self._n]])
        self._hidden = hidden_layer(len(ticks) + 1)

        self._record = record_of(self._config, [ticks[0]._replace(observations=()), *ticks])
        self._supply = plant.supply(self._record.feed_t_per_d[..., 0].T).T
        factors = np.exp(self._process.parameters(prior.mean[:, None]))
        self._kinetics = plant.kinetics * layout.kinetic_factors(factors)[..., 0]
        rows = layout.rows(*(f"{name}_factor" for name in KINETIC_NAMES))
        self._to_kinetics = np.equal.outer(rows, np.arange(self._size - self._n)).astype(float)

        safe, responses = reference(self._process, prior.mean, ticks)
        # The kinetics act through the equations. All else acts as it does on the reference.
        self._responses = responses[..., : self._size - self._n] * ~self._to_kinetics.any(axis=0)
        self._feed_noise = responses[..., self._size - self._n :]
        self._base = with_log_h(self._process, safe)
        self._on_base, _ = self._physics(self._base, np.zeros(self._size - self._n))

    def fit(self, guess: Array) -> Course:
        """The search starts from `guess`, the filter's mean at each row that it has reached."""
        departures = with_log_h(self._process, guess) - self._base[: len(guess)]
        beyond = (0, len(self._base) - len(guess)), (0, 0)
        weights = self._hidden.T @ np.pad(departures, beyond, mode="edge")
        shift = guess[-1, self._n : self._size] - self._prior.mean[self._n :]
        for _ in range(_MOST_STEPS):
            coordinates = self._base + self._hidden @ weights
            values, slopes = self._physics(coordinates, shift)
            try:
                parts = [
                    self._from_prior(coordinates[0], shift, values, slopes),
                    self._from_equations(shift, values, slopes),
                    self._from_readings(shift, values, slopes),
                ]
                equations = NormalEquations(self._hidden, parts)
            except (LinAlgError, ValueError):
                break
            by_weights, by_parameters, promise = equations.step()
            if promise < _CONVERGED_CHI2:
                return self._course(shift, values, slopes, equations)
            share = min(_LONGEST_STEP / np.abs(self._hidden @ by_weights).max(), 1.0)
            weights, shift = weights + share * by_weights, shift + share * by_parameters
        raise NumericalError("The PINN found no course that fits both the model and the readings.")

    def _physics(self, coordinates: Array, shift: Array) -> tuple[Local, Local]:
        evaluate = physics(self._process.plant)
        return evaluate(coordinates, self._to_kinetics @ shift, self._kinetics, self._supply)

    def _safe_slopes(self, slopes: Local) -> Array:
        """Of the filter's coordinates by the network's. They differ in the cations alone."""
        safe = np.tile(np.eye(self._n), (len(slopes.states), 1, 1))
        safe[:, LOG_H::N_STATES] = slopes.states[:, LOG_H::N_STATES, : self._n]
        return safe

    def _from_prior(self, start: Array, shift: Array, values: Local, slopes: Local) -> Residuals:
        n, safe = self._n, start.copy()
        safe[LOG_H::N_STATES] = values.states[0, LOG_H::N_STATES]
        slack = np.pad(_FAST_SLACK * self._sizes, (0, len(shift))) ** 2
        whiten = np.linalg.inv(np.linalg.cholesky(self._prior.covariance + np.diag(slack + 1e-14)))
        misfit = whiten @ np.concatenate([safe - self._prior.mean[:n], shift])
        by_now = whiten[:, :n] @ self._safe_slopes(slopes)[0]
        return Residuals(np.zeros(1), misfit[None], by_now[None], whiten[None, :, n:])

    def _from_equations(self, shift: Array, values: Local, slopes: Local) -> Residuals:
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
            -days * slopes.change_per_d[1:, :, n:] @ self._to_kinetics,
        )
        solved = np.linalg.solve(by_now, np.concatenate(by_others, axis=-1))
        forgotten = np.clip(1 + np.diagonal(solved[..., 1 : n + 1], axis1=1, axis2=2), 0, 1)
        forgotten[:, LOG_H::N_STATES] = forgotten[:, STATE["S_anion"] :: N_STATES]
        slack = np.hypot(self._sizes * (_SLOW_SLACK + _FAST_SLACK * forgotten), self._walk)
        noise = self._feed_noise @ self._feed_noise.mT + slack[..., None] ** 2 * np.eye(n)
        whiten = np.linalg.inv(np.linalg.cholesky(noise))

        by_now, responses = whiten @ self._safe_slopes(slopes)[1:], whiten @ self._responses
        misfit, by_before, by_shift = np.split(by_now @ solved, [1, n + 1], axis=-1)
        ticks = np.arange(1.0, len(defect) + 1)
        misfit = misfit[..., 0] - responses @ shift
        return Residuals(ticks, misfit, by_now, by_shift - responses, by_before)

    def _from_readings(self, shift: Array, values: Local, slopes: Local) -> Residuals:
        expected = self._read(values.outputs, shift)
        # A reading is linear in the outputs, and nearly so in a gain.
        by_now = [
            self._read(values.outputs + 1e-6 * slope, shift)
            for slope in np.moveaxis(slopes.outputs[..., : self._n], -1, 0)
        ]
        by_shift = [self._read(values.outputs, shift + 1e-6 * unit) for unit in np.eye(len(shift))]
        std = noise_std(self._config, expected.T).T
        misfit = (expected - self._record.readings[..., 0]) / std
        huber = np.minimum(self._config.filter.huber_sigma / np.abs(misfit), 1.0) ** 0.5
        weight = np.nan_to_num(huber / std)[..., None]
        slope_now, slope_shift = (
            weight * (np.stack(nudged, axis=-1) - expected[..., None]) / 1e-6
            for nudged in (by_now, by_shift)
        )
        ticks = np.arange(float(len(misfit)))
        return Residuals(ticks, np.nan_to_num(huber * misfit), slope_now, slope_shift)

    def _read(self, outputs: Array, shift: Array) -> Array:
        """(rows, sensors)"""
        point = np.zeros((self._process.layout.size, 1))
        point[self._n : self._size, 0] = self._prior.mean[self._n :] + shift
        parameters, feed = self._process.parameters(point), self._record.feed_t_per_d[..., 0].T
        every = [Observation(index, 0, 0.0) for index in range(len(self._config.sensors))]
        by_tank = outputs.T.reshape(self._n // N_STATES, -1, len(outputs))
        return self._process.sensors.read(every, by_tank, feed, parameters, np.exp(parameters)).T

    def _course(
        self, shift: Array, values: Local, slopes: Local, equations: NormalEquations
    ) -> Course:
        at_ticks, of_parameters = equations.covariances()
        rows, tanks = len(at_ticks), self._n // N_STATES

        def by_tank(states: Array, outputs: Array) -> Array:
            return np.concatenate(
                [part.T.reshape(tanks, -1, rows) for part in (states, outputs)], 1
            )

        jacobians = (slope[..., : self._n] for slope in (slopes.states, slopes.outputs))
        std = by_tank(*(np.sqrt(((j @ at_ticks) * j).sum(axis=-1)) for j in jacobians))
        mean = by_tank(values.states, values.outputs)
        # Only the difference of the strong ions acts, so a lack of one is more of the other.
        strong = mean[:, STATE["S_cation"] : STATE["S_anion"] + 1]
        strong -= np.minimum(strong.min(axis=1, keepdims=True), 0.0)
        mean[:, :N_STATES] = np.maximum(mean[:, :N_STATES], 0.0)
        kinetics = (
            self._to_kinetics @ (self._prior.mean[self._n :] + shift),
            np.sqrt(self._to_kinetics @ np.diag(of_parameters)),
        )
        return Course(Band(mean, BAND_FACTOR * std), *(np.tile(k[:, None], rows) for k in kinetics))
