"""The generated files, and what Prometheus's and Alertmanager's own tools say of them."""

import re

import pytest
import yaml

from deploy.generate import generated_files
from digesta.bridge.alerts_runbook import RUNBOOK
from tests.deploy.stack import DEPLOY, run
from tests.programs import digesta

RULE_TESTS = sorted(DEPLOY.glob("prometheus/*_test.yml"))


def alerts(text):
    return [rule for rule in yaml.safe_load(text)["groups"][0]["rules"] if "alert" in rule]


def test_committed_files_are_what_the_generator_writes():
    for path, text in generated_files().items():
        assert path.read_text(encoding="utf-8") == text, "run python -m deploy.generate"


def test_every_alert_has_a_rule_a_rule_test_and_a_condition_in_the_manual():
    rules = alerts((DEPLOY / "prometheus/rules.yml").read_text())
    tested = re.findall(
        r"labels: .*alertname=\"(\w+)\"", "".join(p.read_text() for p in RULE_TESTS)
    )
    documented = re.findall(r"`(\w+)`", (DEPLOY.parent / "docs/alerts.md").read_text("utf-8"))
    assert {rule["alert"] for rule in rules} == set(tested) == set(RUNBOOK) <= set(documented)


def test_the_servers_accept_their_settings():
    run("promtool", "check", "config", "--lint-fatal", DEPLOY / "prometheus/prometheus.yml")
    run("amtool", "check-config", DEPLOY / "alertmanager/alertmanager.yml")


def test_the_command_writes_rules_for_each_step_length(tmp_path):
    text = digesta(
        "rules", "--example", "simple", "--step-minutes", 1440, "--step-minutes", 15, "--speed", 3
    ).stdout
    (tmp_path / "rules.yml").write_text(text)
    run("promtool", "check", "rules", "--lint-fatal", tmp_path / "rules.yml")
    holds = {r["labels"]["step"]: r["for"] for r in alerts(text) if r["alert"] == "NisDrift"}
    assert holds == {"1h": "2h", "15m": "30m", "1d": "2d"}


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ((), "--config"),
        (("--step-minutes", 0), "--step-minutes"),
        (("--step-minutes", 5, "--speed", "nan"), "--speed"),
    ],
)
def test_the_command_refuses_what_it_cannot_use(arguments, named):
    result = digesta("rules", *arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert named in result.stderr
