"""How well each sensor's next reading was forecast, beside repeating its last one."""

from collections import defaultdict
from collections.abc import Iterable
from math import log
from typing import NamedTuple

import numpy as np

from digesta.base.arrays import Array
from digesta.estimator.estimate import Estimate

_WILD_NIS = 16.0


class ForecastScore(NamedTuple):
    """Errors and the band are in the channel's unit."""

    readings: int
    rmse: float
    persistence_rmse: float
    coverage: float
    """The share of readings within ± 2σ of their forecast."""
    band: float
    """The mean of that 2σ."""
    mean_nis: float


def log_score(estimate: Estimate) -> float:
    """The log density of each of a step's readings in its forecast band, but for a constant.

    It is Gaussian, so it is highest where the bands are true. The heavy tails by which the filter
    weighs its hypotheses would forgive the misses of a narrow band. Only beyond 4σ does a reading's
    pull stop growing, so that a slip of the pen widens no band.
    """
    nats = 0.0
    for item in estimate.innovations:
        nis = min(item.nis, _WILD_NIS) + _WILD_NIS * log(max(item.nis / _WILD_NIS, 1))
        nats -= nis / 2 + log(item.std)
    return nats


def forecast_scores(estimates: Iterable[Estimate], since_ms: int) -> dict[str, ForecastScore]:
    """By channel, over the steps that end after `since_ms`."""
    last: dict[str, float] = {}
    rows = defaultdict(list)
    for estimate in estimates:
        # Persistence knows as much as the filter did: the readings of earlier steps.
        for item in estimate.innovations:
            if estimate.t_ms > since_ms and item.channel in last:
                errors = item.value - item.predicted, item.value - last[item.channel]
                rows[item.channel].append((*errors, item.std))
        last |= {item.channel: item.value for item in estimate.innovations}
    return {channel: _score(*np.array(values).T) for channel, values in rows.items()}


def _score(errors: Array, changes: Array, stds: Array) -> ForecastScore:
    nis = (errors / stds) ** 2
    rmse, persistence_rmse = (float(np.sqrt(np.mean(values**2))) for values in (errors, changes))
    coverage, band = float(np.mean(nis <= 4)), float(2 * stds.mean())
    return ForecastScore(len(errors), rmse, persistence_rmse, coverage, band, float(nis.mean()))
