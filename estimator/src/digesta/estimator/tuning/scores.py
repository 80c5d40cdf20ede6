"""How well each sensor's next reading was forecast, beside repeating its last one."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from digesta.estimator.estimate import Estimate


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


def _score(errors: np.ndarray, changes: np.ndarray, stds: np.ndarray) -> ForecastScore:
    nis = (errors / stds) ** 2
    rmse, persistence_rmse = (float(np.sqrt(np.mean(values**2))) for values in (errors, changes))
    coverage, band = float(np.mean(nis <= 4)), float(2 * stds.mean())
    return ForecastScore(len(errors), rmse, persistence_rmse, coverage, band, float(nis.mean()))
