"""A plant's newest `out/` messages as Prometheus metrics, for the node and the exporter alike."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Literal, NamedTuple, get_args

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from digesta.bridge.alerts import NIS_RULES
from digesta.bridge.outputs import Fields
from digesta.estimator.channels.alarms import LIMIT_ALARMS
from digesta.estimator.channels.screening import DROP_REASONS

NodeState = Literal["online", "catching_up", "storage_fault", "clock_fault", "offline"]
FAMILIES = {
    "nis_total": ("Normalised innovation squared, summed over steps.",),
    "nis_dof_total": ("The degrees of freedom of that sum.",),
    "channel_nis_total": ("Normalised innovation squared of one channel.", "channel", "kind"),
    "channel_nis_dof_total": ("The readings in that sum.", "channel", "kind"),
    "readings_dropped_total": ("Accepted inputs that the estimator did not use.", "reason"),
    "estimate_mean": ("The newest estimate.", "quantity", "unit"),
    "estimate_stddev": ("Its standard deviation.", "quantity", "unit"),
    "estimate_timestamp_seconds": ("The end of the newest step.",),
    "probability": ("The estimated probability of an event.", "event"),
    "limit_alarm": ("1 while a measured value is past its limit.", "rule"),
    "nis_alarm": ("1 while a NIS rule fires, judged in plant time.", "rule"),
    "channel_last_reading_timestamp_seconds": ("NaN before the first reading.", "channel"),
    "channel_stale": ("1 after three intervals without a reading.", "channel"),
    "node_state": ("1 for the state that the node is in.", "state"),
    "step_seconds": ("The length of a step.",),
    "wall_clock": ("1 if the node's own clock closes steps, 0 if a stream's ticks do.",),
}
"""The help text of each metric, and its labels after `plant`."""

Sample = tuple[str, tuple[str, ...], float]


class Snapshot(NamedTuple):
    plant: str
    state: str
    messages: Mapping[str, Fields]
    """Any of `layout`, `estimate` and `diagnostics`."""


class OutputCollector(Collector):
    def __init__(self, snapshots: Callable[[], Iterable[Snapshot]]) -> None:
        self._snapshots = snapshots

    def collect(self) -> Iterable[Metric]:
        families = {
            name: (CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily)(
                f"digesta_{name}", text, labels=["plant", *labels]
            )
            for name, (text, *labels) in FAMILIES.items()
        }
        for snapshot in self._snapshots():
            for name, labels, value in _samples(snapshot):
                families[name].add_metric([snapshot.plant, *labels], value)
        return families.values()


def _samples(snapshot: Snapshot) -> Iterator[Sample]:
    for state in get_args(NodeState):
        yield "node_state", (state,), state == snapshot.state
    if (layout := snapshot.messages.get("layout")) is None:
        return
    yield "step_seconds", (), layout["step_seconds"]
    yield "wall_clock", (), layout["clock"] == "wall"
    estimate = snapshot.messages.get("estimate")
    if estimate is not None and estimate["layout"] == layout["layout"]:
        yield from _estimate_samples(layout, estimate)
    # A zero served before the totals are known would look like a reset, and then like a jump.
    if (diagnostics := snapshot.messages.get("diagnostics")) is not None:
        yield from _total_samples(layout, diagnostics["totals"])
        yield from _health_samples(layout, diagnostics)


def _estimate_samples(layout: Fields, estimate: Fields) -> Iterator[Sample]:
    yield "estimate_timestamp_seconds", (), estimate["t"]
    moments = zip(estimate["mean"], estimate["std"], strict=False)
    values = dict(zip(layout["names"], moments, strict=False)) | estimate["derived"]
    units = dict(zip(layout["names"], layout["units"], strict=False)) | layout["derived"]
    for name, unit in units.items():
        if name in values:
            yield "estimate_mean", (name, unit), values[name][0]
            yield "estimate_stddev", (name, unit), values[name][1]
    for event, probability in estimate["probabilities"].items():
        yield "probability", (event,), probability
    for rule in LIMIT_ALARMS:
        yield "limit_alarm", (rule,), rule in estimate["alarms"]


def _total_samples(layout: Fields, totals: Fields) -> Iterator[Sample]:
    yield "nis_total", (), totals["step"][0]
    yield "nis_dof_total", (), totals["step"][1]
    for name, channel in layout["channels"].items():
        if channel["kind"] != "feed":
            nis, dof = totals["channels"].get(name, (0, 0))
            yield "channel_nis_total", (name, channel["kind"]), nis
            yield "channel_nis_dof_total", (name, channel["kind"]), dof
    for reason in DROP_REASONS:
        yield "readings_dropped_total", (reason,), totals["dropped"].get(reason, 0)


def _health_samples(layout: Fields, diagnostics: Fields) -> Iterator[Sample]:
    for rule in NIS_RULES:
        yield "nis_alarm", (rule.name,), rule.name in diagnostics.get("alarms", ())
    for name in layout["channels"]:
        channel = diagnostics.get("channels", {}).get(name, {})
        last_t = math.nan if channel.get("last_t") is None else channel["last_t"]
        yield "channel_last_reading_timestamp_seconds", (name,), last_t
        yield "channel_stale", (name,), channel.get("stale", False)
