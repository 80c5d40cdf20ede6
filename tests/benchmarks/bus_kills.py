"""Kill a node under load again and again, and compare its outputs with an offline run."""

import argparse
import random
import signal
import tempfile
import time
from pathlib import Path

import psutil

from digesta.bridge import offline as stored
from tests.bridge.live import Process, Watcher, is_gone, peek
from tests.bridge.plants import numbers, offline, plant_file, quick_plant, rows, ticked
from tests.mosquitto import Mosquitto, wait_for

STEPS_PER_LIFE = 60


def load(data, life, rng):
    """One life's messages, with repeats, late readings and a lab result that forces a rewind."""
    part = data[life * STEPS_PER_LIFE : (life + 1) * STEPS_PER_LIFE]
    messages = ticked(part)
    for place in rng.sample(range(len(messages)), 6):
        messages.insert(place + rng.randrange(20), messages.pop(place))
        messages.insert(place + rng.randrange(20), messages[place])
    lab = {"id": life, "t": part[0]["t"] - (life > 0) * 55 * 3600, "values": {"fos": 2500 + life}}
    return messages, lab


def campaign(folder, kills):
    rng, data, labs = random.Random(0), rows(kills * STEPS_PER_LIFE), []
    figures = {"kills": kills, "mid_rewind": 0, "slowest_worker_exit_s": 0.0}
    with Mosquitto(folder) as broker, Watcher(broker) as watcher:
        path = plant_file(folder, broker=broker.address)
        flags = ("node", "--config", path, "--store", folder, "--metrics", "127.0.0.1:0")
        for life in range(kills):
            with Process(folder, *flags) as node:
                wait_for(lambda: watcher.state in ("online", "catching_up"))
                children = psutil.Process(node.process.pid).children()
                messages, lab = load(data, life, rng)
                labs.append(lab)
                watcher.send(*messages[:80])
                if life % 2:
                    watcher.wait_for_step(data[life * STEPS_PER_LIFE + 20]["t"])
                    watcher.send(("lab", lab), *messages[80:])
                    wait_for(lambda: lab["t"] in (m["t"] for m in watcher.out["revision"]))  # noqa: B023
                else:
                    watcher.send(("lab", lab), *messages[80:])
                    time.sleep(rng.uniform(0, 0.3))
                node.stop(signal.SIGKILL)
            killed = time.monotonic()
            wait_for(lambda: all(map(is_gone, children)))  # noqa: B023
            seconds = round(time.monotonic() - killed, 2)
            figures["slowest_worker_exit_s"] = max(figures["slowest_worker_exit_s"], seconds)
            figures["mid_rewind"] += peek(
                folder, lambda s: s.progress.cursor_ms < s.progress.head_ms
            )
            watcher.wait_until("offline")
        expected = offline(quick_plant(), data + labs)
        with Process(folder, *flags) as node:
            watcher.wait_until_identical(expected)
            assert node.metric("channel_nis_dof_total") == 3 * len(data) + kills
            asked = time.monotonic()
            assert node.stop() == 0
            figures["sigterm_exit_s"] = round(time.monotonic() - asked, 2)
    # The store reaches back 14 days at least.
    again = numbers(stored.rerun(quick_plant(), folder))
    assert again == dict(list(expected.items())[-max(len(again), 14 * 24) :])
    return figures | {"identical_steps": len(expected), "revisions": len(watcher.out["revision"])}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    with tempfile.TemporaryDirectory() as scratch:
        print(campaign(Path(scratch), parser.parse_args().kills))
