import json
import os
import re
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

from digesta.base.errors import InputError
from digesta.cli.main import app
from digesta.formats.plant_file import load_example
from digesta.plant import STATE_NAMES
from digesta.simulator.faults import Fault, LoadChange
from digesta.twin.acceptance import judged
from digesta.twin.blocks import BLOCKS
from digesta.twin.experiment import Experiment, run_twin
from digesta.twin.report import write_report
from digesta.twin.scores import score
from tests.programs import digesta, require

SIX_PLOTS = (
    *("trajectories_strong", "trajectories_weak", "observations"),
    *("production_estimate", "nis", "coverage_summary"),
)
PROBE = """<script>onload = () => document.body.dataset.seen = [
  [...document.images].filter(image => image.naturalWidth > 1000).length,
  performance.getEntriesByType("resource").length,
  document.documentElement.scrollWidth <= innerWidth,
  verdict.getBoundingClientRect().bottom < document.images[0].getBoundingClientRect().top,
]</script>"""


def summary_of(example, **settings):
    config, (track,), truth = run_twin(load_example(example), Experiment(**settings))
    return judged(score(config, track, truth))


def test_the_default_twin_is_accepted_and_its_page_stands_alone_in_a_browser(tmp_path):
    done = digesta("twin", "--example", "multi-stage", "--out", tmp_path / "out")
    assert done.returncode == 0, done.stdout + done.stderr
    summary = json.loads((tmp_path / "out" / "summary.json").read_text())
    assert (summary["accepted"], summary["steps"], len(summary["nis_by_channel"])) == (True, 121, 6)
    assert 0.7 < summary["nis_per_dof"] < 1.4
    assert abs(summary["cumulative_error_percent"]["q_gas"]["estimate"]) < 1
    for name in SIX_PLOTS:
        assert (tmp_path / "out" / f"{name}.png").read_bytes().startswith(b"\x89PNG")

    alone = tmp_path / "alone.html"
    alone.write_text((tmp_path / "out" / "report.html").read_text("utf-8") + PROBE, "utf-8")
    quiet = ["gpu", "quic", "background-networking", "component-update", "sync"]
    browser = [require("chromium"), "--headless", "--no-first-run", "--window-size=700,900"]
    browser += [*(f"--disable-{name}" for name in quiet), f"--user-data-dir={tmp_path}/profile"]
    browser += ["--no-sandbox"] * (os.geteuid() == 0)
    page = subprocess.run([*browser, "--dump-dom", alone.as_uri()], capture_output=True, text=True)
    assert re.findall('data-seen="(.*?)"', page.stdout) == ["7,0,true,true"]
    assert "<h2>Accepted</h2>" in page.stdout


def test_a_faulty_sensor_gives_status_1_and_is_named(tmp_path):
    flags = ["--example", "simple", "--duration-days", "1", "--fault", "bias:ph=0.3@0.5"]
    done = CliRunner().invoke(
        app, ["twin", *flags, "--plot-from-day", "0.9", "--out", str(tmp_path)]
    )
    assert done.exit_code == 1
    assert re.search(r"Not accepted.*NIS.*most of all on ph", " ".join(done.stdout.split()))
    assert json.loads((tmp_path / "summary.json").read_text())["accepted"] is False


@pytest.mark.parametrize(
    "flags",
    [
        "--duration-days -1",
        "--duration-days nan",
        "--duration-days 0.001",
        "--duration-days 1e9",
        "--warmup-days -1",
        "--dt-hours 0",
        "--initial-perturbation-relative -0.1",
        "--substrate-noise-relative 10",
        "--plot-from-day 5",
        "--kinetic-mismatch inf",
        "--seed -1",
        "--feed-model guessed",
        "--load-change 2",
        "--load-change 2@9",
        "--fault frozen:nothing",
        "--scheduler 127.0.0.1:1",
        "--broker 127.0.0.1:1 --seeds 2",
    ],
)
def test_an_impossible_flag_is_refused_by_name_before_anything_is_written(flags, tmp_path):
    done = CliRunner().invoke(app, ["twin", *flags.split(), "--out", str(tmp_path / "out")])
    assert isinstance(done.exception, InputError)
    assert flags.split()[0] in str(done.exception)
    assert not (tmp_path / "out").exists()


def test_the_blocks_hold_each_state_once():
    assert sorted(name for block in BLOCKS for name in block.states) == sorted(STATE_NAMES)


def test_a_known_error_gets_its_known_scores_and_a_second_estimator_stands_beside(tmp_path):
    config, (track,), truth = run_twin(load_example("simple"), Experiment(duration_days=1))
    wide = np.arange(25) < 15
    wrong = replace(
        track,
        label="<i>too high</i>",
        mean={name: 1.1 * values for name, values in truth.values.items()},
        std={name: np.where(wide, 0.06, 0.04) * values for name, values in truth.values.items()},
    )
    write_report(tmp_path, config, [track, wrong], truth, title="Two")
    summary = json.loads((tmp_path / "summary.json").read_text())["others"][wrong.label]
    expected = {"coverage_percent": 60, "error_percent": 10, "band_percent": 10.6}
    assert {key: summary["blocks"]["inerts"][key] for key in expected} == pytest.approx(
        expected, 0.01
    )
    assert summary["cumulative_error_percent"]["q_ch4"]["estimate"] == pytest.approx(10)
    failed = [failure["failed"].split()[2] for failure in summary["failures"]]
    assert failed == ["methanogenesis", "charge_balance", "acidogenesis_substrates"]
    assert "<i>" not in (tmp_path / "report.html").read_text("utf-8")


def test_a_feed_that_is_a_state_follows_a_load_change_that_a_nominal_one_cannot():
    change = {
        "duration_days": 2,
        "load_changes": (LoadChange(1.4, 0.5),),
        "substrate_noise_relative": 0,
    }
    nominal, walking = (
        summary_of("multi-stage", feed_model=m, **change) for m in (None, "random_walk")
    )
    assert nominal["nis_by_channel"]["dose_maize"] > 5
    assert walking["nis_by_channel"]["dose_maize"] < 2


@pytest.mark.parametrize(
    "mismatch",
    [
        {"kinetic_mismatch": 0.5},
        {"faults": (Fault("weaker", size=0.2),)},
        {"ph_drift_per_day": 0.05},
        {"initial_perturbation_relative": 0, "warmup_days": 0},
    ],
)
def test_nothing_diverges_under_a_mismatch(mismatch):
    summary = summary_of("simple", **mismatch)
    assert summary["failed_steps"] == 0
    assert abs(summary["cumulative_error_percent"]["q_gas"]["estimate"]) < 5
    assert summary["blocks"]["methanogenesis"]["error_percent"] < 25
