"""The classes that users call: known faults of other filters, caches, scales and mistakes."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from digesta.base.errors import InputError, NumericalError
from digesta.filtering import (
    FILTERS,
    ObservationModel,
    ProcessModel,
    StateSpec,
    UnscentedKalmanFilter,
    models,
)
from tests.filtering import dense, problems
from tests.filtering.problems import START, bend, bent, sense


def random_walk(noise=1.0, sensor=1.0, **options):
    process = ProcessModel(lambda x, dt: x, noise)
    obs = ObservationModel(lambda x: x[0], ["gas"], sensor)
    return UnscentedKalmanFilter(process, obs, StateSpec(["x"], 0, 1), **options)


@pytest.mark.parametrize("variant", FILTERS)
@pytest.mark.parametrize(
    "row", [[np.nan, 0.9], [None, 0.9], {"level": 0.9}, pd.Series({"level": 0.9})]
)
def test_a_row_with_a_gap_is_used_as_by_a_filter_without_that_channel(row, variant):
    process, obs, spec = bent()
    level = ObservationModel(lambda x: sense(x)[1:], ["level"], problems.R[1:, 1:])
    both, one = (UnscentedKalmanFilter(process, o, spec, variant=variant) for o in (obs, level))
    for ukf, y in ((both, row), (one, [0.9])):
        ukf.predict(1.0)
        assert ukf.update(y).channels == ("level",)
    assert_allclose(both.x, one.x, atol=1e-9)
    assert_allclose(both.P, one.P, atol=1e-9)


@pytest.mark.parametrize("variant", ["reuse", "redraw", "augmented", "simplex"])
def test_process_noise_reaches_the_gain(variant):
    ukf = random_walk(variant=variant)
    ukf.predict(1.0)
    report = ukf.update(3)
    assert_allclose([ukf.x[0], ukf.P[0, 0]], [2, 2 / 3])
    assert_allclose([report.predicted[0], report.std[0] ** 2, report.nis], [0, 3, 3], atol=1e-12)


@pytest.mark.parametrize("variant", FILTERS)
@pytest.mark.parametrize("steps", [1, 24])
def test_a_day_adds_a_days_noise_however_it_is_cut(steps, variant):
    ukf = random_walk(variant=variant)
    for _ in range(steps):
        ukf.predict(1 / steps)
        assert ukf.update([np.nan]).nis == 0
    assert_allclose(ukf.P, [[2]])


def test_a_sensor_with_no_noise_is_refused_by_name():
    with pytest.raises(InputError, match="variance of gas is 0"):
        random_walk(sensor=0.0)


@pytest.mark.parametrize("noise", [0.0, 1.0])
def test_a_nearly_exact_sensor_can_be_read_a_thousand_times(noise):
    ukf = random_walk(noise, sensor=1e-9**2)
    for _ in range(1000):
        ukf.predict(1.0)
        ukf.update(3.0)
    assert ukf.x == pytest.approx([3.0], abs=1e-9)
    assert ukf.S[0, 0] == pytest.approx(1e-9 if noise else 1e-9 / 1000**0.5, rel=1e-2)


def counted(monkeypatch, owner, name):
    calls, function = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *args: calls.append(args) or function(*args))
    return calls


def test_q_is_factored_once_for_each_dt(monkeypatch):
    ukf, calls = random_walk(), counted(monkeypatch, models, "noise_columns")
    for dt, factored in ((1, 1), (1, 1), (1, 1), (0.5, 2), (0.5, 2), (1, 2)):
        ukf.predict(dt)
        assert len(calls) == factored
    assert_allclose(ukf.P, [[6]])


def test_r_is_factored_once_for_each_set_of_channels(monkeypatch):
    problem = problems.Linear.random(5, channels=2)
    ukf, (x, P) = UnscentedKalmanFilter(*problem.components()), (problem.x, problem.P)
    calls = counted(monkeypatch, np.linalg, "cholesky")
    for y, factored in (([1, 2], 1), ([0, 1], 1), ([np.nan, 1], 2), ([1, np.nan], 3), ([2, 2], 3)):
        ukf.update(y)
        x, P, _ = dense.kalman_update(x, P, problem.H, problem.R, np.array(y))
        assert len(calls) == factored
        assert_allclose(ukf.P, P, atol=1e-12)


def test_q_may_be_singular_and_a_function_of_dt():
    def noise(dt):
        return np.outer([dt**2 / 2, dt, 0], [dt**2 / 2, dt, 0])

    ukf = UnscentedKalmanFilter(ProcessModel(lambda x, dt: x, noise), *bent()[1:])
    ukf.predict(3.0)
    assert_allclose(ukf.P, problems.START_P + noise(3.0), atol=1e-12)


def test_a_logarithmic_state_is_a_kalman_filter_on_its_logarithm():
    process = ProcessModel(lambda x, dt, rate: x * np.exp(rate * dt), 0.5)
    obs = ObservationModel(np.log, ["log_cells"], 1.0)
    ukf = UnscentedKalmanFilter(process, obs, StateSpec(["cells"], 1e-8, 1, log=["cells"], lower=0))
    ukf.predict(2.0, -1.0)
    ukf.update(np.log(1e-8) - 2 - 3)
    assert_allclose([ukf.x[0], ukf.P[0, 0]], [1e-8 * np.exp(-4), 2 / 3])
    ukf.reset(5.0, 1e-6)
    assert_allclose([ukf.x[0], ukf.std[0]], [5, 5e-3], rtol=1e-5)


def test_a_model_may_be_vectorised_work_in_place_or_reuse_its_buffer():
    buffer = np.empty(2)

    def in_place(x, dt):
        x[:] = bend(x)
        return x

    def into_buffer(x):
        buffer[:], x[:] = sense(x), np.nan
        return buffer

    results = []
    for components in (bent(), bent(vectorised=True), bent(in_place, into_buffer)):
        ukf = UnscentedKalmanFilter(*components)
        for y in problems.bent_readings(5):
            ukf.predict(1.0)
            ukf.update(y)
        results.append(np.r_[ukf.x, ukf.std])
    assert_allclose(results[1:], [results[0]] * 2, atol=1e-13)


def test_reset_restores_what_is_left_out():
    ukf = UnscentedKalmanFilter(*bent())
    for x, P in ((None, None), (2 * START, None), (None, np.eye(3))):
        ukf.predict(1.0)
        ukf.reset(x, P)
        assert_allclose(ukf.x, START if x is None else x)
        assert_allclose(ukf.P, problems.START_P if P is None else P)


INDEFINITE = [[1, 2, 0], [2, 1, 0], [0, 0, 1]]
MISTAKES = {
    "process model returned nan for b": lambda f: f.predict(1, lambda x: x * [1, np.nan, 1]),
    r"returned shape \(2,\), where \(3,\)": lambda f: f.predict(1, lambda x: x[:2]),
    r"returned shape \(3, 1\)": lambda f: f.predict(1, lambda x: x[:, None]),
    r"returned shape \(\)": lambda f: f.predict(1, lambda x: 1.0),
    "returned None": lambda f: f.predict(1, lambda x: None),
    "complex": lambda f: f.predict(1, lambda x: x * 1j),
    "took c to -.*logarithmic": lambda f: f.predict(1, lambda x: -x),
    "observation model returned inf for flow": lambda f: f.predict(1, lambda x: x * 1e200),
    "dt is -1": lambda f: f.predict(-1, bend),
    "dt is nan": lambda f: f.predict(np.nan, bend),
    "P is not positive definite: its correlations": lambda f: f.reset(START, INDEFINITE),
    "P is not positive definite: the variance of b is -1": lambda f: f.reset(START, [1, -1, 1]),
    "P is not symmetric": lambda f: f.reset(START, np.tri(3)),
    "P is not finite for c": lambda f: f.reset(START, [1, 1, np.inf]),
    r"P has shape \(2, 2\)": lambda f: f.reset(START, np.eye(2)),
    "a starts at nan": lambda f: f.reset([np.nan, 1, 1]),
    "c starts at 0.0, but its scale": lambda f: f.reset([1, 1, 0]),
    r"readings have shape \(3,\)": lambda f: f.update([1, 2, 3]),
    "no channel 'ph'": lambda f: f.update({"ph": 7}),
    "not an array of real numbers": lambda f: f.update(["high", 1]),
    "update gave values that are not finite": lambda f: f.update([1e308, -1e308]),
}


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize("predicted", [False, True])
@pytest.mark.parametrize("cause", MISTAKES)
def test_a_mistake_is_named_and_leaves_the_belief_as_it_was(cause, predicted):
    components = bent(lambda x, dt, function: function(x), log=["c"])
    failed, untouched = UnscentedKalmanFilter(*components), UnscentedKalmanFilter(*components)
    for ukf in (failed, untouched) * predicted:
        ukf.predict(1, bend)
    with pytest.raises((InputError, NumericalError), match=cause):
        MISTAKES[cause](failed)
    for ukf in (failed, untouched):
        ukf.update([1.0, 1.0])
    assert_array_equal(np.c_[failed.x, failed.S], np.c_[untouched.x, untouched.S])


SETUPS = {
    "no filter 'ekf'": lambda: random_walk(variant="ekf"),
    "gamma override is 0": lambda: random_walk(gamma_override=0),
    "huber_sigma is -1": lambda: random_walk(huber_sigma=-1),
    "give gamma_override to its rule": lambda: random_walk(
        variant=FILTERS["reuse"], gamma_override=1
    ),
    "log names 'd'": lambda: bent(log=["d"]),
    "a starts at 0.8. Give a number from 1.0": lambda: bent(lower=1),
    "different names": lambda: StateSpec(["a", "a"], 0, [1, 1]),
    "R is not positive definite": lambda: ObservationModel(sense, ["a", "b", "c"], INDEFINITE),
    "Q is not positive semidefinite": lambda: UnscentedKalmanFilter(
        ProcessModel(bend, INDEFINITE), *bent()[1:]
    ).predict(1),
}


@pytest.mark.parametrize("cause", SETUPS)
def test_a_wrong_setting_is_named(cause):
    with pytest.raises(InputError, match=cause):
        SETUPS[cause]()
