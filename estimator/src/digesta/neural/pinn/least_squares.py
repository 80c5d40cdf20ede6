"""A network of time with one hidden layer, and Gauss-Newton steps for its output weights."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from digesta.base.arrays import Array, Indices, Mask

UNITS = 22


class Residuals(NamedTuple):
    """Misfits in σ, (rows, misfits), each row at one tick. The slopes have one more axis."""

    ticks: Indices
    values: Array
    by_now: Array
    """By the network's outputs at that tick."""
    by_parameters: Array
    by_before: Array | None = None
    """By its outputs a tick earlier."""

    def with_outputs(self, chosen: Mask) -> "Residuals":
        """The same, if the chosen parameters are further outputs of the network."""
        moved, before = self.by_parameters[..., chosen], self.by_before
        return self._replace(
            by_now=np.concatenate([self.by_now, moved], axis=-1),
            by_parameters=self.by_parameters[..., ~chosen],
            by_before=None if before is None else np.concatenate([before, 0 * moved], axis=-1),
        )


def hidden_layer(rows: int) -> Array:
    """(rows, units): fixed tanh units, closer together at the start, made orthonormal."""
    time, knots = np.linspace(0, 1, rows), np.linspace(0, 1, UNITS + 1) ** 1.3
    units = np.tanh((time[:, None] - (knots[1:] + knots[:-1]) / 2) / (1.2 * np.diff(knots)))
    layer: Array = np.linalg.qr(np.column_stack([np.ones(rows), time, units]))[0]
    return layer


class NormalEquations:
    """Of the output weights, (units, outputs), followed by the parameters."""

    def __init__(self, hidden: Array, parts: list[Residuals]) -> None:
        self._hidden, outputs = hidden, parts[0].by_now.shape[-1]
        self._split = split = hidden.shape[1] * outputs
        size = split + parts[0].by_parameters.shape[-1]
        matrix, self._gradient = np.zeros((size, size)), np.zeros(size)
        for part in parts:
            sides = [(hidden[part.ticks], part.by_now)]
            if part.by_before is not None:
                sides.append((hidden[part.ticks - 1], part.by_before))
            rest = np.concatenate([part.by_parameters, part.values[..., None]], axis=-1)
            crossed = sum(np.tensordot(units, slopes.mT @ rest, (0, 0)) for units, slopes in sides)
            last = np.vstack([np.reshape(crossed, (split, -1)), (rest.mT @ rest).sum(axis=0)[:-1]])
            matrix[:, split:] += last[:, :-1]
            self._gradient += last[:, -1]
            for units_a, slopes_a in sides:
                for units_b, slopes_b in sides:
                    pairs = units_a[:, :, None] * units_b[:, None]
                    blocks = np.tensordot(pairs, slopes_a.mT @ slopes_b, (0, 0))
                    matrix[:split, :split] += blocks.transpose(0, 2, 1, 3).reshape(split, split)
        self._factor = cho_factor(matrix)  # it reads the upper triangle alone

    def step(self) -> tuple[Array, Array, float]:
        """The change of the weights and of the parameters, and the fall in χ² that it promises."""
        step = -cho_solve(self._factor, self._gradient)
        weights = step[: self._split].reshape(self._hidden.shape[1], -1)
        return weights, step[self._split :], float(-step @ self._gradient)

    def covariances(self) -> tuple[Array, Array]:
        """Laplace's approximation: of the outputs at each tick, and of the parameters."""
        split, units = self._split, self._hidden.shape[1]
        inverse = cho_solve(self._factor, np.eye(len(self._gradient)))
        blocks = inverse[:split, :split].reshape(units, split // units, units, -1)
        pairs = self._hidden[:, :, None] * self._hidden[:, None]
        return np.tensordot(pairs, blocks, ((1, 2), (0, 2))), inverse[split:, split:]
