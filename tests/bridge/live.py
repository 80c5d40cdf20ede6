"""Real nodes, and a client that feeds and watches them through a real broker."""

import asyncio
import contextlib
import json
import os
import signal
import subprocess
import threading
import urllib.request

import psutil
from paho.mqtt import client as mqtt
from prometheus_client.parser import text_string_to_metric_families

from digesta.bridge.messages import decode
from digesta.bridge.node import Node
from digesta.bridge.store import Store
from tests.bridge.desk import total
from tests.bridge.plants import Outputs, as_bytes
from tests.mosquitto import wait_for
from tests.programs import DIGESTA


class Watcher:
    """Plain paho with a lasting session, so that it shares no code with the node's client."""

    def __init__(self, broker, plant="benchmark", prepare=lambda client: None):
        self.plant, self.out = plant, Outputs()
        self.client = mqtt.Client(
            mqtt.CallbackAPIVersion.VERSION2, f"watcher-{plant}", clean_session=False
        )
        self._subscribed = threading.Event()
        self.client.on_connect = lambda *_: self.client.subscribe(f"digesta/{plant}/out/#", 1)
        self.client.on_subscribe = lambda *_: self._subscribed.set()
        self.client.on_disconnect = lambda *_: self._subscribed.clear()
        self.client.on_message = self._on_message
        self.client.reconnect_delay_set(0.05, 0.1)
        prepare(self.client)
        self.client.connect("127.0.0.1", broker.port)

    def _on_message(self, _, __, message):
        self.out.add(message.topic.rsplit("/")[-1], decode(message.payload))

    def send(self, *messages, retain=False):
        """Pairs of a topic and a payload. Returns once the broker has them all."""
        wait_for(self._subscribed.is_set)
        for name, payload in messages:
            topic = name[1:] if name[0] == "/" else f"digesta/{self.plant}/in/{name}"
            sent = self.client.publish(topic, as_bytes(payload), qos=1, retain=retain)
        sent.wait_for_publish(120)

    @property
    def state(self):
        return self.out["status"][-1]["state"] if self.out["status"] else None

    def wait_until(self, state):
        wait_for(lambda: self.state == state)

    def wait_for_step(self, t):
        wait_for(lambda: any(message["t"] >= t for message in self.out["diagnostics"]))

    def wait_until_identical(self, expected):
        wait_for(lambda: self.out.last_revisions() == expected)
        self.out.assert_monotonic()

    def __enter__(self):
        self.client.loop_start()
        wait_for(self._subscribed.is_set)
        return self

    def __exit__(self, *_):
        self.client.disconnect()
        self.client.loop_stop()


class Scraped:
    def scrape(self):
        with urllib.request.urlopen(self.url, timeout=60) as response:
            return response.read().decode()

    def metric(self, name, **labels):
        return total(text_string_to_metric_families(self.scrape()), name, **labels)

    def series(self):
        return {line.rsplit(" ", 1)[0] for line in self.scrape().splitlines()}


class Process(Scraped):
    """`digesta node` or `digesta exporter`, with its home and its log in a folder."""

    def __init__(self, folder, *arguments, **environment):
        self._log_path = folder / f"{arguments[0]}-{len(list(folder.glob('*.log')))}.log"
        environment = (
            os.environ | {"XDG_STATE_HOME": str(folder), "STATE_DIRECTORY": ""} | environment
        )
        with self._log_path.open("w") as log:
            command = [*DIGESTA, *map(str, arguments)]
            self.process = subprocess.Popen(command, stderr=log, env=environment)

    @property
    def log(self):
        return self._log_path.read_text()

    @property
    def url(self):
        def announced():
            assert self.process.poll() is None, self.log
            return [line for line in self.log.split("\n")[:-1] if "serving metrics" in line]

        return json.loads(wait_for(announced)[0])["url"]

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()


class Running(Scraped):
    """A node on a thread of this process, where its timers and its clock can be changed."""

    def __init__(self, configs, store, **options):
        self.node = Node(configs, store, "127.0.0.1:0", 1, **options)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def _run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    def __enter__(self):
        self._thread.start()
        self.url = self._run(self.node.__aenter__()).metrics_url
        return self

    def __exit__(self, *_):
        self._run(self.node.__aexit__())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()


def is_gone(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def peek(folder, read):
    with contextlib.closing(Store(folder / "benchmark.sqlite", None, read_only=True)) as store:
        return read(store)
