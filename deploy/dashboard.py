"""The Grafana dashboard."""

from collections.abc import Mapping
from typing import Any

from grafana_foundation_sdk.builders import common, dashboard, prometheus, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models.common import DataSourceRef, GraphThresholdsStyleMode
from grafana_foundation_sdk.models.dashboard import (
    DynamicConfigValue,
    Panel,
    Threshold,
    VariableOption,
    VariableRefresh,
)

from digesta.bridge.alerts import NIS_RULES, NisRule
from digesta.bridge.alerts_prometheus import LIKELY, RATIO, Z

PROMETHEUS = DataSourceRef(type_val="prometheus", uid="prometheus")
# A node and an exporter may report the same plant, so the panels show one job at a time.
PLANT = 'job="$job", plant="$plant"'
FIRST_QUANTITIES = ["fos_tac", "ph", "S_ac"]


def graph(title: str, queries: Mapping[str, str], unit: str = "short") -> timeseries.Panel:
    """A third of a row, with a query for each legend."""
    panel = timeseries.Panel().title(title).datasource(PROMETHEUS).unit(unit).span(8).height(7)
    for ref_id, (legend, expr) in zip("ABCDEF", queries.items(), strict=False):
        panel.with_target(prometheus.Dataquery().ref_id(ref_id).expr(expr).legend_format(legend))
    return panel.legend(common.VizLegendOptions().show_legend(True))


def with_threshold(panel: timeseries.Panel, value: float) -> timeseries.Panel:
    steps = [Threshold(None, "transparent"), Threshold(value, "red")]
    dashed = common.GraphThresholdsStyleConfig().mode(GraphThresholdsStyleMode.DASHED)
    panel.thresholds(dashboard.ThresholdsConfig().steps(steps)).thresholds_style(dashed)
    return panel.axis_soft_min(min(value, 0)).axis_soft_max(max(value, 1))


def metric(name: str, *labels: str) -> str:
    return f"digesta_{name}{{{', '.join([PLANT, *labels])}}}"


def last_hour(counter: str, by: str) -> str:
    return f"sum by ({by}) (increase({metric(counter)}[1h]))"


def estimate_band() -> timeseries.Panel:
    mean, std = (metric(f"estimate_{part}", 'quantity=~"$quantity"') for part in ("mean", "stddev"))
    queries = {"{{quantity}} ({{unit}})": mean, "+2σ": f"{mean} + 2 * {std}"}
    no_line = DynamicConfigValue("custom.lineWidth", 0)
    fill = [
        DynamicConfigValue("custom.fillBelowTo", "−2σ"),
        DynamicConfigValue("custom.fillOpacity", 20),
    ]
    return (
        graph("$quantity", queries | {"−2σ": f"{mean} - 2 * {std}"})
        .override_by_name("+2σ", [no_line, *fill])
        .override_by_name("−2σ", [no_line])
        .repeat("quantity")
        .repeat_direction("h")
        .max_per_row(3)
        .span(24)
    )


def nis_graphs(rule: NisRule) -> list[timeseries.Panel]:
    legend = "all channels" if rule.watches == "step" else "{{channel}}"
    return [
        with_threshold(
            graph(f"{rule.name}: {name}", {legend: f'{record}{{{PLANT}, rule="{rule.name}"}}'}),
            threshold,
        ).span(12)
        for name, record, threshold in (("r", RATIO, rule.ratio), ("z", Z, rule.z))
    ]


class AlertList:
    """The SDK has no builder for this panel."""

    def build(self) -> Panel:
        panel: Panel = (
            dashboard.Panel().type("alertlist").title("Alerts").span(16).height(7).build()
        )
        panel.options = {
            "datasource": "Prometheus",
            "viewMode": "list",
            "groupMode": "default",
            "maxItems": 20,
            "sortOrder": 3,
            "dashboardAlerts": False,
            "stateFilter": {"firing": True, "pending": True, "error": True, "normal": False},
        }
        return panel


def input_graphs() -> list[timeseries.Panel]:
    ages = {
        "estimate": f"time() - {metric('estimate_timestamp_seconds')}",
        "{{channel}}": f"time() - ({metric('channel_last_reading_timestamp_seconds')} > 0)",
    }
    outcomes = {
        "{{outcome}}": last_hour("inputs_total", "outcome"),
        "dropped: {{reason}}": last_hour("readings_dropped_total", "reason"),
        "{{reason}} message": last_hour("messages_rejected_total", "reason"),
    }
    return [
        graph("Age", ages, "s"),
        graph("Inputs in an hour", outcomes),
        graph("Stale channels", {"{{channel}}": metric("channel_stale")}),
    ]


def node_graphs() -> list[timeseries.Panel]:
    state = {"{{state}}": metric("node_state"), "broker connected": metric("mqtt_connected")}
    waiting = {"steps": metric("pending_steps"), "outbox": metric("outbox_messages")}
    durations = {
        name: f"histogram_quantile(0.95, rate({metric(f'{name}_duration_seconds_bucket')}[6h]))"
        for name in ("step", "commit")
    }
    sizes = {
        "store": metric("store_bytes"),
        "free on disk": metric("store_free_bytes"),
        "memory": 'process_resident_memory_bytes{job="$job"}',
    }
    return [
        graph("State", state),
        graph("Waiting", waiting),
        graph("Faults in an hour", {"{{kind}}": last_hour("faults_total", "kind")}),
        graph("Duration, 95th percentile", durations, "s").span(12),
        graph("Size", sizes, "bytes").span(12),
    ]


def variable(label: str, series: str) -> dashboard.QueryVariable:
    return (
        dashboard.QueryVariable(label)
        .datasource(PROMETHEUS)
        .query(f"label_values({series}, {label})")
        .refresh(VariableRefresh.ON_TIME_RANGE_CHANGED)
    )


def dashboard_json() -> str:
    chosen = VariableOption(True, FIRST_QUANTITIES, FIRST_QUANTITIES)
    board = (
        dashboard.Dashboard("digesta")
        .uid("digesta")
        .refresh("1m")
        .time("now-2d", "now")
        .with_variable(variable("plant", "digesta_node_state"))
        .with_variable(variable("job", 'digesta_node_state{plant="$plant"}'))
        .with_variable(variable("quantity", metric("estimate_mean")).multi(True).current(chosen))
    )
    risk = graph("Probability", {"{{event}}": metric("probability")}, "percentunit")
    rows: dict[str, list[Any]] = {
        "Now": [AlertList(), with_threshold(risk, LIKELY)],
        "Estimates, as first scraped": [estimate_band()],
        "Inputs": input_graphs(),
        "NIS: an alert needs both r and z past the line": [
            panel for rule in NIS_RULES for panel in nis_graphs(rule)
        ],
        "Node": node_graphs(),
    }
    for title, panels in rows.items():
        board.with_row(dashboard.Row(title))
        for panel in panels:
            board.with_panel(panel)
    built = board.build()
    for number, panel in enumerate(built.panels or (), start=1):
        panel.id_val = number
    return JSONEncoder(sort_keys=True, indent=1).encode(built) + "\n"
