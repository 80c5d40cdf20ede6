"""The figures of one run, in the form that summary.json has."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from digesta.base.arrays import Array
from digesta.estimator.plausibility import IMPLAUSIBLE
from digesta.formats.plant_file import PlantFile
from digesta.twin.benchmark_scores import covered_percent, relative_percent, rms
from digesta.twin.blocks import BLOCKS
from digesta.twin.production import GASES, Meter, end_error_percent
from digesta.twin.track import Track, Truth

Summary: TypeAlias = dict[str, Any]


def score(config: PlantFile, track: Track, truth: Truth | None) -> Summary:
    """Without a truth, only how well the readings were predicted."""
    dof, read = track.dof.sum(), [s.name for s in config.sensors if s.name in track.channels]
    summary: Summary = {
        "steps": len(track.t_ms),
        "failed_steps": track.flags["step_failed"],
        "implausible_steps": track.flags[IMPLAUSIBLE],
        "nis_per_dof": float(track.nis[track.dof > 0].sum() / dof) if dof else math.nan,
        "nis_by_channel": {name: float(track.channels[name].nis.mean()) for name in read},
    }
    if truth is None:
        return summary
    return summary | {
        "blocks": {block.name: _of_states(block.states, track, truth) for block in BLOCKS},
        "fos_tac": _of_ratio(config.limits.ratio, track, truth),
        "cumulative_error_percent": {
            gas: _of_gas(Meter.of(config, gas), track, truth) for gas in GASES
        },
    }


def _of_states(names: Sequence[str], track: Track, truth: Truth) -> dict[str, float]:
    def stacked(columns: Mapping[str, Array]) -> Array:
        return np.column_stack([columns[name] for name in names])

    def median(values: Array) -> float:
        percent = relative_percent(values, true)[true.any(axis=0)]
        return float(np.median(percent)) if len(percent) else math.nan

    true, std = stacked(truth.values), stacked(track.std)
    error = stacked(track.mean) - true
    return {
        "coverage_percent": covered_percent(error, std),
        "error_percent": median(error),
        "band_percent": median(2 * std),
        "open_loop_error_percent": median(stacked(truth.open_loop) - true),
    }


def _of_ratio(name: str, track: Track, truth: Truth) -> dict[str, float]:
    error = track.mean[name] - truth.values[name]
    return {
        "coverage_percent": covered_percent(error, track.std[name]),
        "rmse": float(rms(error)),
        "band": float(2 * track.std[name].mean()),
        "open_loop_rmse": float(rms(truth.open_loop[name] - truth.values[name])),
    }


def _of_gas(meter: Meter, track: Track, truth: Truth) -> dict[str, float]:
    true = meter.sees(truth.values)
    return {
        "estimate": end_error_percent(track.t_ms, meter.sees(track.mean), true),
        "sensor": end_error_percent(track.t_ms, meter.smoothed(track), true),
    }
