import json
import os
import pty
import re
import signal
import subprocess
import urllib.request

import psutil

from tests.bridge.live import is_gone
from tests.mosquitto import wait_for
from tests.programs import DIGESTA, digesta


def test_a_one_day_demo_prints_plain_lines_and_is_consistent(tmp_path):
    done = digesta("demo", "--duration-days", 1, "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    assert re.search(r"day +1.00 .*acetate .* ± .*true .*FOS/TAC .*NIS", done.stdout)
    assert "\x1b" not in done.stdout
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["steps"] == 25
    assert 0.5 < summary["nis_per_dof"] < 2
    assert (tmp_path / "overview.png").stat().st_size > 10_000


def test_on_a_terminal_it_serves_metrics_and_ctrl_c_leaves_results_and_no_process(tmp_path):
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "TMPDIR": str(tmp_path)}
    command = [*DIGESTA, "demo", "--duration-days", "200", "--out", tmp_path / "out"]
    demo = subprocess.Popen(command, stdout=terminal, env=environment, start_new_session=True)
    os.close(terminal)
    try:
        shown = b""
        while shown.count(b"NIS per degree of freedom") < 2:
            shown += os.read(screen, 4096)
        with urllib.request.urlopen(re.search(rb"http://\S+", shown)[0].decode()) as page:
            assert b'quantity="S_ac"' in page.read()
        children = psutil.Process(demo.pid).children(recursive=True)
        os.killpg(demo.pid, signal.SIGINT)
        while b"report.html" not in shown:
            shown += os.read(screen, 4096)
        assert demo.wait() == 0
    finally:
        demo.kill()
        os.close(screen)
    assert children
    wait_for(lambda: all(map(is_gone, children)))
    assert 1 < json.loads((tmp_path / "out" / "summary.json").read_text())["steps"] < 4801
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
