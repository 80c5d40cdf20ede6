import json
import subprocess
import sys

import pandas as pd
import pytest

from digesta.simulator.series_files import write_series
from tests.neural.plants import series
from tests.programs import digesta


def test_replay_writes_the_fused_estimate_and_reports_it_beside_the_filter(tmp_path):
    write_series(series()[0], tmp_path)
    log, out = tmp_path / "log.csv", tmp_path / "out.csv"
    pd.read_csv(next(tmp_path.glob("*.readings.*"))).head(30).to_csv(log, index=False)
    options = "--estimator", "fused", "--out", out, "--report", tmp_path / "report"
    result = digesta("replay", "--example", "benchmark", log, *options)
    assert result.returncode == 0, result.stderr
    table = pd.read_csv(out)
    assert table["fos_tac"].to_numpy() == pytest.approx(series()[0].fos_tac[:30], abs=0.15)
    assert table["flags"].isna().all()
    assert list(json.loads((tmp_path / "report/summary.json").read_text())["others"]) == ["ukf"]


def test_the_twin_reports_estimators_side_by_side(tmp_path):
    options = "--duration-days 1 --seeds 1 --estimator observer --estimator pinn"
    result = digesta("twin", "--example", "benchmark", *options.split(), "--out", tmp_path)
    assert result.returncode in (0, 1), result.stderr
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert list(summary["others"]) == ["pinn", "ukf"]
    assert len({one["fos_tac"]["rmse"] for one in (summary, *summary["others"].values())}) == 3


@pytest.mark.parametrize(
    "command", ["train --example simple", "twin --example benchmark --estimator fused"]
)
def test_without_the_extra_a_command_says_how_to_install_it(command, tmp_path):
    code = "import sys; sys.modules['jax'] = None; from digesta.cli.main import main; main()"
    arguments = [sys.executable, "-c", code, *command.split()]
    result = subprocess.run(arguments, capture_output=True, text=True, cwd=tmp_path, check=False)
    assert result.returncode == 2
    assert 'pip install ".[neural]"' in result.stderr


def test_the_node_and_the_choice_of_the_filter_import_no_jax():
    code = (
        "import sys, digesta.bridge.node, digesta.cli.main, digesta.neural.choice;"
        "sys.exit('jax' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
