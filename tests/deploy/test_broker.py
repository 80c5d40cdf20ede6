"""Mosquitto's deployed settings and scripts, on a real Mosquitto."""

import subprocess

import pytest

from tests.deploy.stack import DEPLOY, deployed_broker, run
from tests.mosquitto import Mosquitto
from tests.programs import require

READING, FEED, TICK = "digesta/farm/in/reading/ph", "digesta/farm/in/feed", "digesta/farm/in/tick"
ESTIMATE, SIMULATED_TICK = "digesta/farm/out/estimate", "digesta/simple/in/tick"
TOPICS = {READING, FEED, TICK, ESTIMATE, SIMULATED_TICK}


def client(program, broker, user, *arguments):
    command = [require(program), "-h", "127.0.0.1", "-p", str(broker.port), "-V", "5", *arguments]
    if user is not None:
        password = (broker.folder.parent / "secrets" / f"mqtt-{user}").read_text()
        command += ["-u", user, "-P", password]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    return result.stdout + result.stderr


def refusal(broker, user, topic):
    return client("mosquitto_pub", broker, user, "-q", "1", "-t", topic, "-m", "1")


@pytest.fixture
def broker(tmp_path):
    with deployed_broker(tmp_path) as broker:
        yield broker


def test_each_user_writes_only_its_own_topics(broker):
    allowed = {
        user: {topic for topic in TOPICS if not refusal(broker, user, topic)}
        for user in ("node", "gateway", "simulator", "viewer", None)
    }
    assert allowed == {
        "node": {TICK, SIMULATED_TICK, ESTIMATE},
        "gateway": {READING, FEED},
        "simulator": {SIMULATED_TICK},
        "viewer": set(),
        None: set(),
    }


def test_readings_at_qos_0_wait_for_an_absent_node_beyond_the_default_queue(broker):
    session = ["-c", "-x", "600", "-i", "node", "-q", "1", "-t", READING]
    client("mosquitto_sub", broker, "node", *session, "-E")
    client("mosquitto_pub", broker, "gateway", "-t", READING, "-m", "7", "--repeat", "1500")
    received = client("mosquitto_sub", broker, "node", *session, "-C", "1500", "-W", "60")
    assert received.split() == ["7"] * 1500


def test_passwords_are_private_distinct_and_kept(tmp_path):
    def make():
        run("sh", DEPLOY / "make-passwords.sh", tmp_path / "secrets")
        return {path.name: path.read_text() for path in (tmp_path / "secrets").iterdir()}

    first = make()
    assert make() == first
    assert len(set(first.values())) == 5
    assert min(map(len, first.values())) == 48
    assert (tmp_path / "secrets").stat().st_mode & 0o777 == 0o700


def test_only_a_damaged_database_is_moved_aside(tmp_path):
    broker = Mosquitto(tmp_path)
    database = broker.folder / "mosquitto.db"

    def recover():
        run("sh", DEPLOY / "mosquitto/recover.sh", database)
        return list(broker.folder.glob("mosquitto.db.damaged-*"))

    assert recover() == []
    with broker:
        broker.publish(ESTIMATE, "kept", "--retain")
    assert recover() == []
    zeros = bytes(database.stat().st_size)
    database.write_bytes(zeros)
    with pytest.raises(AssertionError, match="Unable to restore"):
        broker.start()
    assert [path.read_bytes() for path in recover()] == [zeros]
    with broker:
        broker.publish(ESTIMATE, "running again")
