"""The running account of a plant's readings: NIS totals, alarms, drops and each channel's age."""

from collections.abc import Collection
from math import inf
from typing import Any

from digesta.base.times import MS_PER_DAY, MS_PER_HOUR, MS_PER_MINUTE
from digesta.bridge import alerts
from digesta.bridge.outputs import Fields, seconds
from digesta.estimator.estimate import Estimate
from digesta.estimator.readings import Batch
from digesta.formats.channels import Feed, Sensor
from digesta.formats.plant_file import PlantFile

STALE_INTERVALS = 3
LAB_INTERVAL_MS = 7 * MS_PER_DAY


class Diagnostics:
    """Made from the `state` of an earlier one, which it leaves unchanged."""

    def __init__(self, config: PlantFile, run: str, state: dict[str, Any] | None) -> None:
        self._config, self._run = config, run
        self._kinds = {sensor.name: sensor.kind for sensor in config.sensors}
        state = state or {"run": run, "tally": alerts.new_tally(), "dropped": {}, "heard_ms": {}}
        self._tally: alerts.Tally = state["tally"]
        self._dropped: dict[str, int] = dict(state["dropped"])
        self._heard_ms: dict[str, int] = dict(state["heard_ms"])
        if state["run"] != run:  # Counters never fall, but the windows belong to their run.
            self._tally, self._heard_ms = {"totals": self._tally["totals"], "windows": {}}, {}

    @property
    def state(self) -> dict[str, Any]:
        return {
            "run": self._run,
            "tally": self._tally,
            "dropped": self._dropped,
            "heard_ms": self._heard_ms,
        }

    def count(
        self, batch: Batch, estimate: Estimate, head_ms: int, counted: Collection[str]
    ) -> list[str]:
        """Count what earlier runs of this step have not. Returns all that is now counted."""
        for item in batch.inputs:
            self._heard_ms[item.channel] = max(item.t_ms, self._heard_ms.get(item.channel, 0))
        terms = alerts.nis_terms(estimate, counted)
        if terms or estimate.t_ms == head_ms:
            step_ms = self._config.step_ms
            self._tally = alerts.count(self._tally, terms, head_ms, step_ms, self._kinds)
        drops = {f"{drop.channel} {drop.t_ms}": drop.reason for drop in estimate.dropped}
        for key in drops.keys() - set(counted):
            self._dropped[drops[key]] = self._dropped.get(drops[key], 0) + 1
        return sorted({*counted, *terms, *drops})

    def fields(self, estimate: Estimate, first_ms: int) -> Fields:
        channels: dict[str, Fields] = {}
        for name, channel in self._config.channels.items():
            heard_ms = self._heard_ms.get(name)
            silence_ms = estimate.t_ms - (first_ms if heard_ms is None else heard_ms)
            channels[name] = {
                "last_t": None if heard_ms is None else seconds(heard_ms),
                "stale": silence_ms > _stale_after_ms(channel, self._config.step_ms),
            }
        for seen in estimate.innovations:
            channels[seen.channel] |= {
                "innovation": float(seen.value - seen.predicted),
                "std": float(seen.std),
                "gated": bool(seen.gated),
            }
        return {
            "nis": float(estimate.nis),
            "dof": int(estimate.dof),
            "alarms": sorted(alerts.firing(self._tally)),
            "channels": channels,
            "totals": self.totals(),
        }

    def totals(self) -> Fields:
        sums = self._tally["totals"]
        return {
            "step": list(sums.get(alerts.WHOLE_STEP, (0.0, 0))),
            "channels": {name: list(sums.get(name, (0.0, 0))) for name in self._kinds},
            "dropped": dict(self._dropped),
        }


def _stale_after_ms(channel: Feed | Sensor, step_ms: int) -> float:
    if isinstance(channel, Feed):
        return inf  # A feed rate holds until the next; `feed_stale` watches feeds.
    if channel.interval_minutes:
        interval_ms = channel.interval_minutes * MS_PER_MINUTE
    elif channel.measures == "calibration":
        return inf
    elif channel.kind == "lab":
        interval_ms = LAB_INTERVAL_MS
    elif channel.reports == "on_change":
        return max(channel.stale_after_hours * MS_PER_HOUR, STALE_INTERVALS * step_ms)
    else:
        interval_ms = MS_PER_DAY if channel.reports == "daily_total" else step_ms
    return STALE_INTERVALS * max(interval_ms, step_ms)
