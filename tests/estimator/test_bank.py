import numpy as np
import pytest

from digesta.base.times import MS_PER_DAY
from digesta.estimator.bank import thin
from digesta.filtering.gaussian import Gaussian
from digesta.filtering.mixture import Hypothesis


def at(mean, label=""):
    return Hypothesis(0.0, Gaussian(np.array([float(mean)]), np.eye(1)), label)


def sizes(mixtures_by_day):
    memory = {}
    return [len(thin(mixture, memory, day * MS_PER_DAY)) for day, mixture in mixtures_by_day]


def test_rivals_merge_after_twenty_days_and_keep_their_moments():
    rivals, memory = [at(0), at(2)], {}
    assert [len(thin(rivals, memory, day * MS_PER_DAY)) for day in (5, 25)] == [2, 2]
    (merged,) = thin(rivals, memory, 26 * MS_PER_DAY)
    assert (*merged.gaussian.mean, *merged.gaussian.std) == pytest.approx((1, 2**0.5))


def test_humps_that_lie_far_apart_never_merge():
    assert sizes((day, [at(0), at(10)]) for day in (0, 400)) == [2, 2]


def test_a_new_rival_gets_its_own_twenty_days_however_old_the_run_is():
    calm, upset = [at(0), at(2, "inhibited")], [at(0), at(2)]
    days = [(0, upset), (10, calm), (300, calm), (301, upset), (320, upset), (322, upset)]
    assert sizes(days) == [2, 2, 2, 2, 2, 1]
