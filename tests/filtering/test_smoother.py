"""The square-root smoother against closed forms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import block_diag

from digesta.filtering import Gaussian, Noise, Simplex, Smoothed, Step, Symmetric
from digesta.filtering.unscented import predict, update
from tests.filtering import dense
from tests.filtering.problems import Linear, covariance


def smoothed_run(problem, noise, rule, start_chol, reads_the_start=0.0):
    """The smoothed belief before each step and after the last. Each step is x ← F (decay x + w)."""
    belief, steps = Gaussian(problem.x, start_chol), []
    for y in problem.readings:
        seen = np.isfinite(y)
        sensed = problem.H @ problem.F + reads_the_start * problem.H
        matrix = np.vstack([sensed[seen], problem.F])
        chol = np.linalg.cholesky(problem.R[np.ix_(seen, seen)])
        steps.append(Step(belief, matrix.__matmul__, noise, y[seen], chol))
        belief, _ = update(predict(belief, matrix.__matmul__, noise, rule), y[seen], chol)
    run = [Smoothed.last(belief)]
    for step in reversed(steps):
        run.append(run[-1].before(step, rule))
    return [smoothed.gaussian() for smoothed in reversed(run)]


def assert_equal_beliefs(run, expected, scale):
    square = np.outer(scale, scale)
    for belief, (x, P) in zip(run, expected, strict=True):
        assert_allclose(belief.mean / scale, x / scale, rtol=0, atol=1e-9)
        assert_allclose(belief.covariance / square, P / square, rtol=0, atol=1e-9)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("rule", [Symmetric(), Symmetric(centred=True), Simplex(None)], ids=repr)
def test_a_linear_model_gives_the_closed_form_rts_smoother(rule, seed):
    F, H, Q, R, x, P, readings, scale = problem = Linear.random(seed, size=1 + seed, decades=8)
    filtered = [(x, P)]
    for y in readings:
        x, P, _ = dense.kalman_update(F @ x, F @ (P + Q) @ F.T, H, R, y)
        filtered.append((x, P))
    expected = [filtered.pop()]
    for x, P in reversed(filtered):
        prior, (later_x, later_P) = F @ (P + Q) @ F.T, expected[0]
        G = P @ F.T @ np.linalg.inv(prior)
        expected.insert(0, (x + G @ (later_x - F @ x), P + G @ (later_P - prior) @ G.T))

    noise = Noise(np.ones(len(F)), np.linalg.cholesky(Q))
    run = smoothed_run(problem, noise, rule, np.linalg.cholesky(problem.P))
    assert_equal_beliefs(run, expected, scale)


@pytest.mark.parametrize("seed", range(4))
def test_singular_beliefs_fresh_inputs_and_readings_within_a_step_give_the_batch_solution(seed):
    problem = Linear.random(seed, size=5)
    problem.F[1], problem.F[2] = 2 * problem.F[0], 0  # a fast state, and one that is known
    problem.F[:] /= 2
    noise = Noise(np.array([1, 1, 1, 0.9, 0]), np.eye(5)[:, 3:] * 0.5)
    start_chol = np.diag([1.0, 0, 1, 1, 1])

    # Every state and reading is linear in the start and the noises, so condition on all at once.
    steps = len(problem.readings)
    states, sensed = [np.eye(5, 5 + 2 * steps)], []
    for k in range(steps):
        noisy = noise.decay[:, None] * states[-1]
        noisy[:, 5 + 2 * k : 7 + 2 * k] = noise.columns
        states.append(problem.F @ noisy)
        sensed.append(problem.H @ (states[-1] + 0.5 * noisy))
    x, P = np.r_[problem.x, np.zeros(2 * steps)], block_diag(start_chol**2, np.eye(2 * steps))
    R = block_diag(*[problem.R] * steps)
    x, P, _ = dense.kalman_update(x, P, np.vstack(sensed), R, problem.readings.ravel())

    run = smoothed_run(problem, noise, Symmetric(), start_chol, reads_the_start=0.5)
    assert_equal_beliefs(run, [(M @ x, M @ P @ M.T) for M in states], problem.scale)


def test_a_jump_between_steps_is_smoothed_as_noise_with_a_mean():
    rng = np.random.default_rng(0)
    x, jump, P, Q = *rng.standard_normal((2, 4)), covariance(rng, 4), covariance(rng, 4)
    u = Gaussian(rng.standard_normal(4), np.diag([0.9, 0.1, 0.5, 0.3]))
    later = Smoothed(Gaussian(x + jump, np.linalg.cholesky(P + Q)), u)
    earlier = later.onto(Gaussian(x, np.linalg.cholesky(P))).gaussian()
    G, known = P @ np.linalg.inv(P + Q), later.gaussian()
    expected = x + G @ (known.mean - x - jump), P + G @ (known.covariance - P - Q) @ G.T
    assert_equal_beliefs([earlier], [expected], np.ones(4))
