"""The course that the network departs from: the model run from the prior's mean.

It absorbs the stiff transients and every jump of the feed, which a smooth network cannot follow.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from digesta.base.arrays import Array
from digesta.estimator.pieces import Piece
from digesta.estimator.process import Process
from digesta.neural.pinn.physics import LOG_H
from digesta.plant import N_STATES, OUTPUT

_NUDGE = 1e-3


class Reference(NamedTuple):
    safe: Array
    """(ticks + 1, states), in the filter's coordinates."""
    responses: Array
    """(ticks, states, parameters): how a tick's end moves with a parameter or a feed's error."""


def reference(process: Process, start: Array, ticks: Sequence[Piece]) -> Reference:
    n, size = process.layout.n_states, process.layout.size
    nudges = _NUDGE * np.eye(size, size - n + 1, 1 - n) * (np.arange(size) >= n)[:, None]
    point, course, responses = start.copy(), [start[:n]], []
    point[process.layout.feeds] = 0.0
    for tick in ticks:
        moved = process.move(point[:, None] + nudges, [tick._replace(observations=())])[:n]
        point[:n] = moved[:, 0]
        course.append(moved[:, 0])
        responses.append((moved[:, 1:] - moved[:, :1]) / _NUDGE)
    return Reference(np.array(course), np.array(responses))


def with_log_h(process: Process, safe: Array) -> Array:
    """Rows of the filter's coordinates in the network's."""
    outputs = process.plant.outputs(process.states(np.ascontiguousarray(safe.T)))
    coordinates = safe[:, : process.layout.n_states].copy()
    coordinates[:, LOG_H::N_STATES] = -np.log(10) * outputs[:, OUTPUT["ph"]].T
    return coordinates
