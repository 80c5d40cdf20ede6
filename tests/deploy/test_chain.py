"""Simulator → Mosquitto → node and exporter → Prometheus → Alertmanager, all of them real."""

import json
import os
import re
import time
from contextlib import ExitStack
from itertools import islice
from string import Template

import paho.mqtt.publish

from digesta.formats.plant_file import load_plant
from digesta.simulator.faults import Fault
from digesta.simulator.scenario import Scenario
from digesta.simulator.truth import simulate
from tests.bridge.plants import plant_file
from tests.deploy.stack import DEPLOY, Alertmanager, Prometheus, Server, deployed_broker, login, run
from tests.mosquitto import wait_for
from tests.programs import DIGESTA

SPEED = 200
"""NisDrift then looks back 108 s, which outlasts a restart on a busy machine, and waits 9 s."""
NODE, EXPORTER = "digesta-node", "digesta-exporter"
FAULTS = {"healthy": (), "drifting": (Fault.parse("drift:q_gas=-3000@0.25-0.5"),)}


class Chain:
    def __init__(self, folder, stack):
        self.folder, self.broker = folder, stack.enter_context(deployed_broker(folder))
        self.plants = {}
        for name, faults in FAULTS.items():
            config = load_plant(plant_file(folder, name, step_minutes=5))
            self.plants[name] = simulate(config, Scenario(seed=3, faults=faults))
        node = self.digesta("node", "node", "--config", folder, "--store", folder, "--workers", 1)
        self.jobs = {NODE: node, EXPORTER: self.digesta("viewer", "exporter")}
        self.alertmanager = Alertmanager(folder)
        self.prometheus = Prometheus(folder, self.jobs, self.alertmanager, SPEED)
        servers = [*self.jobs.values(), self.alertmanager, self.prometheus]
        for server in [stack.enter_context(server) for server in servers]:
            server.wait()
        self.wait_for_both('digesta_node_state{state="online"} == 1')

    def digesta(self, user, command, *arguments):
        arguments = [*arguments, "--broker", self.broker.address, "--metrics", "{address}"]
        environment = os.environ | login(self.folder, user)
        log = self.folder / f"{command}.log"
        return Server(log, [*DIGESTA, command, *arguments], "/metrics", environment)

    def advance(self, steps):
        """Run both plants on, until Prometheus has their last step from both jobs."""
        for name, moments in self.plants.items():
            rows = [
                {"t": batch.t_ms / 1000, "values": {r.channel: r.value for r in batch.inputs}}
                for *_, batch in islice(moments, steps)
            ]
            self.publish("gateway", f"digesta/{name}/in/readings", rows)
            self.publish("node", f"digesta/{name}/in/tick", [{"t": rows[-1]["t"]}])
        self.wait_for_both(f"digesta_estimate_timestamp_seconds == {rows[-1]['t']}")

    def publish(self, user, topic, payloads):
        password = (self.folder / "secrets" / f"mqtt-{user}").read_text()
        messages = [(topic, json.dumps(payload), 1, False) for payload in payloads]
        auth = {"username": user, "password": password}
        paho.mqtt.publish.multiple(messages, "127.0.0.1", self.broker.port, auth=auth)

    def wait_for_both(self, expr):
        wait_for(lambda: len(self.prometheus.query(expr)) == len(self.jobs) * len(self.plants))

    def labels(self, expr, name):
        return {series["metric"][name] for series in self.prometheus.query(expr)}

    def drift_alerts(self):
        """When Alertmanager's NisDrift alerts began, by plant and job."""
        return {
            (alert["labels"]["plant"], alert["labels"]["job"]): alert["startsAt"]
            for alert in self.alertmanager.alerts()
            if alert["labels"]["alertname"] == "NisDrift"
        }

    def restart(self):
        """Kill the node and the exporter, and start them once Prometheus has missed them."""
        for server in self.jobs.values():
            server.stop()
        wait_for(lambda: not self.prometheus.query("up == 1"))
        for server in self.jobs.values():
            server.start()
        self.wait_for_both("digesta_nis_total")


def test_a_drift_reaches_alertmanager_outlasts_a_restart_and_clears(tmp_path):
    with ExitStack() as stack:
        chain = Chain(tmp_path, stack)
        chain.advance(1)
        chain.advance(71)
        assert not chain.prometheus.query("digesta_nis_alarm == 1")

        chain.advance(60)
        wait_for(lambda: len(chain.drift_alerts()) >= 2)
        raised = chain.drift_alerts()
        assert raised.keys() == {("drifting", NODE), ("drifting", EXPORTER)}

        chain.restart()
        chain.advance(12)
        assert chain.drift_alerts() == raised
        alarm = 'digesta_nis_alarm{rule="NisDrift"} == 1'
        assert chain.labels(alarm, "job") == {NODE, EXPORTER}
        check_metrics(chain)
        check_dashboard(chain.prometheus)

        for _ in range(10):
            chain.advance(200)
            if not chain.prometheus.query('ALERTS{alertname="NisDrift"}'):
                break
        wait_for(lambda: not chain.drift_alerts())

        ever = 'max_over_time(ALERTS{alertname=~"Nis.*", alertstate="firing"}[1h])'
        assert chain.labels(ever, "plant") == {"drifting"}
        assert chain.labels("max_over_time(digesta_nis_alarm[1h]) == 1", "plant") == {"drifting"}
        assert not chain.prometheus.query("resets(digesta_nis_total[1h]) > 0")


def check_metrics(chain):
    """The metrics are well formed, and every rule runs and reads only metrics that exist."""
    for server in chain.jobs.values():
        run("promtool", "check", "metrics", input=server.get("/metrics"))
    rules = chain.prometheus.api("rules")["groups"][0]["rules"]
    assert {rule["health"] for rule in rules} == {"ok"}
    queries = " ".join(rule["query"] for rule in rules)
    for selector in set(re.findall(r"(?:digesta|process)_\w+(?:\{.*?\})?", queries)):
        if "p_inhibited" not in selector:  # Only a real plant's filter settings estimate it.
            assert chain.prometheus.query(selector), selector


def check_dashboard(prometheus):
    board = json.loads((DEPLOY / "grafana/dashboards/digesta.json").read_text())
    chosen = {"plant": "drifting", "job": NODE, "quantity": "fos_tac"}
    for variable in board["templating"]["list"]:
        query = Template(variable["query"]).substitute(chosen)
        series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", query).groups()
        values = set(prometheus.api(f"label/{label}/values", **{"match[]": series}))
        assert {chosen[label], *variable.get("current", {}).get("value", ())} <= values
    queries = [target["expr"] for panel in board["panels"] for target in panel.get("targets", ())]
    assert queries
    now = time.time()
    for query in queries:
        query = Template(query).substitute(chosen)
        result = prometheus.api("query_range", query=query, start=now - 120, end=now, step=1)
        values = {value for series in result["result"] for _, value in series["values"]}
        assert values - {"NaN"}, query
