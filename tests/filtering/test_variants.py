"""Every variant against the Kalman filter, and against a dense implementation of itself."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from digesta import filtering
from digesta.base.errors import NumericalError
from digesta.filtering import (
    FILTERS,
    Bounds,
    ConstrainedUKF,
    Filter,
    Gaussian,
    Model,
    Noise,
    Simplex,
    Symmetric,
    UnscentedKalmanFilter,
    constrained_update,
)
from tests.filtering import dense, problems
from tests.filtering.problems import Linear

BOX = (np.array([0.55, 0.25, 0.3]), np.array([0.95, np.inf, 0.7]))


def gaps_to_kalman(ukf, problem, noise_first=False):
    """The largest gaps in mean, covariance and NIS over a run, in each state's own scale."""
    F, H, Q, R, x, P, readings, scale = problem
    gaps = []
    for y in readings:
        P = F @ (P + Q) @ F.T if noise_first else F @ P @ F.T + Q
        x, P, nis = dense.kalman_update(F @ x, P, H, R, y)
        ukf.predict(1.0)
        report = ukf.update(y)
        errors = (ukf.x - x) / scale, (ukf.P - P) / np.outer(scale, scale), report.nis - nis
        gaps.append([np.abs(error).max() for error in errors])
    return np.max(gaps, axis=0)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("variant", ["reuse", "simplex", "redraw", "augmented"])
def test_linear_model_with_noise_and_missing_channels_gives_the_kalman_filter(variant, seed):
    problem = Linear.random(seed, size=1 + seed % 7, channels=1 + seed % 4, decades=9)
    ukf = UnscentedKalmanFilter(*problem.components(), variant=variant)
    assert gaps_to_kalman(ukf, problem, variant in ("reuse", "simplex")).max() < 1e-9


@pytest.mark.parametrize(
    ("rule", "predictor", "corrector"),
    list(
        product(
            [Symmetric(), Symmetric(None), Symmetric(centred=True), Simplex(), Simplex(None)],
            [filtering.noise_first, filtering.redrawn, filtering.augmented],
            [filtering.kalman, filtering.constrained, filtering.constrained_nlp],
        )
    ),
)
def test_any_three_parts_make_a_kalman_filter(rule, predictor, corrector):
    problem = Linear.random(1)
    problem = problem._replace(readings=problem.readings[:6])
    ukf = UnscentedKalmanFilter(*problem.components(), variant=Filter(rule, predictor, corrector))
    tolerance = 1e-6 if corrector is filtering.constrained_nlp else 1e-9
    assert gaps_to_kalman(ukf, problem, predictor is filtering.noise_first).max() < tolerance


@pytest.mark.parametrize("variant", FILTERS)
def test_negligible_process_noise_gives_the_kalman_filter(variant):
    problem = Linear.random(2, noise=1e-16)
    ukf = UnscentedKalmanFilter(*problem.components(), variant=variant)
    assert gaps_to_kalman(ukf, problem).max() < 1e-6


def test_classic_is_a_few_percent_off_when_q_is_one_percent_of_p():
    problem = Linear.random(2)._replace(F=np.eye(4), P=np.eye(4), Q=0.01 * np.eye(4))
    ukf = UnscentedKalmanFilter(*problem.components(), variant="classic")
    assert 0.005 < gaps_to_kalman(ukf, problem)[0] < 0.05


def assert_follows_dense(variant, tolerance, gamma=None, bounds=None, steps=20):
    spec = dict(zip(("lower", "upper"), bounds or (), strict=False))
    ukf = UnscentedKalmanFilter(*problems.bent(**spec), variant=variant, gamma_override=gamma)
    x, P = problems.START, problems.START_P
    model = problems.bend, problems.sense, problems.Q, problems.R
    for y in problems.bent_readings(steps):
        x, P = dense.ukf_step(variant, x, P, *model, y, gamma, bounds)
        ukf.predict(1.0)
        ukf.update(y)
        assert_allclose(ukf.x, x, rtol=0, atol=tolerance)
        assert_allclose(ukf.P, P, rtol=0, atol=tolerance)


@pytest.mark.parametrize("options", [{}, {"gamma": 1.0}, {"bounds": BOX}], ids=str)
@pytest.mark.parametrize("variant", [name for name in FILTERS if name != "constrained-nlp"])
def test_twenty_nonlinear_steps_equal_a_dense_implementation(variant, options):
    assert_follows_dense(variant, 1e-12, **options)


@pytest.mark.parametrize("bounds", [None, BOX], ids=str)
def test_nlp_finds_the_points_that_scipy_finds(bounds, monkeypatch):
    assert_follows_dense("constrained-nlp", 2e-3, bounds=bounds, steps=5)
    monkeypatch.setattr(constrained_update, "_CONVERGED", 1e-12)
    assert_follows_dense("constrained-nlp", 2e-5, bounds=bounds, steps=5)


def test_an_nlp_that_has_not_converged_is_an_error(monkeypatch):
    monkeypatch.setattr(constrained_update, "MAX_ITERATIONS", 1)
    ukf = ConstrainedUKF(*problems.bent(), nlp=True)
    with pytest.raises(NumericalError, match="did not converge"):
        ukf.update([3.0, 0.0])
    assert (ukf.x == problems.START).all()


@pytest.mark.parametrize("rule", [Symmetric, Simplex])
def test_gamma_override_scales_the_covariance_by_gamma_squared_over_n(rule):
    belief = Gaussian(np.arange(43.0), np.linalg.cholesky(Linear.random(0, size=43).P))
    overridden = rule(None, gamma_override=1.0)
    read = overridden.read(overridden.draw(belief)).gaussian()
    assert_allclose(read.covariance, belief.covariance / 43, atol=1e-12)


@pytest.mark.parametrize(("variant", "calls"), [("reuse", 7), ("simplex", 5), ("augmented", 7)])
def test_how_often_the_model_is_run(variant, calls):
    seen = []
    components = problems.bent(lambda x, dt: seen.append(x) or problems.bend(x))
    ukf = UnscentedKalmanFilter(*components, variant=variant)
    ukf.predict(1.0)
    ukf.update([1.0, 1.0])
    assert len(seen) == calls


@pytest.mark.parametrize("nlp", [False, True])
def test_constrained_under_wide_bounds_is_the_plain_filter(nlp):
    problem = Linear.random(4, noise=1e-16)
    plain = UnscentedKalmanFilter(*problem.components())
    boxed = ConstrainedUKF(*problem.components(lower=-1e3, upper=1e3), nlp=nlp)
    for y in problem.readings:
        for ukf in (plain, boxed):
            ukf.predict(1.0)
            ukf.update(y)
        assert_allclose(boxed.x, plain.x, atol=1e-6)
        assert_allclose(boxed.P, plain.P, atol=1e-6)


@pytest.mark.parametrize("nlp", [False, True])
def test_constrained_stays_inside_tight_bounds_that_the_plain_filter_leaves(nlp):
    def strict_sense(x):
        assert (BOX[0] <= x).all()
        assert (x <= BOX[1]).all()
        return problems.sense(x)

    plain = UnscentedKalmanFilter(*problems.bent())
    boxed = ConstrainedUKF(
        *problems.bent(measure=strict_sense, lower=BOX[0], upper=BOX[1]), nlp=nlp
    )
    for y in ([5.0, -3.0], [-4.0, 4.0], [-4.0, -4.0]):
        for ukf, outside in ((plain, True), (boxed, False)):
            ukf.predict(1.0)
            ukf.update(y)
            assert Bounds(*BOX).outside(ukf.x[:, None]).item() == outside


@pytest.mark.parametrize("seed", range(20))
def test_the_shortest_way_into_a_box_is_scipys_over_nine_decades(seed):
    rng, scale = np.random.default_rng(seed), np.logspace(0, -9, 8)
    factor, point = np.linalg.cholesky(problems.covariance(rng, 8)), 3 * rng.standard_normal(8)
    inverse = np.linalg.inv(factor)
    nearest = dense.lsq_linear(inverse, inverse @ point, (0, 1), "bvls", tol=1e-14).x
    way = Bounds(0 * scale, scale).shortest_way_in(point * scale, factor * scale[:, None])
    assert_allclose(point + factor @ way, nearest, atol=1e-8)


def test_a_box_that_cannot_be_reached_is_an_error():
    box, along_the_diagonal = Bounds(np.zeros(2), np.ones(2)), np.ones((2, 1))
    with pytest.raises(NumericalError, match="did not converge"):
        box.shortest_way_in(np.array([-3.0, 3.0]), along_the_diagonal)


@pytest.mark.parametrize("variant", FILTERS)
def test_an_inputs_error_passes_through_the_model_in_every_variant(variant):
    def move(cloud):
        level = cloud[0] + cloud[1]
        return np.array([level, level, cloud[1]])

    fresh_input, parts = Noise(np.array([1.0, 0.0]), np.array([[0.0], [1.0]])), FILTERS[variant]
    belief = Gaussian(np.array([0.0, 9.0]), np.eye(2))
    prediction = parts.predict(belief, Model(move, lambda cloud: cloud[:1]), fresh_input)
    after, _ = parts.update(prediction, np.array([3.0]), np.ones(1))
    assert_allclose(after.mean, [2, 1], atol=1e-6)


@pytest.mark.parametrize("variant", ["reuse", "constrained"])
def test_a_wild_reading_pulls_no_further_than_huber_sigma(variant):
    problem = Linear.random(0, 1, 1)._replace(H=np.eye(1), x=np.zeros(1), P=np.eye(1), R=np.eye(1))
    ukf = UnscentedKalmanFilter(*problem.components(), variant=variant, huber_sigma=2)
    report = ukf.update([1000.0])
    assert report.gated.all()
    assert report.nis == pytest.approx(1000**2 / 2)
    assert ukf.x == pytest.approx([2 / np.sqrt(2)])
