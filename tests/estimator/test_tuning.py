import tomllib

import numpy as np
import pytest

from digesta.estimator.estimate import Estimate, Innovation
from digesta.estimator.tuning.knobs import changed, knobs_of, put
from digesta.estimator.tuning.scores import forecast_scores
from digesta.estimator.tuning.search import maximise
from digesta.formats.plant_file import example_names, example_text, load_example, parse_plant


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


def test_what_the_readings_say_nothing_about_stays_as_it_is():
    found = maximise(lambda points: [np.ones(50) for _ in points], -np.ones(3), np.ones(3), 4)
    assert not found.any()


@pytest.mark.parametrize("example", example_names())
@pytest.mark.parametrize("end", ["least", "most"])
def test_every_knob_turns_to_its_end_within_what_a_plant_file_allows(example, end):
    config, tables = load_example(example), tomllib.loads(example_text(example))
    knobs = knobs_of(config, set(config.channels))
    for key, value in changed(knobs, [getattr(knob, end) for knob in knobs]).items():
        put(tables, key, value)
    turned = parse_plant(tables)
    assert turned.sensors[0].std != config.sensors[0].std
    assert turned.filter.upsets == config.filter.upsets
    assert turned.filter.methanogen_activity == config.filter.methanogen_activity


def test_scores_take_only_the_steps_held_back_and_persistence_only_earlier_steps():
    def step(t_ms, *values):
        innovations = tuple(Innovation("gas", t_ms, value, 10.0, 2.0) for value in values)
        return Estimate(t_ms, np.zeros(0), np.zeros(0), {}, {}, 0.0, len(values), innovations)

    (score,) = forecast_scores([step(1, 99), step(2, 12), step(3, 15, 9)], since_ms=2).values()
    assert score == pytest.approx((2, 13**0.5, 3, 0.5, 4, 13 / 4))
