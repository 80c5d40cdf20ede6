"""The servers of the compose stack, with their deployed settings, as processes on loopback."""

import json
import subprocess
import urllib.parse
import urllib.request
from pathlib import Path

import yaml

from digesta.bridge.alerts import TABLE_STEP_MS
from digesta.bridge.alerts_prometheus import rule_file
from tests.mosquitto import Mosquitto, free_port, wait_for
from tests.programs import require

DEPLOY = Path(__file__).parents[2] / "deploy"


def run(program, *arguments, **options):
    result = subprocess.run(
        [require(program), *arguments], capture_output=True, text=True, check=False, **options
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr


def deployed_broker(folder):
    """Mosquitto with the deployed limits and ACL, and new passwords in `folder`/secrets."""
    run("sh", DEPLOY / "make-passwords.sh", folder / "secrets")
    require("mosquitto_passwd")
    run("sh", DEPLOY / "mosquitto/hash-passwords.sh", folder / "secrets", folder / "passwords")
    lines = (DEPLOY / "mosquitto/digesta.conf").read_text().splitlines()
    settings = dict(line.split(" ", 1) for line in lines if line and not line.startswith("#"))
    acl = folder / "acl"
    acl.write_text((DEPLOY / "mosquitto/digesta.acl").read_text())
    return Mosquitto(folder, **settings, password_file=folder / "passwords", acl_file=acl)


def login(folder, user):
    """The environment in which a digesta command is this user of the deployed broker."""
    password = folder / "secrets" / f"mqtt-{user}"
    return {"DIGESTA_MQTT_USERNAME": user, "DIGESTA_MQTT_PASSWORD_FILE": str(password)}


class Server:
    """A process that answers HTTP on a free loopback port, which `{address}` stands for."""

    def __init__(self, log, command, ready="/-/ready", env=None):
        self.address = f"127.0.0.1:{free_port()}"
        self.command = [str(part).replace("{address}", self.address) for part in command]
        self.log, self.ready, self.env = log, ready, env

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, env=self.env)
        return self

    def wait(self):
        wait_for(self._answers, seconds=240)

    def _answers(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            return self.get(self.ready) is not None
        except OSError:
            return False

    def get(self, path, **parameters):
        url = f"http://{self.address}{path}?{urllib.parse.urlencode(parameters)}"
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(url, timeout=30) as response:
            return response.read().decode()

    def stop(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()


class Alertmanager(Server):
    def __init__(self, folder):
        command = [
            require("prometheus-alertmanager"),
            f"--config.file={DEPLOY / 'alertmanager/alertmanager.yml'}",
            f"--storage.path={folder / 'alertmanager'}",
            "--web.listen-address={address}",
            "--cluster.listen-address=",
        ]
        super().__init__(folder / "alertmanager.log", command)

    def alerts(self):
        return json.loads(self.get("/api/v2/alerts"))


class Prometheus(Server):
    """Scrapes each job's server, with rules whose windows are `speed` times shorter."""

    def __init__(self, folder, jobs, alertmanager, speed):
        settings = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())
        settings["global"] = {"scrape_interval": "500ms", "evaluation_interval": "500ms"}
        settings["alerting"]["alertmanagers"] = [
            {"static_configs": [{"targets": [alertmanager.address]}]}
        ]
        settings["scrape_configs"] = [
            {"job_name": job, "static_configs": [{"targets": [server.address]}]}
            for job, server in jobs.items()
        ]
        (folder / "prometheus.yml").write_text(yaml.safe_dump(settings))
        (folder / "rules.yml").write_text(rule_file([TABLE_STEP_MS], speed))
        command = [
            require("prometheus"),
            f"--config.file={folder / 'prometheus.yml'}",
            f"--storage.tsdb.path={folder / 'prometheus'}",
            "--web.listen-address={address}",
            "--rules.alert.resend-delay=1s",
        ]
        super().__init__(folder / "prometheus.log", command)

    def api(self, path, **parameters):
        return json.loads(self.get(f"/api/v1/{path}", **parameters))["data"]

    def query(self, expr):
        return self.api("query", query=expr)["result"]
