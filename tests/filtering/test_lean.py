import numpy as np
import pytest

from digesta.filtering import Filter, Gaussian, Symmetric, UnscentedKalmanFilter
from digesta.filtering.lean import Lean
from tests.filtering.problems import Linear
from tests.filtering.test_variants import gaps_to_kalman

BELIEF = Gaussian(np.array([1.0, 2.0, 3.0]), np.array([[0.5, 0, 0], [0, 0.2, 0], [0.1, 0.3, 0.4]]))


def moved(rule, model):
    return rule.read(model(rule.draw(BELIEF))).gaussian()


@pytest.mark.parametrize("seed", range(8))
def test_on_a_linear_model_it_gives_the_kalman_filter_whichever_columns_are_mirrored(seed):
    problem = Linear.random(seed, size=5, decades=6)
    bent = np.flatnonzero(np.random.default_rng(seed).random(5) < seed / 7)
    ukf = UnscentedKalmanFilter(*problem.components(), variant=Filter(Lean(5, bent)))
    assert gaps_to_kalman(ukf, problem, noise_first=True).max() < 1e-9


def test_where_only_mirrored_columns_bend_it_is_the_symmetric_rule():
    def model(x):
        return np.array([np.exp(x[0]) + x[1], x[1] - 2 * x[2], x[0] ** 3])

    lean, full = moved(Lean(3, [0]), model), moved(Symmetric(centred=True), model)
    assert Lean(3, [0]).draw(BELIEF).shape == (3, 5)
    assert lean.mean == pytest.approx(full.mean)
    assert lean.covariance == pytest.approx(full.covariance)
    assert moved(Lean(3, []), model).covariance != pytest.approx(full.covariance, rel=0.05)
