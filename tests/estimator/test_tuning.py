import numpy as np
import pytest

from digesta.estimator.estimate import Estimate, Innovation
from digesta.estimator.tuning.editing import rewritten, with_values
from digesta.estimator.tuning.knobs import changed, knobs_of
from digesta.estimator.tuning.scores import forecast_scores, log_score
from digesta.estimator.tuning.search import maximise
from digesta.estimator.tuning.tuner import ROUNDS
from digesta.formats.plant_file import example_names, example_text, load_example


def log_likelihoods_of(samples):
    """Of normal samples, one row for each unknown log σ."""
    return lambda points: [
        (-point[:, None] - (samples / np.exp(point)[:, None]) ** 2 / 2).sum(axis=0)
        for point in points
    ]


def test_the_search_finds_the_closed_form_estimates_and_keeps_its_bounds():
    stds = np.array([[0.2], [1.0], [3.0], [3.0], [3.0]])
    samples = stds * np.random.default_rng(0).standard_normal((5, 2000))
    low, high = np.array([-3, -3, -3, -3, 0.0]), np.array([3, 3, 3, 0.7, 0.0])
    found = maximise(log_likelihoods_of(samples), low, high, rounds=8)
    expected = np.clip(np.log(np.sqrt((samples**2).mean(axis=1))), low, high)
    assert found == pytest.approx(expected, abs=0.06)


def test_a_noise_that_is_far_too_small_is_found_in_the_usual_rounds():
    samples = np.array([[10.0], [1.0]]) * np.random.default_rng(0).standard_normal((2, 2000))
    found = maximise(log_likelihoods_of(samples), np.full(2, -3.0), np.full(2, 3.0), ROUNDS)
    assert found == pytest.approx(np.log([10, 1]), abs=0.1)


def test_what_the_readings_say_nothing_about_stays_as_it_is():
    found = maximise(lambda points: [np.ones(50) for _ in points], -np.ones(3), np.ones(3), 4)
    assert not found.any()


@pytest.mark.parametrize("example", example_names())
@pytest.mark.parametrize("end", ["least", "most"])
def test_every_knob_turns_to_its_end_within_what_a_plant_file_allows(example, end):
    config, text = load_example(example), example_text(example)
    knobs = knobs_of(config, set(config.channels))
    values = changed(knobs, [getattr(knob, end) for knob in knobs])
    turned = with_values(rewritten(text, values), example, {})
    assert turned == with_values(text, example, values)
    assert turned.sensors[0].std != config.sensors[0].std
    assert turned.filter.upsets == config.filter.upsets
    assert turned.filter.methanogen_activity == config.filter.methanogen_activity


def test_a_new_key_goes_above_the_comments_that_introduce_the_next_table():
    text = '[[feeds]]\nname = "a"  # ours\n\n# The limits.\n[limits]\nph = 7\n'
    new = rewritten(text, {("feeds", 0, "error_relative"): 0.1})
    assert new == text.replace("ours\n", "ours\nerror_relative = 0.1\n")


@pytest.mark.parametrize(
    "errors",
    [
        np.random.default_rng(0).standard_normal(1000),
        np.random.default_rng(0).laplace(size=1000),
        [*np.random.default_rng(0).standard_normal(1000), 1e4],
    ],
    ids=["normal", "heavy tails", "one slip"],
)
def test_the_likeliest_band_is_as_wide_as_the_errors(errors):
    def score(std):
        innovations = tuple(Innovation("ph", 0, error, 0.0, std) for error in errors)
        return log_score(Estimate(0, np.zeros(0), np.zeros(0), {}, {}, 0.0, 0, innovations))

    best = max(np.geomspace(0.5, 2, 70), key=score)
    assert best == pytest.approx(np.std(errors[:1000]), rel=0.04)


def test_scores_take_only_the_steps_held_back_and_persistence_only_earlier_steps():
    def step(t_ms, *values):
        innovations = tuple(Innovation("gas", t_ms, value, 10.0, 2.0) for value in values)
        return Estimate(t_ms, np.zeros(0), np.zeros(0), {}, {}, 0.0, len(values), innovations)

    (score,) = forecast_scores([step(1, 99), step(2, 12), step(3, 15, 9)], since_ms=2).values()
    assert score == pytest.approx((2, 13**0.5, 3, 0.5, 4, 13 / 4))
