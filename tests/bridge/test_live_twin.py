"""The simulator's end of the bus, against real Mosquitto and a real node."""

import asyncio
import json
import threading
import time
from itertools import islice

import numpy as np
import pytest

from digesta.base.errors import InputError
from digesta.bridge import publisher
from digesta.bridge.live_twin import LiveTwin
from digesta.bridge.messages import decode
from digesta.estimator import Estimator
from digesta.formats.plant_file import parse_plant
from digesta.simulator.scenario import Scenario
from digesta.simulator.truth import simulate
from digesta.twin.track import track_of
from tests.bridge.live import Running, Watcher
from tests.bridge.plants import plant_file, quick_plant, tables
from tests.mosquitto import Mosquitto, wait_for
from tests.programs import digesta


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with Mosquitto(tmp_path_factory.mktemp("broker")) as running:
        yield running


@pytest.fixture(scope="module")
def config(broker, tmp_path_factory):
    """Of a plant whose node is running. One of its feeds is reported in doses."""
    plant = tables(broker=broker.address)
    plant["feeds"][0]["reports"] = "doses"
    with Running([parse_plant(plant)], tmp_path_factory.mktemp("store")):
        yield parse_plant(plant)


def moments_of(config, count):
    return list(islice(simulate(config, Scenario()), count))


def test_what_comes_back_is_the_offline_run_and_the_plant_waits_for_the_node(config, monkeypatch):
    monkeypatch.setattr(publisher, "MOST_STEPS_AHEAD", 5)
    moments, ahead, estimator = moments_of(config, 30), [], Estimator(config)

    def counted():
        for sent, moment in enumerate(moments):
            ahead.append(sent - len(live.answered))
            yield moment

    live = LiveTwin(config, counted())
    asyncio.run(live.drive())
    (track,) = live.result().tracks
    offline = track_of(estimator.layout, (e for _, e in estimator.run(m.batch for m in moments)))
    assert max(ahead) < 5
    # A dose crosses the bus in kg, which can change its last bit.
    for name, values in offline.mean.items():
        assert track.mean[name] == pytest.approx(values, rel=1e-6)
    assert np.array(track.channels["ph"]) == pytest.approx(np.array(offline.channels["ph"]))


def test_the_twin_outlives_a_restart_of_the_broker(broker, config):
    def restart(*_):
        if len(live.answered) == 5:
            broker.stop()
            broker.start()

    moments = moments_of(config, 100)
    live = LiveTwin(config, moments, restart)
    asyncio.run(live.drive(speed_up=100 * 3600))
    assert live.answered[-1] is moments[-1]


@pytest.mark.parametrize(
    ("change", "cause"), [({"step_minutes": 30}, "steps of 60 min"), ({"sensors": ()}, None)]
)
def test_a_node_of_another_plant_is_refused(config, change, cause):
    other = config.model_copy(update=change | {"feeds": config.feeds[:2]})
    with pytest.raises(InputError, match=cause or "other states"):
        asyncio.run(LiveTwin(other, moments_of(other, 2)).drive())


@pytest.mark.usefixtures("config")
def test_the_commands_drive_a_node_one_after_the_other(broker, tmp_path):
    flags = ["--config", plant_file(tmp_path), "--broker", broker.address, "--duration-days", 1]
    with Watcher(broker) as watcher:
        done = digesta("simulate", *flags, "--speed-up", "inf", "--fault", "silent:ph@0.5")
        assert done.returncode == 0, done.stderr
        run = watcher.out["estimate"][-1]["run"]
        watcher.wait_for_step(1_767_225_600 + 86_400)
        dofs = [message["dof"] for message in watcher.out["estimate"] if message["run"] == run]
    assert dofs == [7] + [5] * 11 + [4] * 13

    done = digesta("twin", *flags, "--out", tmp_path / "out")
    summary = json.loads((tmp_path / "out" / "summary.json").read_text())
    assert (summary["steps"], done.returncode) == (25, 0 if summary["accepted"] else 1)


def test_no_simulated_reading_reaches_a_node_on_the_wall_clock(broker, tmp_path):
    real = quick_plant("real", broker=broker.address, clock="wall")
    flags = ["--config", plant_file(tmp_path, "real"), "--broker", broker.address]
    with Running([real], tmp_path) as node:
        done = digesta("simulate", *flags)
        assert (done.returncode, node.metric("inputs_total")) == (2, 0)
    assert "--clock stream" in done.stderr


@pytest.mark.parametrize(
    ("clock", "tails"), [("stream", "tick readings tick"), ("wall", "readings")]
)
def test_with_no_node_readings_go_out_and_only_a_stream_has_ticks(broker, tmp_path, clock, tails):
    flags = ["--config", str(plant_file(tmp_path, "alone")), "--broker", broker.address]
    with Watcher(broker, "alone") as watcher:
        heard, subscribed = [], threading.Event()
        watcher.client.on_message = lambda _, __, message: heard.append(message)
        watcher.client.on_subscribe = lambda *_: subscribed.set()
        watcher.client.subscribe("digesta/alone/in/#", 1)
        wait_for(subscribed.is_set)
        began = time.time()
        done = digesta("simulate", *flags, "--no-wait", "--clock", clock, "--duration-days", 0.01)
        assert done.returncode == 0, done.stderr
        wait_for(lambda: len(heard) >= len(tails.split()))
    assert [message.topic.split("/")[-1] for message in heard] == tails.split()
    t = decode(heard[-1].payload)["t"]
    assert t == 1_767_225_600 if clock == "stream" else began - 3600 <= t <= time.time()
