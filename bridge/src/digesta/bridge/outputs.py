"""The fields of the node's `out/` messages."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from digesta.bridge.jobs import Result
from digesta.estimator import Estimator
from digesta.estimator.estimate import Dropped, Estimate, Innovation

Fields = dict[str, Any]


def seconds(t_ms: int) -> int | float:
    return t_ms // 1000 if t_ms % 1000 == 0 else t_ms / 1000


def layout_fields(estimator: Estimator) -> Fields:
    config, layout = estimator.config, estimator.layout
    kinds = {sensor.name: sensor.kind for sensor in config.sensors}
    return {
        "layout": layout.fingerprint,
        "names": list(layout.names),
        "units": list(layout.units),
        "transforms": list(layout.transforms),
        "derived": dict(zip(layout.derived_names, layout.derived_units, strict=True)),
        "channels": {
            name: {"unit": channel.unit, "kind": kinds.get(name, "feed")}
            for name, channel in config.channels.items()
        },
        "step_seconds": seconds(config.step_ms),
        "clock": config.bus.clock,
    }


def estimate_fields(estimate: Estimate) -> Fields:
    return {
        "t": seconds(estimate.t_ms),
        "mean": estimate.mean.tolist(),
        "std": estimate.std.tolist(),
        "derived": {name: [float(m), float(s)] for name, (m, s) in estimate.derived.items()},
        "probabilities": {name: float(p) for name, p in estimate.probabilities.items()},
        "nis": float(estimate.nis),
        "dof": int(estimate.dof),
        "flags": list(estimate.flags),
        "alarms": list(estimate.alarms),
    }


def reading_fields(estimate: Estimate) -> Fields:
    """The rest of an estimate, which the store keeps beside `estimate_fields`."""
    return {
        "innovations": [
            [channel, int(t_ms), float(value), float(predicted), float(std), bool(gated)]
            for channel, t_ms, value, predicted, std, gated in estimate.innovations
        ],
        "dropped": [[channel, int(t_ms), reason] for channel, t_ms, reason in estimate.dropped],
    }


def estimate_from(message: Mapping[str, Any]) -> Estimate:
    """The estimate in an `out/estimate` or `out/revision` message, or in a stored step."""
    return Estimate(
        t_ms=round(message["t"] * 1000),
        mean=np.array(message["mean"]),
        std=np.array(message["std"]),
        derived={name: (mean, std) for name, (mean, std) in message["derived"].items()},
        probabilities=message["probabilities"],
        nis=message["nis"],
        dof=message["dof"],
        innovations=tuple(Innovation(*row) for row in message.get("innovations", ())),
        dropped=tuple(Dropped(*row) for row in message.get("dropped", ())),
        flags=tuple(message["flags"]),
        alarms=tuple(message["alarms"]),
    )


def covariance_fields(result: Result, encoding: str) -> Fields:
    mean = np.frombuffer(result.mean, "<f8").tolist()
    chol = np.frombuffer(result.chol, "<f8").tolist() if encoding == "json" else result.chol
    return {"n": len(mean), "x": mean, "chol": chol}
