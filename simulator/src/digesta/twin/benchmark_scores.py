"""The benchmark's scores, and their standard errors."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from digesta.base.arrays import Array, Mask
from digesta.simulator.series import Series

FOS_TAC_LIMIT = 0.6
SETTLED_ROW = 20 * 24

TITLES = {
    "error": "overall error, %",
    "transient_error": "transient error, %",
    "settled_error": "error on days 20–60, %",
    "coverage": "coverage, %",
    "band": "band (2σ), %",
    "fos_tac_rmse": "FOS/TAC RMSE",
    "fos_tac_coverage": "FOS/TAC coverage, %",
    "fos_tac_band": "FOS/TAC band (2σ)",
    "balanced_accuracy": "balanced accuracy",
}


class Guess(NamedTuple):
    """An estimator's answer for each row of a series. One that has no band gives NaN for σ."""

    states: Array
    states_std: Array
    fos_tac: Array
    fos_tac_std: Array


class Score(NamedTuple):
    value: float
    standard_error: float


def rms(values: Array) -> Array:
    """Over the first axis."""
    return np.asarray(np.sqrt(np.mean(values**2, axis=0)))


def relative_percent(values: Array, truth: Array) -> Array:
    """For each state, the RMS of its values as a share of its truth's; NaN if that is always 0."""
    scale = rms(truth)
    return 100 * rms(values) / np.where(scale > 0, scale, np.nan)


def covered_percent(error: Array, std: Array) -> float:
    return float("nan") if np.isnan(std).all() else 100 * float(np.mean(np.abs(error) <= 2 * std))


def tally(series: Series, guess: Guess) -> dict[str, float]:
    """Figures of one series, whose means over many series give the scores."""
    error, fos_tac_error = guess.states - series.states, guess.fos_tac - series.fos_tac
    if not (np.isfinite(error).all() and np.isfinite(fos_tac_error).all()):
        raise ArithmeticError("the estimate is not finite")

    def median(values: Array, rows: slice | Mask) -> float:
        # A state that is always 0 has no relative error, and counts as the worst.
        percent = relative_percent(values[rows], series.states[rows])
        return float(np.median(np.where(rms(series.states[rows]) > 0, percent, np.inf)))

    above, judged_above = series.fos_tac > FOS_TAC_LIMIT, guess.fos_tac > FOS_TAC_LIMIT
    return {
        "error": median(error, slice(None)),
        "transient_error": median(error, series.transient),
        "settled_error": median(error, slice(SETTLED_ROW, None)),
        "coverage": covered_percent(error, guess.states_std),
        "band": median(2 * guess.states_std, slice(None)),
        "fos_tac_squared_error": float(np.mean(fos_tac_error**2)),
        "fos_tac_coverage": covered_percent(fos_tac_error, guess.fos_tac_std),
        "fos_tac_band": float(np.mean(2 * guess.fos_tac_std)),
        "above": float(above.mean()),
        "right_above": float(np.mean(above & judged_above)),
        "right_below": float(np.mean(~above & ~judged_above)),
    }


def scores(tallies: Sequence[Mapping[str, float]]) -> dict[str, Score]:
    """By the keys of `TITLES`. Standard errors come from leaving out one series at a time."""
    count = len(tallies)
    columns = {key: np.array([one[key] for one in tallies]) for key in tallies[0]}
    with np.errstate(invalid="ignore", divide="ignore"):
        values = _from_means({key: column.mean() for key, column in columns.items()})
        others = _from_means({key: (c.sum() - c) / (count - 1) for key, c in columns.items()})
        return {
            key: Score(float(values[key]), float(np.sqrt((count - 1) * np.var(others[key]))))
            for key in TITLES
        }


def _from_means(means: dict[str, Any]) -> dict[str, Any]:
    hit_rates = means["right_above"] / means["above"] + means["right_below"] / (1 - means["above"])
    rmse = np.sqrt(means["fos_tac_squared_error"])
    return means | {"fos_tac_rmse": rmse, "balanced_accuracy": hit_rates / 2}
