import numpy as np
import pytest

from digesta.filtering.gaussian import Gaussian, whiten, widen
from digesta.filtering.mixture import Hypothesis, moments, simplify, weights_of


@pytest.mark.parametrize("seed", range(30))
def test_widen_equals_the_dense_sum_over_twelve_decades(seed):
    rng = np.random.default_rng(seed)
    size, width = rng.integers(1, 40), rng.integers(0, 60)
    scales = 10 ** rng.uniform(-9, 3, (size, 1))
    chol = scales * np.tril(rng.standard_normal((size, size))) * (rng.random(size) < 0.7)
    columns = scales * rng.standard_normal((size, width)) * (rng.random((size, width)) < seed / 29)

    wider = widen(chol, columns)
    assert np.array_equal(wider, np.tril(wider))
    error = wider @ wider.T - chol @ chol.T - columns @ columns.T
    assert np.abs(error / scales / scales.T).max() < 1e-12


def test_whiten_solves():
    chol, offset = np.array([[2.0, 0], [1, 4]]), np.array([2.0, 9])
    assert whiten(chol, offset) == pytest.approx([1, 2])


def hypothesis(weight, mean, std=1.0, label=""):
    return Hypothesis(np.log(weight), Gaussian(np.array([mean]), np.array([[std]])), label)


def test_moments_follow_the_law_of_total_variance():
    whole = moments([hypothesis(3, 0.0, 1.0), hypothesis(1, 4.0, 3.0)])
    assert whole.mean == pytest.approx([1])
    assert whole.covariance[0, 0] == pytest.approx(0.75 * (1 + 1) + 0.25 * (9 + 9))


def test_what_agrees_merges_and_keeps_its_moments():
    mixture = [hypothesis(0.3, 0.0), hypothesis(0.4, 20.0), hypothesis(0.3, 0.1)]
    simpler = simplify(mixture, 0.015)
    assert weights_of(simpler) == pytest.approx([0.6, 0.4])
    assert moments(simpler).mean == pytest.approx(moments(mixture).mean)
    assert moments(simpler).std == pytest.approx(moments(mixture).std)


def test_the_unlikely_is_dropped_and_labels_stay_apart():
    mixture = [hypothesis(1e-9, 50.0), hypothesis(0.1, 0.0, label="upset"), hypothesis(0.9, 0.0)]
    assert [kept.label for kept in simplify(mixture, 0.015)] == ["", "upset"]
