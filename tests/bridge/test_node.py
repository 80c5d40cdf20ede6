"""The node as a user runs it, against Mosquitto."""

import asyncio
import os
import socket
import subprocess

import psutil
import pytest
from amqtt.broker import Broker

from digesta.base.errors import InputError
from digesta.bridge import listener, service, stepping
from digesta.bridge.client import connect
from digesta.bridge.connection import Session
from digesta.bridge.ledger import Ledger
from digesta.bridge.messages import decode, encode, topic
from digesta.bridge.node import Node
from digesta.bridge.offline import newest_belief
from digesta.estimator import Estimator
from digesta.estimator.advice import feed_advice
from digesta.formats.plant_file import load_example
from digesta.plant import STATE_NAMES
from tests.bridge.live import Process, Running, Watcher
from tests.bridge.plants import HOUR, START, offline, plant_file, quick_plant, rows, ticked
from tests.mosquitto import Mosquitto, free_port, wait_for
from tests.programs import digesta, require


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as started:
        yield started


def replayed(folder, data):
    """{t: the 41 states} from `digesta replay` on the same readings."""
    lines = [["time", *data[0]["values"]]]
    lines += [
        [f"2023-11-15T{hour:02}:00:00Z", *row["values"].values()] for hour, row in enumerate(data)
    ]
    (folder / "log.csv").write_text("".join(",".join(map(str, line)) + "\n" for line in lines))
    done = digesta(
        "replay", "--example", "benchmark", folder / "log.csv", "--out", folder / "out.csv"
    )
    assert done.returncode == 0, done.stderr
    table = [line.split(",") for line in (folder / "out.csv").read_text().splitlines()[1:]]
    return {row["t"]: list(map(float, cells[1:42])) for row, cells in zip(data, table, strict=True)}


def test_json_from_mosquitto_pub_gives_the_numbers_of_replay_and_sound_metrics(tmp_path):
    broker, data = Mosquitto(tmp_path), rows(8)
    flags = ("--example", "benchmark", "--broker", broker.address, "--clock", "stream")
    systemd = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    systemd.bind(f"\0digesta-test-{os.getpid()}")
    environment = {"NOTIFY_SOCKET": f"@digesta-test-{os.getpid()}"}
    with systemd, Process(tmp_path, "node", *flags, **environment) as node:
        assert {systemd.recv(99), systemd.recv(99)} == {b"READY=1", b"WATCHDOG=1"}
        wait_for(lambda: "waiting for the broker" in node.log)
        assert node.metric("node_state", state="offline") == 1
        with broker, Watcher(broker) as watcher:
            watcher.wait_until("online")
            broker.publish("digesta/benchmark/in/readings", "{not json")
            broker.publish("digesta/benchmark/in/reading/wind", {"t": START, "value": 3})
            broker.publish("digesta/benchmark/in/reading/ts", {"t": START, "value": float("nan")})
            for name, payload in ticked(data):
                broker.publish(f"digesta/benchmark/in/{name}", payload)
            watcher.wait_until_identical(offline(load_example("benchmark"), data))
            assert {m["t"]: m["mean"][:41] for m in watcher.out["estimate"]} == replayed(
                tmp_path, data
            )
            assert watcher.out["layout"][0]["names"][:41] == list(STATE_NAMES)

            subprocess.run(
                [require("promtool"), "check", "metrics"], input=node.scrape().encode(), check=True
            )
            assert node.url.startswith("http://127.0.0.1:")
            assert (
                node.metric("estimate_mean", quantity="S_su")
                == watcher.out["estimate"][-1]["mean"][0]
            )
            assert node.metric("nis_dof_total") == 24
            assert node.metric("messages_rejected_total") == 2
            assert node.metric("inputs_total", channel="ts", outcome="invalid") == 1
            assert all(cause in node.log for cause in ("not JSON", "'wind'", "nan is not"))

            family = [
                psutil.Process(node.process.pid),
                *psutil.Process(node.process.pid).children(),
            ]
            assert sum(process.memory_info().rss for process in family) < 500e6
            assert node.stop() == 0
            watcher.wait_until("offline")
            assert "Traceback" not in node.log


def test_a_stream_without_a_store_starts_afresh_after_a_clean_stop(tmp_path, broker, monkeypatch):
    monkeypatch.setenv("STATE_DIRECTORY", str(tmp_path))
    config = quick_plant(broker=broker.address)
    with Watcher(broker) as watcher:
        for data in (rows(4), rows(3, seed=1)):
            with Running([config], store=None):
                watcher.wait_until("online")
                watcher.send(*ticked(data))
                run, expected = watcher.out["status"][-1]["run"], offline(config, data)
                wait_for(lambda: watcher.out.last_revisions(run) == expected)  # noqa: B023
            watcher.wait_until("offline")


def test_a_second_node_finds_a_free_metrics_port_unless_one_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with listener.serving(listener.new_registry(), None, port) as url:
            assert f":{port}/" not in url
        with pytest.raises(InputError, match="--metrics"):
            listener.serving(listener.new_registry(), f"127.0.0.1:{port}", 0).__enter__()


def test_a_second_node_on_the_same_store_exits_and_a_reset_keeps_the_old_file(tmp_path, broker):
    path = plant_file(tmp_path, broker=broker.address)
    with Running([quick_plant(broker=broker.address)], tmp_path):
        second = digesta("node", "--config", path, "--store", tmp_path)
    assert second.returncode == 2
    assert "Another node is using" in second.stderr
    with Running([quick_plant(step_minutes=5, broker=broker.address)], tmp_path, reset=True):
        assert len(list(tmp_path.glob("benchmark.sqlite.reset-*"))) == 1


def test_a_fault_in_one_plant_leaves_the_other_running(tmp_path, broker, monkeypatch):
    configs, data = [quick_plant(name, broker=broker.address) for name in "ab"], rows(3)
    commit, is_broken = Ledger.commit, True

    def failing_commit(ledger, job, results):
        if is_broken and ledger.store.path.stem == "a":
            raise RuntimeError("a fault that nobody foresaw")
        commit(ledger, job, results)

    monkeypatch.setattr(Ledger, "commit", failing_commit)
    monkeypatch.setattr(service, "RESTART_SECONDS", 0.5)
    with Watcher(broker, "a") as a, Watcher(broker, "b") as b, Running(configs, tmp_path):
        for watcher in (a, b):
            watcher.wait_until("online")
            watcher.send(*ticked(data))
        b.wait_until_identical(offline(configs[1], data))
        a.wait_until("offline")
        assert not a.out["estimate"]
        is_broken = False
        a.wait_until_identical(offline(configs[0], data))
    with pytest.raises(InputError, match="Several plant files"):
        Node([configs[0], configs[0]])


def test_it_works_with_a_broker_that_has_no_mqtt_5(tmp_path):
    address = f"127.0.0.1:{free_port()}"
    config = quick_plant(broker=address)
    settings = {
        "listeners": {"default": {"type": "tcp", "bind": address}},
        "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {}},
    }

    async def exchange():
        broker = Broker(settings)
        await broker.start()
        session = Session((topic("benchmark", "out/status"), topic("benchmark", "out/estimate")))
        async with Node([config], tmp_path, "127.0.0.1:0"), connect(config.bus, session) as link:
            await link.receive()
            for name, payload in ticked(rows(2)):
                link.publish(topic("benchmark", f"in/{name}"), encode(payload))
            last = {}
            while last.get("t") != START + HOUR:
                last = decode((await link.receive())[-1].payload)
        await broker.shutdown()
        return last["mean"]

    assert (
        asyncio.run(asyncio.wait_for(exchange(), 120)) == offline(config, rows(2))[START + HOUR][0]
    )


def test_feed_advice_is_retained_once_a_plant_day(tmp_path, broker, monkeypatch):
    monkeypatch.setattr(stepping, "ADVICE_PAUSE_SECONDS", 0.05)
    config, data = quick_plant(broker=broker.address), rows(30)
    with Watcher(broker) as watcher, Running([config], tmp_path):
        watcher.wait_until("online")
        watcher.send(*ticked(data[:25]))
        (advice,) = wait_for(lambda: watcher.out["advice"])
        expected = feed_advice(Estimator(config), newest_belief(config, tmp_path))
        watcher.send(*ticked(data[25:]))
        watcher.wait_for_step(data[-1]["t"])
    assert advice["t"] * 1000 == expected.pop("t_ms") == (START + 24 * HOUR) * 1000
    assert expected.items() <= advice.items()
    with Watcher(broker) as later:
        assert wait_for(lambda: later.out["advice"]) == watcher.out["advice"] == [advice]
