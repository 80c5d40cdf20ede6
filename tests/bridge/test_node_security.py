"""Passwords, TLS and access lists, against Mosquitto."""

import asyncio
import signal
import subprocess

import pytest
from structlog.testing import capture_logs

from digesta.base.errors import InputError
from digesta.bridge import client, inflow, service
from digesta.bridge.client import connect
from digesta.bridge.connection import Session
from digesta.bridge.endpoint import Endpoint
from digesta.cli.bus_options import with_options
from digesta.formats.bus_settings import Bus
from tests.bridge.live import Process, Running, Watcher
from tests.bridge.plants import offline, plant_file, quick_plant, rows, ticked
from tests.mosquitto import Mosquitto, wait_for
from tests.programs import require

SECRET = "correct-horse-battery"


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    """Three self-signed certificates, each its own authority, and a password file."""
    folder = tmp_path_factory.mktemp("keys")
    for name in ("broker", "node", "stranger"):
        command = (
            f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 "
            f"-subj /CN={name} -addext subjectAltName=IP:127.0.0.1 "
            f"-keyout {name}.key -out {name}.pem"
        )
        subprocess.run([require("openssl"), *command.split()], cwd=folder, check=True)
    users = [require("mosquitto_passwd"), "-b", "-c", folder / "users", "node", SECRET]
    subprocess.run(users, check=True)
    (folder / "password").write_text(f"{SECRET}\r\n")
    (folder / "wrong").write_text(f"{SECRET}-staple")
    return folder


@pytest.fixture(scope="module")
def secure_broker(keys):
    files = {"cafile": "node.pem", "certfile": "broker.pem", "keyfile": "broker.key"}
    settings = {key: keys / name for key, name in (files | {"password_file": "users"}).items()}
    with Mosquitto(keys, allow_anonymous="false", require_certificate="true", **settings) as broker:
        yield broker


def secure_bus(keys, broker, **changes):
    files = {"ca_file": "broker.pem", "certificate_file": "node.pem", "key_file": "node.key"}
    files |= {"password_file": "password", **changes}
    paths = {key: str(keys / name) for key, name in files.items() if name}
    return {"broker": broker.address, "tls": True, "username": "node", **paths}


def test_the_node_works_over_tls_with_a_certificate_and_tells_nobody_its_password(
    tmp_path, keys, secure_broker
):
    def log_in(paho):
        paho.tls_set(*(str(keys / name) for name in ("broker.pem", "node.pem", "node.key")))
        paho.username_pw_set("node", SECRET)

    path, data = plant_file(tmp_path, **secure_bus(keys, secure_broker)), rows(40)
    with (
        Watcher(secure_broker, prepare=log_in) as watcher,
        Process(tmp_path, "node", "--config", path, "--metrics", "127.0.0.1:0") as node,
    ):
        watcher.wait_until("online")
        watcher.send(*ticked(data))
        watcher.wait_until_identical(offline(quick_plant(), data))
        assert SECRET not in node.log + node.scrape() + repr(watcher.out.by_topic)


@pytest.mark.parametrize(
    ("changes", "host", "cause"),
    [
        ({"password_file": "wrong"}, "127.0.0.1", "Not authorized"),
        ({"ca_file": "stranger.pem"}, "127.0.0.1", "certificate verify failed"),
        ({}, "localhost", "mismatch"),
        ({"certificate_file": None, "key_file": None}, "127.0.0.1", "client certificate"),
    ],
)
def test_a_refused_connection_names_its_cause(keys, secure_broker, changes, host, cause):
    settings = secure_bus(keys, secure_broker, **changes)
    bus = Bus(**settings | {"broker": f"{host}:{secure_broker.port}"})

    async def attempt(logs):
        dialling = asyncio.ensure_future(connect(bus, Session()).__aenter__())
        while not logs:
            assert not dialling.done()
            await asyncio.sleep(0.01)

    with capture_logs() as logs:
        asyncio.run(attempt(logs))
    assert cause in logs[0]["cause"]
    assert SECRET not in repr(logs)


def test_plain_text_to_another_machine_must_be_asked_for():
    remote = Bus(broker="broker.invalid")
    with pytest.raises(InputError, match="--allow-plaintext"):
        Endpoint.of(remote)
    assert Endpoint.of(with_options(remote, allow_plaintext=True)).port == 1883


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: with_options(Bus(), broker=f"mqtt://node:{SECRET}@127.0.0.1"),
        lambda: quick_plant(broker=f"node:{SECRET}@127.0.0.1"),
        lambda: quick_plant(password=SECRET),
    ],
)
def test_a_password_in_the_wrong_place_is_refused_and_not_repeated(mistake):
    with pytest.raises(InputError) as caught:
        mistake()
    assert SECRET not in str(caught.value)


def test_a_denied_topic_keeps_its_outbox_and_holds_up_no_other(tmp_path, monkeypatch):
    monkeypatch.setattr(service, "REFUSED_SECONDS", 0.2)
    acl, data = tmp_path / "acl", rows(30)
    acl.write_text("topic deny digesta/benchmark/out/covariance\ntopic readwrite #\n")
    with Mosquitto(tmp_path, acl_file=acl) as broker, Watcher(broker) as watcher:
        config = quick_plant(broker=broker.address)
        with Running([config], tmp_path) as node:
            watcher.wait_until("online")
            watcher.send(*ticked(data))
            watcher.wait_until_identical(offline(config, data))
            wait_for(lambda: node.metric("outbox_messages") == 30)
            assert node.metric("faults_total", kind="publish_refused") > 0
            acl.write_text("topic readwrite #\n")
            broker.process.send_signal(signal.SIGHUP)
            wait_for(lambda: len(watcher.out["covariance"]) == 30)


def test_a_node_whose_ticks_never_return_says_so_and_reconnects(tmp_path, monkeypatch):
    monkeypatch.setattr(inflow, "DEAF_SECONDS", 0.3)
    (acl := tmp_path / "acl").write_text("topic write #\n")
    with Mosquitto(tmp_path, acl_file=acl) as broker, capture_logs() as logs:
        config = quick_plant(broker=broker.address, clock="wall", tick_seconds=0.1)
        with Running([config], tmp_path):
            wait_for(lambda: any("ticks do not come back" in str(line) for line in logs))


def test_two_clients_with_one_id_back_off(tmp_path, monkeypatch):
    monkeypatch.setattr(client, "FIRST_PAUSE_SECONDS", 0.02)
    pauses, sleep = [], asyncio.sleep

    async def noted_sleep(seconds):
        pauses.append(seconds)
        await sleep(0)

    async def clash(bus):
        session = Session(client_id="twice", durable=True)
        rivals = [client.keep_connected(bus, session, lambda link: link.receive()) for _ in "ab"]
        await client.until_first(*rivals, enough())

    async def enough():
        while len(pauses) < 20:
            await sleep(0.01)

    monkeypatch.setattr(asyncio, "sleep", noted_sleep)
    with Mosquitto(tmp_path) as broker, capture_logs() as logs:
        asyncio.run(clash(Bus(broker=broker.address)))
    assert max(pauses) > 10 * pauses[0]
    assert "another client" in repr(logs)
