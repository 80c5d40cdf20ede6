"""The alarm campaign, at a small size."""

import re

from tests.benchmarks import alerts


def test_the_campaign_tells_a_healthy_plant_from_a_faulty_one(capsys, monkeypatch):
    faults = {"none": None, "bias": "bias:ph=0.5", "silent": "silent:ph"}
    monkeypatch.setattr(alerts, "FAULTS", faults)
    alerts.main(["--plants", "1", "--days", "10", "--trials", "1", "--fault-days", "2"])
    rows = [re.split(r"\s{2,}", line) for line in capsys.readouterr().out.splitlines()]
    table = {name: cells for name, *cells in rows}
    assert table["all rules"] == ["0", "0.00"]
    assert table["none"] == table["silent"] == ["0/1", "-", "-"] * 2
    seen, hours, *_ = table["bias"]
    assert seen == "1/1"
    assert 3 <= float(hours) <= 24
