"""Write the files that come from the alert tables: `python -m deploy.generate`."""

from pathlib import Path

from deploy.dashboard import dashboard_json
from digesta.base.times import MS_PER_HOUR
from digesta.bridge.alerts import TABLE_STEP_MS
from digesta.bridge.alerts_prometheus import rule_file
from digesta.bridge.alerts_runbook import RUNBOOK

ROOT = Path(__file__).parents[1]


def runbook() -> str:
    rows = (
        f"| `{name}` | {advice.severity} | {advice.meaning} | {advice.action} |\n"
        for name, advice in RUNBOOK.items()
    )
    return (
        "<!-- Written by `python -m deploy.generate`, from bridge/alerts_runbook.py. -->\n"
        "# Runbook\n\n"
        "Each alert carries this text as its `summary` and `description`. Its labels name the\n"
        "plant and the channel, state or kind. [Alerts](alerts.md) has the conditions.\n\n"
        "| Alert | Severity | What it means | What to do |\n"
        "| --- | --- | --- | --- |\n" + "".join(rows)
    )


def generated_files() -> dict[Path, str]:
    return {
        ROOT / "deploy/prometheus/rules.yml": rule_file([TABLE_STEP_MS, MS_PER_HOUR]),
        ROOT / "deploy/grafana/dashboards/digesta.json": dashboard_json(),
        ROOT / "docs/runbook.md": runbook(),
    }


if __name__ == "__main__":
    for path, text in generated_files().items():
        path.write_text(text, encoding="utf-8")
