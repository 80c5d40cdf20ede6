"""A real Mosquitto on loopback: `with Mosquitto(tmp_path) as broker: ... broker.address`."""

import getpass
import json
import signal
import socket
import subprocess
import time

from tests.programs import require


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, seconds=90):
    """The condition's first true value. The limit is generous: it only ends a test that hangs."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return value


class Mosquitto:
    """Keyword arguments are lines of mosquitto.conf."""

    def __init__(self, folder, **settings):
        self.folder = folder / "mosquitto"
        self.folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.process = None
        self.settings = {
            "listener": f"{self.port} 127.0.0.1",
            "user": getpass.getuser(),
            "allow_anonymous": "true",
            "persistence": "true",
            "persistence_location": f"{self.folder}/",
            "max_queued_messages": 400_000,
            "upgrade_outgoing_qos": "true",
            "set_tcp_nodelay": "true",
            **settings,
        }

    def start(self):
        config = self.folder / "mosquitto.conf"
        config.write_text("".join(f"{key} {value}\n" for key, value in self.settings.items()))
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen([require("mosquitto"), "-c", config], stderr=log)
        wait_for(self._listening)
        return self

    def _listening(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self, how=signal.SIGTERM):
        if self.process is not None:
            self.process.send_signal(how)
            self.process.wait()

    def publish(self, topic, payload, *options):
        """Send text, or a dict as JSON, with mosquitto_pub."""
        text = payload if isinstance(payload, str) else json.dumps(payload)
        command = [require("mosquitto_pub"), "-h", "127.0.0.1", "-p", str(self.port), "-q", "1"]
        subprocess.run([*command, "-t", topic, "-m", text, *options], check=True)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()
