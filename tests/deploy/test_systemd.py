"""The unit: what systemd's own checks say, and its command run as the unit would run it."""

import os
import re
import shlex
import socket
import subprocess
import tempfile

from digesta.base.compiling import cache_folder
from digesta.formats.plant_file import example_text
from tests.deploy.stack import DEPLOY, deployed_broker, run
from tests.programs import DIGESTA

UNIT = (DEPLOY / "systemd/digesta@.service").read_text()
PROGRAM = "/opt/digesta/bin/digesta"


def test_systemd_accepts_the_unit_and_finds_it_confined(tmp_path):
    unit = tmp_path / "digesta@.service"
    unit.write_text(UNIT.replace(PROGRAM, DIGESTA[0]))
    assert "digesta@" not in run("systemd-analyze", "verify", unit)
    run("systemd-analyze", "security", "--offline=true", "--threshold=25", unit)


def test_the_unit_s_command_gets_ready_feeds_the_watchdog_and_needs_no_home(tmp_path):
    (tmp_path / "farm.toml").write_text(example_text("simple"), encoding="utf-8")
    (tmp_path / "home").touch()  # Nothing can be written below a file, not even by root.
    with (
        deployed_broker(tmp_path) as broker,
        tempfile.TemporaryDirectory() as short,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd,
    ):
        unit = UNIT
        for placeholder, value in {
            PROGRAM: shlex.join(DIGESTA),
            "/etc/digesta/%i": f"{tmp_path}/farm",
            "%d/mqtt-password": f"{tmp_path}/secrets/mqtt-node",
            "%C/digesta": str(cache_folder()),
            "$DIGESTA_OPTIONS": f"--broker {broker.address} --metrics 127.0.0.1:0",
        }.items():
            unit = unit.replace(placeholder, value)
        systemd.bind(f"{short}/notify")
        systemd.settimeout(240)
        environment = dict(re.findall(r"^Environment=(\w+)=(.*)$", unit, re.MULTILINE)) | {
            "PATH": os.defpath,
            "HOME": str(tmp_path / "home"),
            "STATE_DIRECTORY": str(tmp_path / "state"),
            "NOTIFY_SOCKET": f"{short}/notify",
            "WATCHDOG_USEC": "120000000",
        }
        command = shlex.split(re.search(r"^ExecStart=(.*)$", unit, re.MULTILINE)[1])
        with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as node:
            try:
                heard = set()
                while not heard >= {"READY=1", "WATCHDOG=1"}:
                    heard |= set(systemd.recv(1024).decode().split())
            finally:
                node.terminate()
            log = node.communicate()[1]
    assert node.returncode == 0, log
    assert "cannot be written" not in log
    assert (tmp_path / "state/simple.sqlite").exists()
