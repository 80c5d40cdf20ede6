"""Faults of the broker, the network, the workers, the clock and the disk, on Mosquitto."""

import contextlib
import itertools
import os
import random
import resource
import signal
import sqlite3
import time

import psutil
import pytest

from digesta.bridge import client, clock, service, stepping
from digesta.bridge import offline as stored
from digesta.estimator.readings import Dose
from tests.bridge.live import Process, Running, Watcher, peek
from tests.bridge.plants import HOUR, START, numbers, offline, plant_file, quick_plant, rows, ticked
from tests.bridge.relay import Relay
from tests.mosquitto import Mosquitto, wait_for

LIVE = {"step_minutes": 1 / 60, "clock": "wall", "tick_seconds": 0.1, "grace_seconds": 0}


@pytest.fixture(autouse=True)
def _short_pauses(monkeypatch):
    monkeypatch.setattr(client, "FIRST_PAUSE_SECONDS", 0.05)
    monkeypatch.setattr(client, "LONGEST_PAUSE_SECONDS", 0.3)
    monkeypatch.setattr(service, "RESTART_SECONDS", 0.1)


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as started:
        yield started


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_a_broker_that_restarts_then_crashes(tmp_path, broker, protocol):
    config, data = quick_plant(broker=broker.address, protocol=protocol), rows(12)
    dose = {"id": "d1", "t": START, "substrate": "feed_cereal", "mass_kg": 400}
    with Watcher(broker) as watcher:
        watcher.send(("feed", dose), ("reading/ts", 11), retain=True)
        with Running([config], tmp_path) as node:
            watcher.wait_until("online")
            watcher.send(*ticked(data[:4]))
            broker.stop()
            broker.start()
            watcher.send(*ticked(data[4:8]))
            watcher.wait_for_step(data[7]["t"])
            assert node.metric("faults_total") == 0

            broker.stop(signal.SIGKILL)
            (broker.folder / "mosquitto.db").unlink()
            broker.start()
            wait_for(lambda: node.metric("faults_total", kind="session_lost") == 1)
            watcher.send(("feed", dose), *ticked(data[10:]))
            doses = [Dose(START * 1000, "feed_cereal", 0.4, START * 1000)]
            watcher.wait_until_identical(offline(config, data[:8] + data[10:], doses))
            assert node.metric("inputs_total", channel="feed_cereal", outcome="accepted") == 1
            assert node.metric("inputs_total", channel="ts", outcome="untimed") >= 1
    assert [m["dof"] for m in watcher.out["estimate"]][7:] == [3, 0, 0, 3, 3]


def test_an_overflow_of_the_brokers_queue_is_counted(tmp_path):
    with Mosquitto(tmp_path, max_queued_messages=30, sys_interval=1) as broker:
        config, data = quick_plant(broker=broker.address, keepalive_seconds=5), rows(60)
        with Watcher(broker) as watcher:
            with Running([config], tmp_path) as node:
                watcher.wait_until("online")
                watcher.send(*ticked(data[:1]))
                watcher.wait_for_step(START)
                wait_for(lambda: peek(tmp_path, lambda store: store.progress.broker_dropped == 0))
            watcher.wait_until("offline")
        with Watcher(broker, "other") as sender:
            sender.plant = "benchmark"
            sender.send(*ticked(data[1:59]))
            with Running([config], tmp_path) as node:
                wait_for(lambda: node.metric("faults_total", kind="broker_dropped"))
                wait_for(lambda: node.metric("steps_total") >= 14)
                sender.send(*ticked(data[59:]))
                wait_for(lambda: node.metric("estimate_timestamp_seconds") == data[-1]["t"])
    dofs = [estimate.dof for estimate in stored.history(config, tmp_path)]
    assert (len(dofs), dofs[10], dofs[55], dofs[59]) == (60, 3, 0, 3)


def test_a_cut_network_loses_no_timed_reading(tmp_path, broker):
    with Relay(broker.port) as relay, Watcher(broker) as watcher:
        config = quick_plant(broker=relay.address, keepalive_seconds=2, **LIVE)
        with Running([config], tmp_path) as node:
            watcher.wait_for_step(0)
            relay.is_cut = True
            data = rows(30, start=watcher.out["estimate"][0]["t"], step=0.125)
            watcher.send(*(("readings", row) for row in data), ("reading/ts", 11))
            watcher.wait_until("offline")
            wait_for(lambda: node.metric("mqtt_connected") == 0)
            relay.is_cut = False
            watcher.wait_for_step(time.time() + 1)
            watcher.send(("reading/q_co2", 900))
            wait_for(lambda: node.metric("channel_nis_dof_total", channel="q_co2"))
            assert node.metric("inputs_total", channel="ts", outcome="untimed") == 1
            assert node.metric("inputs_total", channel="ph") == 30
    last = data[-1]["t"] // 1 + 1
    assert offline(config, data, last=int(last)).items() <= watcher.out.last_revisions().items()


def test_a_worker_that_is_killed_or_frozen_is_replaced(tmp_path, broker, monkeypatch):
    config, data = quick_plant(broker=broker.address), rows(6)
    with Watcher(broker) as watcher, Running([config], tmp_path) as node:
        watcher.wait_until("online")
        watcher.send(*ticked(data[:2]))
        watcher.wait_for_step(data[1]["t"])
        monkeypatch.setattr(stepping, "DEADLINE_SECONDS", 2)
        for how, part in ((signal.SIGKILL, data[2:4]), (signal.SIGSTOP, data[4:])):
            (pid,) = node.node.pool.pids
            os.kill(pid, how)
            watcher.send(*ticked(part))
            watcher.wait_for_step(part[-1]["t"])
            assert not psutil.pid_exists(pid)
        watcher.wait_until_identical(offline(config, data))
        assert node.metric("faults_total", kind="worker_restart") >= 2


def test_shuffled_input_and_a_lab_result_a_week_late_then_corrected(tmp_path, broker):
    config, data = quick_plant(broker=broker.address, coalesce_seconds=0.1), rows(7 * 24 + 5)
    lab = {"id": "S1", "t": START + 4 * HOUR, "values": {"fos": 2500}}
    corrected = lab | {"values": {"fos": 2100}, "rev": 1}
    with Watcher(broker) as watcher, Running([config], tmp_path) as node:
        watcher.wait_until("online")
        for first in range(0, len(data), 24):
            day = ticked(data[first : first + 24]) * 2
            random.Random(first).shuffle(day)
            watcher.send(*day)
        watcher.wait_for_step(data[-1]["t"])
        watcher.send(("lab", lab))
        wait_for(lambda: node.metric("channel_nis_dof_total", channel="fos"))
        watcher.send(("lab", corrected))
        watcher.wait_until_identical(offline(config, [*data, corrected]))
        assert node.metric("channel_nis_dof_total") == 3 * len(data) + 1


def test_a_clock_moved_by_a_day_pauses_steps_and_loses_no_reading(tmp_path, broker, monkeypatch):
    config, shift_ms, real_now_ms = quick_plant(broker=broker.address, **LIVE), 0, clock.now_ms
    monkeypatch.setattr(clock, "now_ms", lambda: real_now_ms() + shift_ms)
    monkeypatch.setattr(clock, "is_synchronised", lambda: False)
    with Watcher(broker) as watcher, Running([config], tmp_path) as node:
        watcher.wait_for_step(0)
        for count, days in enumerate((1, -1), start=1):
            shift_ms = days * 86_400_000
            watcher.wait_until("clock_fault")
            watcher.send(("reading/ph", {"t": time.time(), "value": 7.4}))
            wait_for(lambda: peek(tmp_path, lambda store: store.one("SELECT seq FROM held")))
            shift_ms = 0
            watcher.wait_until("online")
            wait_for(lambda: node.metric("channel_nis_dof_total") == count)  # noqa: B023
        watcher.send(*(("reading/ph", {"t": t, "value": 7.4}) for t in (0, 4_070_908_800)))
        wait_for(lambda: node.metric("inputs_total", outcome="future"))
        assert node.metric("inputs_total", outcome="too_late") == 1
    times = sorted(watcher.out.last_revisions())
    assert {b - a for a, b in itertools.pairwise(times)} == {1}
    assert times[-1] < time.time()
    assert "predicted" in watcher.out["estimate"][0]["flags"]


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_full_disk_acknowledges_nothing_until_there_is_room(tmp_path, broker):
    config, data = quick_plant(), rows(30)
    flags = ("node", "--config", plant_file(tmp_path, broker=broker.address), "--store", tmp_path)

    def limit_files(node, size):
        resource.prlimit(node.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    with Watcher(broker) as watcher:
        with Process(tmp_path, *flags) as node:
            watcher.wait_until("online")
            limit_files(node, 0)
            watcher.send(*ticked(data[:10]))
            watcher.wait_until("storage_fault")
            assert node.metric("inputs_total") == 0
            limit_files(node, resource.RLIM_INFINITY)
            watcher.wait_until_identical(offline(config, data[:10]))
            watcher.wait_until("online")

            limit_files(node, 0)
            watcher.send(*ticked(data[10:]))
            watcher.wait_until("storage_fault")
            node.stop(signal.SIGKILL)
        with Process(tmp_path, *flags):
            watcher.wait_until_identical(offline(config, data))


def test_a_store_that_is_truncated_under_the_node_gives_a_new_run(tmp_path, broker):
    config, data = quick_plant(broker=broker.address), rows(40)
    with Watcher(broker) as watcher, Running([config], tmp_path) as node:
        watcher.wait_until("online")
        watcher.send(*ticked(data[:30]))
        watcher.wait_for_step(data[29]["t"])
        wait_for(lambda: node.metric("outbox_messages") == 0)
        with contextlib.closing(sqlite3.connect(tmp_path / "benchmark.sqlite")) as db:
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        os.truncate(tmp_path / "benchmark.sqlite", 8192)
        watcher.send(*ticked(data[30:]))
        watcher.wait_for_step(data[-1]["t"])
        assert node.metric("faults_total", kind="corrupt") == 1
    assert len({message["run"] for message in watcher.out["estimate"]}) == 2
    assert list(tmp_path.glob("benchmark.sqlite.damaged-*"))
    assert numbers(stored.history(config, tmp_path)) == offline(config, data[30:])


def test_a_thousand_bad_messages_are_counted_and_add_no_series(tmp_path):
    with Mosquitto(tmp_path, max_inflight_messages=1) as broker:
        config, data = quick_plant(broker=broker.address), rows(2)
        bad = [("readings", b"{%d" % n) for n in range(400)]
        bad += [("readings", b"[" * 20_000)] * 90 + [("readings", b" " * 300_000)] * 10
        bad += [(f"reading/made_up_{n}", {"t": START, "value": n}) for n in range(400)]
        bad += [(f"topic_{n}", n) for n in range(100)]
        with Watcher(broker) as watcher, Running([config], tmp_path) as node:
            watcher.wait_until("online")
            watcher.send(*ticked(data[:1]))
            watcher.wait_for_step(START)
            series = node.series()
            watcher.send(*bad, *ticked(data[1:]))
            watcher.wait_until_identical(offline(config, data))
            counts = {"malformed": 490, "oversize": 10, "unmapped": 500}
            assert {r: node.metric("messages_rejected_total", reason=r) for r in counts} == counts
            assert node.series() == series


def test_a_broker_window_of_one_does_not_stall_the_wall_clock(tmp_path):
    with Mosquitto(tmp_path, max_inflight_messages=1) as broker, Watcher(broker) as watcher:
        config = quick_plant(broker=broker.address, protocol="3.1.1", **LIVE)
        with Running([config], tmp_path) as node:
            watcher.wait_for_step(0)
            watcher.send(*(("readings", row) for row in rows(100, time.time(), step=0.002)))
            wait_for(lambda: node.metric("inputs_total", channel="ph") == 100)
            watcher.wait_for_step(time.time())
