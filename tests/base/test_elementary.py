import numba
import numpy as np
import pytest

from digesta.base.elementary import exp_of, log

VALUES = np.random.default_rng(0).standard_normal((3, 1001)) * [[1e-6], [1], [150]]


@numba.njit
def log_of(values):
    return np.array([log(value) for value in values.ravel()]).reshape(values.shape)


def test_exp_and_log_agree_with_numpy_to_the_last_bits():
    powers = np.exp(VALUES)
    assert np.abs(exp_of(VALUES) / powers - 1).max() < 5e-16
    assert np.abs(log_of(powers) / np.log(powers) - 1).max() < 5e-16


@pytest.mark.parametrize("value", [np.nan, np.inf, 0.0, -1.0])
def test_what_has_no_logarithm_gives_nan(value):
    assert np.isnan(log_of(np.full(9, value))).all()


def test_exp_keeps_nan():
    assert np.isnan(exp_of(np.full(9, np.nan))).all()
