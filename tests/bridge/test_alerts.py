import copy
import math

import msgpack
import numpy as np
import pytest
from scipy import stats

from digesta.base.times import MS_PER_HOUR
from digesta.bridge.alerts import (
    TABLE_STEP_MS,
    WHOLE_STEP,
    count,
    firing,
    new_tally,
    nis_rules,
    nis_terms,
    z_score,
)
from digesta.estimator.estimate import Estimate, Innovation

KINDS = {"gas": "online", "ph": "online", "fos": "lab"}


def estimate(*sigmas, gated=False):
    """A step whose readings, given as (channel, innovation in σ), are independent."""
    innovations = tuple(Innovation(name, 0, value, 0.0, 1.0, gated) for name, value in sigmas)
    nis = sum(value**2 for _, value in sigmas)
    return Estimate(0, np.zeros(0), np.zeros(0), {}, {}, nis, len(sigmas), innovations)


def alarms(steps, step_ms=TABLE_STEP_MS):
    """What fires after each step, with the tally stored and loaded in between."""
    tally, fired = new_tally(), []
    for number, step in enumerate(steps, start=1):
        tally = count(tally, nis_terms(step), number * step_ms, step_ms, KINDS)
        tally = msgpack.unpackb(msgpack.packb(tally))
        fired.append(firing(tally))
    return fired


def online(variance, steps):
    return [estimate(("gas", variance**0.5), ("ph", variance**0.5))] * steps


@pytest.mark.parametrize("dof", [12, 72, 2000])
@pytest.mark.parametrize("z", [-3, 0, 4])
def test_z_is_the_normal_quantile_of_a_chi_square_sum(dof, z):
    assert z_score(stats.chi2.ppf(stats.norm.cdf(z), dof), dof) == pytest.approx(z, abs=0.1)


def test_terms_count_gated_readings_and_are_capped():
    terms = nis_terms(estimate(("gas", 1e6), ("fos", 1.0), ("fos", 2.0), gated=True))
    # The 99.99% points of χ² with 1 and 3 degrees of freedom.
    assert terms["gas"] == (pytest.approx(15.137, abs=1e-3), 1)
    assert terms[WHOLE_STEP] == (pytest.approx(21.108, abs=1e-3), 3)
    assert terms["fos"] == (5.0, 2)


def test_a_rerun_adds_only_what_is_new():
    first = nis_terms(estimate(("gas", 1.0)))
    assert nis_terms(estimate(("gas", 2.0), ("fos", 3.0)), first) == {"fos": (9.0, 1)}


def test_an_empty_or_failed_step_leaves_the_totals_usable():
    assert nis_terms(estimate()) == {}
    assert nis_terms(estimate(("gas", math.nan), ("ph", 1.0))) == {"ph": (1.0, 1)}


@pytest.mark.parametrize("step_ms", [TABLE_STEP_MS, MS_PER_HOUR])
def test_a_drift_fires_after_the_same_steps_at_any_step_length_and_clears(step_ms):
    fired = alarms(online(1, 300) + online(2.5, 100) + online(1, 100), step_ms)
    steps = [number - 299 for number, rules in enumerate(fired) if rules]
    # On 144 readings z = 4 is r = 1.54, which 26 of 72 steps reach. The rule then waits 6 steps.
    assert steps[0] == pytest.approx(26 + 6, abs=1)
    assert steps[-1] == pytest.approx(100 + 72 - 26, abs=3)
    assert all(rules in ({}, {"NisDrift": [WHOLE_STEP]}) for rules in fired)


def test_short_steps_do_not_shorten_the_windows():
    assert nis_rules(1000) == nis_rules(TABLE_STEP_MS)


def test_a_channel_rule_names_its_channel():
    assert alarms([estimate(("gas", 1.0), ("ph", 2.0))] * 80)[-1]["NisChannel"] == ["ph"]


def test_frozen_sensors_raise_the_low_rule():
    assert alarms(online(0.1, 60))[-1] == {"NisLow": [WHOLE_STEP]}


def test_two_laboratory_results_fire_until_the_first_is_two_weeks_old():
    week = [estimate(("fos", 3.0))] + [estimate()] * 167
    fired = alarms(week * 2 + [estimate()] * 24, MS_PER_HOUR)
    hours = [hour for hour, rules in enumerate(fired) if rules == {"NisLab": ["fos"]}]
    assert hours == list(range(168, 336))


def test_one_wild_reading_raises_nothing():
    assert not any(alarms([*online(1, 80), estimate(("gas", 1e9), ("ph", 1.0)), *online(1, 80)]))


def test_a_consistent_filter_raises_nothing_in_a_month_and_the_tally_stays_small():
    rng = np.random.default_rng(5)
    tally = new_tally()
    for number in range(30 * 288):
        sigmas = [(name, rng.normal()) for name in ("gas", "ph") if rng.random() < 0.75]
        terms = nis_terms(estimate(*sigmas))
        tally = count(tally, terms, number * TABLE_STEP_MS, TABLE_STEP_MS, KINDS)
        assert not firing(tally)
    assert len(msgpack.packb(tally)) < 5000


def test_counting_leaves_the_old_tally_alone():
    terms = nis_terms(estimate(*[("gas", 3.0)] * 20))
    old = count(new_tally(), terms, 0, MS_PER_HOUR, KINDS)
    kept = copy.deepcopy(old)
    assert count(old, terms, 100 * MS_PER_HOUR, MS_PER_HOUR, KINDS) != old
    assert old == kept
