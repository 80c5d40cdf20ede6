"""Faults that estimators have shown on real plants, each with its right result on the digester."""

import numpy as np
import pytest

from digesta.base.errors import InputError
from digesta.estimator import Estimator, Reading
from digesta.plant import KINETIC, N_STATES, STATE
from tests.estimator.channels.plants import (
    DAY,
    EXACT,
    FOS,
    GAS,
    HOUR,
    PH,
    TAC,
    TANK,
    Truth,
    batches,
    estimates,
    innovations,
    plant,
    series,
)


def noisy(numbers, std, seed=0):
    return numbers + std * np.random.default_rng(seed).standard_normal(len(numbers))


@pytest.fixture(scope="module")
def steady():
    return Truth(plant(), [[10, 15]] * 120)


def test_a_row_with_no_ph_still_gives_its_gas(steady):
    log = steady.feed_log() + steady.readings("gas", noisy(steady.output("q_gas"), 40))
    gaps = steady.readings("ph", [np.nan] * 121)
    with_probe = estimates(plant(GAS, PH, filter=EXACT), log + gaps, DAY)
    without = estimates(plant(GAS, filter=EXACT), log, DAY)
    assert with_probe[-1].dof == 1
    assert with_probe[-1].mean.tolist() == without[-1].mean.tolist()
    assert with_probe[-1].std.tolist() == without[-1].std.tolist()


def test_a_random_walk_gains_the_same_variance_in_one_step_as_in_24():
    walker = {"name": "walker", "substrate": "cattle_manure", "nominal_t_per_d": 20}
    walker |= {"model": "random_walk", "walk_t_per_d_per_sqrt_day": 1}
    for step_minutes in (60, 1440):
        first, *_, last = estimates(plant(feeds=[walker], step_minutes=step_minutes), [], DAY)
        assert last.std[-1] ** 2 - first.std[-1] ** 2 == pytest.approx(1)


def test_a_sensor_without_noise_is_refused_by_name():
    with pytest.raises(InputError, match=r"sensors\[ph\].*std is 0"):
        plant(GAS, PH | {"std": 0})


def test_a_sensor_with_next_to_no_noise_stays_finite_for_1000_readings(steady):
    config = plant(PH | {"std": 1e-9}, filter=EXACT, step_minutes=5)
    ph = np.interp(np.arange(1000) / 12, np.arange(121), steady.output("ph"))
    results = estimates(config, steady.feed_log() + series("ph", ph, HOUR // 12), 999 * HOUR // 12)
    assert sum(result.dof for result in results) == 1000
    assert all(np.isfinite(result.mean + result.std).all() for result in results)
    assert not any(result.flags for result in results)


def test_one_tenfold_gas_reading_changes_nothing(steady):
    gas = steady.readings("gas", noisy(steady.output("q_gas"), 40))
    spike = gas[30]._replace(value=10 * gas[30].value)
    spiked, missing = (
        estimates(plant(GAS), steady.feed_log() + gas[:30] + odd + gas[31:], 40 * HOUR)
        for odd in ([spike], [])
    )
    assert [item.reason for item in spiked[30].dropped] == ["spike"]
    assert spiked[-1].mean.tolist() == missing[-1].mean.tolist()


@pytest.mark.parametrize("factor", [1.4, 5])
def test_gas_that_is_up_for_good_is_flagged_and_followed(steady, factor):
    gas = noisy(steady.output("q_gas"), 40) * np.where(np.arange(121) < 48, 1, factor)
    found = innovations(
        estimates(plant(GAS), steady.feed_log() + steady.readings("gas", gas)), "gas"
    )
    assert next(item for item in found if item.t_ms >= 48 * HOUR).gated
    assert np.mean([i.predicted / i.value for i in found[-24:]]) == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("errors", [{}, EXACT], ids=["default", "exact"])
def test_a_meter_that_reads_next_to_zero_for_half_a_day_does_no_lasting_harm(steady, errors):
    gas = noisy(steady.output("q_gas"), 40)
    gas[24:36] = 1
    log = steady.feed_log() + steady.readings("gas", gas)
    results = estimates(plant(GAS, filter=errors), log, 60 * HOUR)
    assert [item.reason for result in results for item in result.dropped] == ["dropout"] * 12
    assert [flag for result in results for flag in result.flags] == ["predicted"] * 12
    assert results[60].derived["q_gas"][0] == pytest.approx(steady.output("q_gas")[60], rel=0.05)


@pytest.mark.parametrize("errors", [{}, EXACT], ids=["default", "exact"])
def test_a_meter_that_reads_far_too_little_for_half_a_day_is_doubted_for_a_while(steady, errors):
    gas = noisy(steady.output("q_gas"), 40)
    gas[24:36] = 30
    log = steady.feed_log() + steady.readings("gas", gas)
    results = estimates(plant(GAS, filter=errors), log, 100 * HOUR)
    assert all(item.gated for item in innovations(results[24:36], "gas"))
    assert all(result.flags == ("implausible",) for result in results[25:72])
    assert not any(result.flags for result in results[:25] + results[96:])
    assert min(result.mean[STATE["pTOTAL"]] for result in results) > 0.94
    after = [item.predicted / item.value for item in innovations(results[48:61], "gas")]
    assert np.mean(after) == pytest.approx(1, abs=0.05)


def test_a_meter_that_reads_zero_for_two_days_is_as_one_that_is_silent(steady):
    gas = steady.readings("gas", noisy(steady.output("q_gas"), 40))
    zeros = [reading._replace(value=0.0) for reading in gas[24:72]]
    dead, silent = (
        estimates(plant(GAS), steady.feed_log() + gas[:24] + outage + gas[72:], 80 * HOUR)
        for outage in (zeros, [])
    )
    assert [item.reason for result in dead for item in result.dropped] == ["dropout"] * 48
    assert dead[-1].mean.tolist() == silent[-1].mean.tolist()


@pytest.mark.parametrize(("factor", "flags"), [(1, ()), (0.7, ()), (1 / 24, ("implausible",))])
def test_gas_in_the_wrong_unit_is_flagged_although_the_filter_can_follow_it(factor, flags):
    config = plant(GAS | {"std": 1, "std_relative": 0.05}, step_minutes=360)
    truth = Truth(config, [[10, 15]] * 120, 6 * HOUR)
    gas = truth.readings("gas", factor * noisy(truth.output("q_gas"), 40))
    last = estimates(config, truth.feed_log() + gas)[-1]
    assert (last.flags, last.nis < 9) == (flags, True)


def test_a_lasting_souring_is_followed_and_raises_both_alarms():
    config = plant(GAS, PH, FOS, TAC, step_minutes=360)
    poisoned = np.ones((26, 1))
    poisoned[KINETIC["k_m_ac"]] = 0.1
    truth = Truth(config, [[10, 15]] * 72, 6 * HOUR, lambda tick: poisoned if tick >= 20 else None)
    ph, ratio = truth.output("ph"), truth.output("fos_tac_titrated")
    assert (ph[0], ph[-1]) == pytest.approx((7.5, 6.5), abs=0.1)
    assert ratio[0] < 0.2 < 0.9 < ratio[-1]
    log = truth.feed_log() + truth.readings("gas", noisy(truth.output("q_gas"), 40))
    log += truth.readings("ph", noisy(ph, 0.03))
    log += truth.readings("fos", 1000 * truth.output("fos_titrated"), every=4)
    log += truth.readings("tac", 1000 * truth.output("tac"), every=4)
    results = estimates(config, log)
    assert not any(result.alarms for result in results[:21])
    assert results[-1].alarms == ("fos_tac", "ph")
    assert results[-1].probabilities["p_above_limit"] > 0.99
    assert results[-1].derived["fos_tac_titrated"][0] == pytest.approx(ratio[-1], rel=0.3)
    assert innovations(results, "ph")[-1].predicted == pytest.approx(ph[-1], abs=0.15)


def test_predicted_gas_follows_both_the_kind_and_the_amount_of_feed():
    slurry, maize = np.repeat([[10, 0, 0], [0, 10, 20]], 5, axis=1)
    log = [*series("slurry", slurry, DAY), *series("maize", maize, DAY)]
    gas = [r.derived["q_gas"][0] for r in estimates(plant(step_minutes=1440), log, 15 * DAY)]
    assert gas[5] == pytest.approx(gas[0], rel=0.1)
    assert gas[10] > 2 * gas[5]
    assert gas[15] > 1.3 * gas[10]


@pytest.mark.parametrize("keys", [{"temperature_c": 55}, {"ambient_pressure_bar": 0.85}])
def test_a_hot_or_high_plant_starts_at_its_own_pressure(keys):
    config = plant(tanks=[TANK | keys])
    vapour_bar = 0.158 if "temperature_c" in keys else 0.066
    for result in estimates(config, [], 6 * HOUR):
        assert result.mean[STATE["pTOTAL"]] == pytest.approx(
            config.tanks[0].ambient_pressure_bar - vapour_bar, abs=0.005
        )
        assert 1000 < result.derived["q_gas"][0] < 3000
        assert "step_failed" not in result.flags


def test_315_is_refused_as_a_temperature_in_celsius():
    with pytest.raises(InputError, match="temperature_c is 315"):
        plant(tanks=[TANK | {"temperature_c": 315}])
    for unit, dropped in (("degC", ["out_of_range"]), ("K", [])):
        config = plant({"name": "heat", "measures": "temperature", "unit": unit})
        (result,) = estimates(config, [Reading(0, "heat", 315)])
        assert [item.reason for item in result.dropped] == dropped


def test_a_ph_that_cannot_be_solved_is_reported():
    config = plant(PH)
    estimator = Estimator(config)
    first, second = batches(config, [], HOUR)
    belief, _ = estimator.step(None, first)
    belief.mixture[0].gaussian.mean[STATE["S_nh4"]] = 800  # its exponential overflows
    _, result = estimator.step(belief, second)
    assert {"step_failed", "filter_reset"} <= set(result.flags)


def test_a_gas_counters_dropout_books_no_other_flow():
    config = plant(GAS | {"reports": "totaliser", "std": 1})
    results = estimates(config, series("gas", [81200, 81280, 0, 81440, 81520]))
    assert [(i.t_ms // HOUR, i.value) for i in innovations(results, "gas")] == [
        *((1, 80), (3, 160), (4, 80))
    ]
    assert [item.reason for item in results[2].dropped] == ["counter_reset"]


@pytest.mark.parametrize("errors", [{}, EXACT], ids=["default", "exact"])
@pytest.mark.parametrize("sudden", [False, True], ids=["fading", "valve shut"])
def test_a_plant_that_is_shut_down_keeps_finite_estimates_and_a_band(errors, sudden):
    """The meter counts in whole hundreds, so it ends up at exactly zero."""
    config = plant(GAS, PH, step_minutes=1440, filter=errors)
    truth = Truth(config, [[10, 15]] * 10 + [[0, 0]] * 250, DAY)
    gas = truth.output("q_gas").round(-2) * (np.arange(261) <= (10 if sudden else 260))
    log = truth.feed_log() + truth.readings("gas", np.where(gas, noisy(gas, 5), 0))
    results = estimates(config, log + truth.readings("ph", noisy(truth.output("ph"), 0.03)))
    assert gas[-100:].max() == 0
    assert len(innovations(results[-100:], "gas")) == 100
    for result in results:
        # No tank stops at once, so to believe the shut valve the filter must bend the model.
        assert set(result.flags) <= ({"implausible"} if sudden else set())
        assert np.isfinite(result.mean + result.std).all()
        assert (result.mean[:N_STATES] >= 0).all()
        assert all(mean >= 0 and 0 < std < np.inf for mean, std in result.derived.values())
    assert max(sum(result.derived["q_gas"]) for result in results[-100:]) < 3 * GAS["std"]
    assert innovations(results, "gas")[-1].std >= 10
