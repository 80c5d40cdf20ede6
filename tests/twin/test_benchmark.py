import json
from itertools import islice

import numpy as np
import pytest

from digesta.formats.plant_file import load_example
from digesta.simulator.faults import LoadChange
from digesta.simulator.scenario import Scenario
from digesta.simulator.series import Series
from digesta.simulator.truth import simulate
from digesta.twin.benchmark import OpenLoop, score_all, summarise
from digesta.twin.benchmark_scores import Guess, scores, tally
from tests.programs import digesta

ROWS = np.arange(1441)


def series_with(fos_tac, name="made_up"):
    nothing, states = np.ones((1441, 5)), np.tile(np.geomspace(1e-7, 50, 41), (1441, 1))
    return Series(
        name, ROWS * 3_600_000, nothing, nothing, nothing[:, :2], states, fos_tac, ROWS < 48
    )


def test_the_scores_are_those_worked_out_by_hand():
    series = series_with(np.where(ROWS < 441, 0.7, 0.3))
    # State k is (k + 1) % too high on the first 480 rows, and right after them.
    states = series.states * (1 + np.outer(ROWS < 480, np.arange(1, 42) / 100))
    fos_tac = np.where(ROWS < 100, 0.5, series.fos_tac)
    found = scores([tally(series, Guess(states, series.states * 0.0525, fos_tac, ROWS * 0 + 0.05))])
    assert {key: score.value for key, score in found.items()} == pytest.approx(
        {
            "error": 21 * np.sqrt(480 / 1441),
            "transient_error": 21,
            "settled_error": 0,
            "coverage": 100 - 100 * 480 / 1441 * 31 / 41,
            "band": 10.5,
            "fos_tac_rmse": 0.2 * np.sqrt(100 / 1441),
            "fos_tac_coverage": 100 * 1341 / 1441,
            "fos_tac_band": 0.1,
            "balanced_accuracy": (341 / 441 + 1) / 2,
        }
    )


def test_fos_tac_is_pooled_over_rows_and_a_mean_has_the_textbook_standard_error():
    tallies = []
    for share, truth in ((0.01, 0.3), (0.02, 0.59), (0.06, 0.7)):
        series = series_with(ROWS * 0 + truth)
        guess = Guess(series.states * (1 + share), series.states, series.fos_tac + share, ROWS)
        tallies.append(tally(series, guess))
    found = scores(tallies)
    assert found["error"] == pytest.approx((3, np.std([1, 2, 6], ddof=1) / np.sqrt(3)))
    assert found["fos_tac_rmse"].value == pytest.approx(np.sqrt(41 / 3) / 100)
    assert found["balanced_accuracy"].value == pytest.approx(0.75)


def test_an_estimate_that_is_not_finite_is_a_failure_and_no_score():
    series = series_with(ROWS * 0 + 0.3)
    right = Guess(series.states, series.states, series.fos_tac, series.fos_tac)
    methods = {"right": lambda _: right, "lost": lambda _: right._replace(fos_tac=ROWS * np.nan)}
    summary = summarise(score_all([series], methods, workers=1))
    assert summary["right"]["scores"]["error"]["value"] == 0
    assert summary["lost"]["scores"] == {}
    assert "not finite" in summary["lost"]["failed"]["made_up"]


def test_series_that_are_written_score_the_same(tmp_path):
    fresh = digesta("benchmark", "--series", 1, "--seed", 3, "--out", tmp_path / "a")
    again = digesta("benchmark", "--from", tmp_path / "a")
    assert (fresh.returncode, again.returncode) == (0, 0), fresh.stderr + again.stderr
    assert fresh.stdout == again.stdout
    methods = json.loads((tmp_path / "a" / "summary.json").read_text())["methods"]
    assert list(methods["ukf"]["by_series"]) == ["stable_low_0"]
    assert methods["open loop"]["scores"]["coverage"]["value"] is None


def test_the_open_loop_is_the_truth_when_its_model_and_its_feeds_are_right():
    plant = load_example("simple")
    feeds = tuple(feed.model_copy(update={"error_relative": 0}) for feed in plant.feeds)
    plant = plant.model_copy(update={"feeds": feeds})
    scenario = Scenario(substrate_noise_relative=0, load_changes=(LoadChange(2, 0.5),))
    moments = list(islice(simulate(plant, scenario), 25))
    guess = OpenLoop(plant)([moment.batch for moment in moments])
    assert guess.states == pytest.approx(np.array([moment.states[0] for moment in moments]))
