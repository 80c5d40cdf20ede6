"""The node's own health as Prometheus metrics."""

from collections.abc import Iterable

from prometheus_client import Counter, Gauge, Histogram

from digesta.bridge.intake import OUTCOMES, REJECTIONS
from digesta.bridge.listener import new_registry
from digesta.bridge.logs import QuietLog

FAULTS = {
    "session_lost": "the broker had forgotten this node, and with it any queued input",
    "broker_dropped": "the broker dropped messages; raise its max_queued_messages",
    "outbox_dropped": "the outbox is full, and outputs were dropped",
    "publish_refused": "the broker refuses this node's messages; check its access list",
    "corrupt": "damaged data was found in the store and passed over",
    "worker_restart": "a worker died or froze, and was replaced",
    "filter_reset": "the filter started again from its prior",
    "implausible": "the readings fit no such plant; check each channel's unit",
}
BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5, 10)


class NodeMetrics:
    def __init__(self) -> None:
        self.registry = registry = new_registry()

        def counter(name: str, text: str, *labels: str) -> Counter:
            return Counter(f"digesta_{name}", text, ["plant", *labels], registry=registry)

        def gauge(name: str, text: str) -> Gauge:
            return Gauge(f"digesta_{name}", text, ["plant"], registry=registry)

        def seconds(name: str, text: str, *labels: str) -> Histogram:
            name = f"digesta_{name}_seconds"
            return Histogram(name, text, labels, buckets=BUCKETS, registry=registry)

        self.inputs = counter("inputs", "Values received, by their fate.", "channel", "outcome")
        self.rejected = counter("messages_rejected", "Messages that were not read.", "reason")
        self.steps = counter("steps", "Filter steps computed.", "kind")
        self.faults = counter("faults", "Events that may have cost data.", "kind")
        self.step_seconds = seconds("step_duration", "A job's time for each step.", "plant")
        self.commit_seconds = seconds("commit_duration", "Time to make work durable.", "plant")
        self.lag_seconds = seconds("event_loop_lag", "How late the event loop wakes.")
        self.connected = gauge("mqtt_connected", "1 while the broker is connected.")
        self.pending = gauge("pending_steps", "Steps that are closed but not yet computed.")
        self.outbox = gauge("outbox_messages", "Outputs that the broker has not yet taken.")
        self.store_bytes = gauge("store_bytes", "The size of the store's files.")
        self.free_bytes = gauge("store_free_bytes", "Free space on the store's disk.")


class PlantMetrics:
    """Every series of one plant, at 0 from the start. A message can never add one."""

    def __init__(self, node: NodeMetrics, plant: str, channels: Iterable[str]) -> None:
        self.inputs = {
            (channel, outcome): node.inputs.labels(plant, channel, outcome)
            for channel in channels
            for outcome in OUTCOMES
        }
        self.rejected = {reason: node.rejected.labels(plant, reason) for reason in REJECTIONS}
        self.steps = {kind: node.steps.labels(plant, kind) for kind in ("first", "rerun")}
        self._faults = {kind: node.faults.labels(plant, kind) for kind in FAULTS}
        self.step_seconds = node.step_seconds.labels(plant)
        self.commit_seconds = node.commit_seconds.labels(plant)
        self.connected, self.pending = node.connected.labels(plant), node.pending.labels(plant)
        self.outbox, self.store_bytes = node.outbox.labels(plant), node.store_bytes.labels(plant)
        self.free_bytes = node.free_bytes.labels(plant)
        self._log = QuietLog(plant=plant)

    def fault(self, kind: str, count: int = 1) -> None:
        if count:
            self._faults[kind].inc(count)
            self._log.warning(FAULTS[kind], fault=kind)
