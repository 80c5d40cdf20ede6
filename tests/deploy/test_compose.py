"""The compose stack and its image, as far as they can be checked without running containers."""

import os
import re
import shlex
import shutil
import sysconfig
import tomllib

import typer.main
import yaml

from digesta.cli.main import app
from tests.deploy.stack import DEPLOY, Server, deployed_broker, login, run
from tests.programs import DIGESTA, digesta

SERVICES = yaml.safe_load((DEPLOY / "docker-compose.yml").read_text())["services"]


def test_compose_accepts_the_file_with_every_profile(tmp_path):
    copy = shutil.copytree(DEPLOY, tmp_path / "deploy")
    run("sh", copy / "make-passwords.sh")
    profiles = ["--profile", "simulator", "--profile", "exporter"]
    assert run("docker-compose", *profiles, "config", "-q", cwd=copy) == ""


def test_services_are_pinned_private_and_mount_files_that_exist():
    for name, service in SERVICES.items():
        assert "build" in service or re.search(r":v?\d+\.\d+\.\d+$", service["image"]), name
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", ())), name
        assert service["logging"]["options"]["max-size"], name
        for volume in service.get("volumes", ()):
            assert not volume.startswith(".") or (DEPLOY / volume.split(":")[0]).exists(), volume


def test_the_command_line_takes_each_service_s_arguments():
    commands = typer.main.get_command(app).commands
    ours = [shlex.split(service["command"]) for service in SERVICES.values() if "build" in service]
    assert {name for name, *_ in ours} == {"node", "exporter", "simulate"}
    for name, *arguments in ours:
        commands[name].make_context(name, arguments)


def test_the_simulator_profile_s_commands_work_with_their_logins(tmp_path):
    def on_loopback(name):
        service = SERVICES[name]
        command = service["command"].replace("mosquitto:1883", broker.address)
        user = login(tmp_path, service["environment"]["DIGESTA_MQTT_USERNAME"])
        environment = os.environ | user | {"STATE_DIRECTORY": str(tmp_path)}
        return command.replace("0.0.0.0:9480", "{address}").split(), environment

    with deployed_broker(tmp_path) as broker:
        arguments, environment = on_loopback("simulator-node")
        with Server(tmp_path / "log", [*DIGESTA, *arguments], "/metrics", environment) as node:
            node.wait()
            arguments, environment = on_loopback("simulator")
            one_day = ["--speed-up", "inf", "--duration-days", 1]
            result = digesta(*arguments, *one_day, env=environment, timeout=200)
            assert result.returncode == 0, result.stderr
            # Three sensors, at the start and after each of 24 hours.
            assert 'digesta_nis_dof_total{plant="simple"} 75.0' in node.get("/metrics")


def test_prometheus_and_grafana_name_services_of_the_stack():
    settings = [DEPLOY / "prometheus/prometheus.yml", *DEPLOY.glob("grafana/*/datasources/*")]
    text = "".join(path.read_text() for path in settings)
    addresses = re.findall(r"([a-z-]+)(?::|\], type: A, port: )(\d{4})", text)
    assert len(addresses) == 6
    for host, port in addresses:
        assert f":{port}" in str([SERVICES[host].get(key) for key in ("command", "ports")])


def test_the_image_is_given_all_that_the_wheel_is_built_from():
    project = tomllib.loads((DEPLOY.parent / "pyproject.toml").read_text())
    packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    needed = {"pyproject.toml", project["project"]["readme"], *(p.split("/")[0] for p in packages)}
    copies = re.findall(r"^COPY (.+) \S+$", (DEPLOY / "Dockerfile").read_text(), re.MULTILINE)
    kept = re.findall(r"^!(.+)$", (DEPLOY / "Dockerfile.dockerignore").read_text(), re.MULTILINE)
    assert needed <= set(" ".join(copies).split()) <= set(kept)


def test_the_image_s_compiling_step_runs_the_filter(tmp_path):
    step = re.search(r"^RUN (printf .*\n.*)", (DEPLOY / "Dockerfile").read_text(), re.MULTILINE)[1]
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.defpath])
    run("sh", "-c", step, cwd=tmp_path, env=os.environ | {"PATH": path})
    assert len((tmp_path / "estimates.csv").read_text().splitlines()) == 3
