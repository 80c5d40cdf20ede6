"""A reader's terminal, confined to one folder and to servers of its own on free loopback ports."""

import contextlib
import os
import re
import subprocess
import sys
from pathlib import Path

from digesta.base.compiling import CACHE_VARIABLE, cache_folder
from tests.manual.commands import NOT_RUN, ROOT, RUN
from tests.manual.files import USERS_FILES
from tests.mosquitto import Mosquitto, free_port, wait_for
from tests.programs import require

BROKER_PORT, METRICS_PORT, DASK_PORT = "1883", "9480", "8786"


def environment(home):
    return os.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": str(ROOT),
        CACHE_VARIABLE: str(cache_folder()),
        "HOME": str(home),
        "XDG_STATE_HOME": "",
        "STATE_DIRECTORY": "",
        "no_proxy": "127.0.0.1",
    }


def way_to_run(line):
    ways = [way for start, way in (NOT_RUN | RUN).items() if re.match(start, line)]
    assert ways, f"Say in tests/manual/commands.py how to run: {line}"
    return ways[0]


class Terminal(contextlib.ExitStack):
    """`folder` stands for the home, the working folder and the root. Servers stop at the end."""

    def __init__(self, folder):
        super().__init__()
        self._root = self._cwd = folder
        self._env, self._ports = environment(folder), {}

    def enter(self, line):
        self._supply_files(line)
        if line.startswith("cd "):
            self._cwd /= line.removeprefix("cd ")
        elif way := way_to_run(line):
            if not line.startswith(("digesta", "pip", "python")):
                require(line.split()[0])
            command = f"{line.replace(' /', f' {self._root}/')} {way.flags}"
            (self._serve if way.is_server else self._run)(command, re.compile(way.shows, re.DOTALL))

    def _supply_files(self, line):
        for name, make in USERS_FILES.items():
            path = self._root / name
            if re.search(rf"[ /]{re.escape(name)}(?![\w-])", line) and not path.exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                make(path)

    def _start(self, command, output):
        command = re.sub(r"(127\.0\.0\.1(?::| -p ))(\d+)", self._own_address, command)
        arguments = ["bash", "-eo", "pipefail", "-c", command]
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": subprocess.STDOUT}
        process = subprocess.Popen(arguments, cwd=self._cwd, env=self._env, text=True, **streams)
        self.enter_context(process)
        self.callback(process.kill)
        return process

    def _run(self, command, shows):
        process = self._start(command, subprocess.PIPE)
        output = process.communicate()[0]
        assert process.returncode == 0, f"{command}\n{output}"
        assert not re.search(r"Traceback|Failure\(", output), f"{command}\n{output}"
        assert shows.search(output), f"{command}\n{output}"

    def _serve(self, command, shows):
        port = self._ports[METRICS_PORT] = free_port()
        log = self._root / f"server-{port}.log"
        with log.open("w") as output:
            server = self._start(f"exec {command}", output)

        def is_ready():
            assert server.poll() is None, log.read_text()
            return shows.search(log.read_text())

        def stop():
            server.terminate()
            assert server.wait() == 0, log.read_text()

        wait_for(is_ready, seconds=240)
        self.callback(stop)

    def _own_address(self, address):
        host, port = address.groups()
        if port not in self._ports:
            self._ports[port] = {BROKER_PORT: self._broker, DASK_PORT: self._dask}[port]()
        return f"{host}{self._ports[port]}"

    def _broker(self):
        return self.enter_context(Mosquitto(self._root)).port

    def _dask(self):
        from distributed import LocalCluster

        local = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
        cluster = LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **local)
        return self.enter_context(cluster).scheduler.port
