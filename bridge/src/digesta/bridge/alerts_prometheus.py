"""Prometheus's recording and alerting rules, from the thresholds that the node itself uses."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from digesta.base.times import MS_PER_DAY, MS_PER_HOUR, MS_PER_MINUTE
from digesta.bridge.alerts import TABLE_STEP_MS, NisRule, nis_rules, stretched_ms
from digesta.bridge.alerts_runbook import RUNBOOK

Rule = dict[str, Any]

PATIENCE_MS = 5 * MS_PER_MINUTE
"""An outage shorter than this, such as a restart, neither raises nor ends an alert."""
LIKELY = 0.5
REJECTED_SHARE = 0.05
LEAST_FREE_BYTES = 256 * 2**20

NIS, DOF = "digesta:nis:increase", "digesta:nis_dof:increase"
RATIO, Z = "digesta:nis:ratio", "digesta:nis:z"
PLANT = "(job, instance, plant)"
UNITS_MS = {"d": MS_PER_DAY, "h": MS_PER_HOUR, "m": MS_PER_MINUTE, "s": 1000, "ms": 1}


def duration(ms: int) -> str:
    """As Prometheus writes it, in the largest unit that divides it."""
    return next(f"{ms // size}{unit}" for unit, size in UNITS_MS.items() if ms % size == 0)


def rule_file(steps_ms: Iterable[int], speed: float = 1) -> str:
    """The rules for plants with these step lengths, whose time runs `speed` times as fast."""
    group = {"name": "digesta", "rules": list(Rules(speed).for_steps(steps_ms))}
    header = "# Written by `digesta rules`. Write it again rather than editing it.\n"
    return header + yaml.safe_dump({"groups": [group]}, sort_keys=False, width=100)


@dataclass(frozen=True)
class Rules:
    speed: float = 1

    def for_steps(self, steps_ms: Iterable[int]) -> Iterator[Rule]:
        """In the order of evaluation. Steps under five minutes share the five-minute rules."""
        steps_ms = sorted({max(step_ms, TABLE_STEP_MS) for step_ms in steps_ms})
        for step_ms in steps_ms:
            for rule in nis_rules(step_ms):
                yield from self.window_sums(rule, step_ms)
        variance = f"2 / (9 * {DOF})"
        yield {"record": RATIO, "expr": f"{NIS} / ({DOF} > 0)"}
        yield {"record": Z, "expr": f"({RATIO} ^ (1 / 3) - 1 + {variance}) / sqrt({variance})"}
        for step_ms in steps_ms:
            yield from (self.nis_alert(rule, step_ms) for rule in nis_rules(step_ms))
            yield from self.reading_alerts(step_ms)
        yield from self.process_alerts()
        yield from self.node_alerts()
        yield from self.input_alerts()
        covered = " unless ".join(f"({self.has_step(step_ms)})" for step_ms in steps_ms)
        expr = f"{self.latest('step_seconds')} unless {covered}"
        yield self.alert("RulesMissing", expr, PATIENCE_MS)

    def window_sums(self, rule: NisRule, step_ms: int) -> Iterator[Rule]:
        window = self.time(rule.window_ms)
        for record, counter in ((NIS, "nis_total"), (DOF, "nis_dof_total")):
            if rule.watches != "step":
                counter = f'channel_{counter}{{kind="{rule.watches}"}}'
            yield {
                "record": record,
                "expr": f"increase(digesta_{counter}[{window}]) "
                f"and on {PLANT} {self.has_step(step_ms)}",
                "labels": {"rule": rule.name, "step": duration(step_ms)},
            }

    def nis_alert(self, rule: NisRule, step_ms: int) -> Rule:
        past = "<" if rule.z < 0 else ">"
        ratio = f'{RATIO}{{rule="{rule.name}", step="{duration(step_ms)}"}}'
        expr = f"{ratio} {past} {rule.ratio} and {Z} {past} {rule.z} and {DOF} >= {rule.least_dof}"
        return self.alert(rule.name, expr, rule.hold_ms, step=duration(step_ms))

    def reading_alerts(self, step_ms: int) -> Iterator[Rule]:
        """NIS is blind to readings that never come, and to those that the estimator sets aside."""
        window = self.time(stretched_ms(MS_PER_HOUR, step_ms))
        used = f"increase(digesta_nis_dof_total[{window}])"
        dropped = f"sum without (reason) (increase(digesta_readings_dropped_total[{window}]))"
        # A plant that has only just appeared has not been silent for the whole window.
        known = f"last_over_time(digesta_nis_dof_total[{window}] offset {window})"
        for name, condition in (
            ("NoReadings", f"{used} == 0 and {known}"),
            ("ReadingsDropped", f"{dropped} / ({dropped} + {used}) > {REJECTED_SHARE}"),
        ):
            expr = f"{condition} and on {PLANT} {self.has_step(step_ms)}"
            yield self.alert(name, expr, PATIENCE_MS, step=duration(step_ms))

    def process_alerts(self) -> Iterator[Rule]:
        for name, event in (
            ("AcidificationRisk", "p_above_limit"),
            ("InhibitionLikely", "p_inhibited"),
        ):
            # A later tank's event starts with the tank's name.
            probability = self.latest(f'probability{{event=~".*{event}"}}')
            yield self.alert(name, f"{probability} > {LIKELY}", MS_PER_HOUR)
        # The highest value, since a limit may be passed for one step only.
        expr = f"max_over_time(digesta_limit_alarm[{self.time(MS_PER_HOUR)}]) == 1"
        yield self.alert("LimitPassed", expr, 0)

    def node_alerts(self) -> Iterator[Rule]:
        yield self.alert("NodeDown", 'up{job=~"digesta.*"} == 0', PATIENCE_MS)
        expr = (
            f"max by (job, plant) ({self.latest('node_state', MS_PER_DAY)}) "
            "unless on (job, plant) digesta_node_state or absent(digesta_node_state)"
        )
        yield self.alert("PlantAbsent", expr, PATIENCE_MS)
        yield self.alert("NodeOffline", 'digesta_node_state{state="offline"} == 1', PATIENCE_MS)
        yield self.alert("BrokerLost", "digesta_mqtt_connected == 0", PATIENCE_MS)
        fault = self.latest('node_state{state=~"storage_fault|clock_fault"}')
        yield self.alert("NodeFault", f"{fault} == 1", MS_PER_MINUTE)
        expr = (
            "time() - digesta_estimate_timestamp_seconds > 3 * digesta_step_seconds "
            "and digesta_wall_clock == 1"
        )
        yield self.alert("EstimateStale", expr, PATIENCE_MS)
        yield self.alert("FaultCounted", self.recent_faults(), 0)
        expr = f"{self.latest('store_free_bytes')} < {LEAST_FREE_BYTES}"
        yield self.alert("DiskLow", expr, PATIENCE_MS)

    def recent_faults(self) -> str:
        """`increase` misses a fault counted before a new process is first scraped."""
        hour = self.time(MS_PER_HOUR)
        return (
            f"increase(digesta_faults_total[{hour}]) > 0 or digesta_faults_total > 0 "
            f"and on (job, instance) time() - process_start_time_seconds < {3600 / self.speed:g}"
        )

    def input_alerts(self) -> Iterator[Rule]:
        yield self.alert("ChannelStale", f"{self.latest('channel_stale')} == 1", PATIENCE_MS)
        refused, inputs, messages = (
            f"sum by {PLANT} (increase(digesta_{counter}[{self.time(MS_PER_HOUR)}]))"
            for counter in (
                'inputs_total{outcome!~"accepted|late|duplicate"}',
                "inputs_total",
                "messages_rejected_total",
            )
        )
        expr = f"({refused} + {messages}) / ({inputs} + {messages}) > {REJECTED_SHARE}"
        yield self.alert("InputsRejected", expr, PATIENCE_MS)

    def alert(self, name: str, expr: str, hold_ms: int, **labels: str) -> Rule:
        advice = RUNBOOK[name]
        return {
            "alert": name,
            "expr": expr,
            "for": self.time(hold_ms),
            "labels": {"severity": advice.severity, **labels},
            "annotations": {"summary": advice.meaning, "description": advice.action},
        }

    def has_step(self, step_ms: int) -> str:
        """Selects the plants that the rules for this step length are meant for."""
        relation = "<=" if step_ms == TABLE_STEP_MS else "=="
        return f"{self.latest('step_seconds', MS_PER_DAY)} {relation} {step_ms / 1000:.10g}"

    def latest(self, gauge: str, within_ms: int = PATIENCE_MS) -> str:
        """A gauge's value even while its target restarts, when a plain selector finds nothing."""
        return f"last_over_time(digesta_{gauge}[{self.time(within_ms)}])"

    def time(self, plant_ms: int) -> str:
        return duration(max(1, round(plant_ms / self.speed))) if plant_ms else "0s"
