import subprocess
import time

from digesta.bridge.exporter import Exporter
from digesta.bridge.messages import Message, encode
from digesta.formats.bus_settings import Bus
from tests.bridge.desk import total
from tests.bridge.live import Process, Running, Watcher
from tests.bridge.plants import quick_plant, rows, ticked
from tests.mosquitto import Mosquitto, wait_for
from tests.programs import require


def plant_lines(served):
    return {line for line in served.scrape().splitlines() if "plant=" in line}


def test_a_restart_of_node_or_exporter_neither_raises_nor_hides_a_drift_alarm(tmp_path):
    data = rows(150, step=300)
    for number, row in enumerate(data[20:60]):
        row["values"]["ph"] += 0.1 * (-1) ** number
    with Mosquitto(tmp_path) as broker, Watcher(broker) as watcher:
        config = quick_plant(step_minutes=5, broker=broker.address)
        served_before = None
        for part, alarm in ((data[:20], 0), (data[20:60], 1), (data[60:], 0)):
            with Running([config], tmp_path) as node:
                if served_before is not None:
                    assert {line for line in served_before if "_nis_" in line} <= plant_lines(node)
                watcher.wait_until("online")
                watcher.send(*ticked(part))
                watcher.wait_for_step(part[-1]["t"])
                assert node.metric("nis_alarm", rule="NisDrift") == alarm
                served_before = plant_lines(node)
                if alarm:
                    flags = ("--broker", broker.address, "--metrics", "127.0.0.1:0")
                    with Process(tmp_path, "exporter", *flags) as exporter:
                        wait_for(lambda: "digesta_nis_total{" in exporter.scrape())
                        wait_for(lambda: "digesta_estimate_mean{" in exporter.scrape())
                        wait_for(lambda: plant_lines(exporter) <= plant_lines(node))
                        assert exporter.metric("nis_alarm", rule="NisDrift") == 1
                        check = [require("promtool"), "check", "metrics"]
                        subprocess.run(check, input=exporter.scrape().encode(), check=True)
                        assert exporter.stop() == 0
            watcher.wait_until("offline")


def test_an_old_status_means_offline_and_junk_adds_no_plant():
    exporter = Exporter(Bus(), ["silent"])
    for plant, age in (("fresh", 10), ("crashed", 600), ('a"b', 0)):
        status = encode({"state": "online", "t_wall": time.time() - age})
        exporter.take(Message(f"digesta/{plant}/out/status", status, retained=True))
    for junk in (b"{", b'{"mean": "x"}', b"[1]", b'{"v": 2}'):
        exporter.take(Message("digesta/junk/out/estimate", junk))
    families = list(exporter.registry.collect())
    samples = [s for family in families for s in family.samples if "plant" in s.labels]
    states = {s.labels["plant"]: s.labels["state"] for s in samples if s.value}
    assert states == {"fresh": "online", "crashed": "offline", "silent": "offline"}
    assert {sample.name for sample in samples} == {"digesta_node_state"}

    exporter.take(Message("digesta/crashed/out/status", b""))
    assert total(exporter.registry.collect(), "node_state", state="offline") == 1
