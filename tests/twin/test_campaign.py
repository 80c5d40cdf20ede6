import json
import subprocess
import sys

import numpy as np
import pytest

from digesta.base.errors import NumericalError
from digesta.formats.plant_file import load_example
from digesta.twin import campaign
from digesta.twin.experiment import Experiment, run_twin
from digesta.twin.parallel import Failure, run_all
from digesta.twin.report import write_campaign_report
from tests.mosquitto import free_port
from tests.programs import digesta
from tests.twin.jobs import square_unless_3_or_5

SIMPLE, SHORT = load_example("simple"), Experiment(seed=1, duration_days=0.5)


def test_a_job_that_raises_or_kills_its_worker_fails_alone():
    results = list(run_all(square_unless_3_or_5, range(14), workers=2))
    assert results.pop(5).cause.startswith("BrokenProcessPool")
    assert results.pop(3) == Failure("ValueError: three")
    assert results == [number**2 for number in range(14) if number not in (3, 5)]


def test_a_failed_seed_is_reported_and_the_others_are_pooled(monkeypatch, tmp_path):
    def failing(config, experiment, builds):
        if experiment.seed == 2:
            raise NumericalError("<b>lost</b>")
        return run_twin(config, experiment, builds)

    monkeypatch.setattr(campaign, "run_twin", failing)
    write_campaign_report(
        tmp_path, SIMPLE, campaign.pool(campaign.run_campaign(SIMPLE, SHORT, 3)), {}
    )
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert (summary["accepted"], summary["seeds"], list(summary["by_seed"])) == (
        False,
        3,
        ["1", "3"],
    )
    assert summary["failed_seeds"] == {"2": "NumericalError: <b>lost</b>"}
    each = [run["nis_per_dof"] for run in summary["by_seed"].values()]
    assert summary["nis_per_dof"] == pytest.approx(np.mean(each))
    assert min(each) < summary["spread"]["p5"]["nis_per_dof"] < np.mean(each)
    page = (tmp_path / "report.html").read_text()
    assert "Seed 2 did not finish: NumericalError: &lt;b&gt;lost" in page


@pytest.fixture
def scheduler(tmp_path):
    address = f"127.0.0.1:{free_port()}"
    dask, local = (
        [sys.executable, "-m", "dask"],
        ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
    )
    worker = [*dask, "worker", address, "--host", "127.0.0.1", "--no-nanny", "--nthreads", "1"]
    commands = [[*dask, "scheduler", "--host", address, *local], worker + local, worker + local]
    started = [subprocess.Popen(command, cwd=tmp_path) for command in commands]
    try:
        from distributed import Client

        with Client(address, timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
        yield address
    finally:
        for process in started:
            process.kill()
            process.wait()


def test_dask_and_processes_give_the_bits_of_a_plain_loop(scheduler, tmp_path):
    flags = ["--example", "simple", "--seed", 1, "--duration-days", 0.5, "--seeds", 4]
    done = digesta("twin", *flags, "--scheduler", scheduler, "--out", tmp_path / "out")
    assert done.returncode in (0, 1), done.stderr
    on_dask = json.loads((tmp_path / "out" / "summary.json").read_text())
    for workers in (1, 2):
        local = campaign.pool(campaign.run_campaign(SIMPLE, SHORT, 4, workers))["estimate"]
        assert json.loads(json.dumps(local["by_seed"])) == on_dask["by_seed"]
