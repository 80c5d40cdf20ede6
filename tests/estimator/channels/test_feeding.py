from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from digesta.estimator import Dose, Reading
from digesta.estimator.channels.feeding import Feeder
from tests.estimator.channels.plants import (
    DAY,
    HOUR,
    MAIZE,
    MINUTE,
    SLURRY,
    cut,
    fed_t,
    plant,
    reasons,
    series,
)

STEPS_MINUTES = [5, 7, 60, 1440]


def slurry_plant(step_minutes=60, zone=None, **keys):
    return plant(feeds=[SLURRY | keys], step_minutes=step_minutes, log={"zone": zone})


def rates(steps):
    return [step.pieces[-1].feed_t_per_d[0] for step in steps]


@pytest.mark.parametrize("step_minutes", STEPS_MINUTES)
def test_overlapping_doses_are_fed_whole_wherever_steps_fall(step_minutes):
    rng = np.random.default_rng(step_minutes)
    starts = [0, DAY, *rng.integers(0, DAY, 30).tolist()]
    lengths = rng.choice([0, 1, 5 * MINUTE, 3 * HOUR, 20 * HOUR], len(starts)).tolist()
    doses = [
        Dose(t, "slurry", rng.uniform(0, 1), t + n) for t, n in zip(starts, lengths, strict=True)
    ]
    steps = cut(slurry_plant(step_minutes), doses, 2 * DAY - 10 * MINUTE)
    assert fed_t(steps) == pytest.approx(sum(dose.mass_t for dose in doses), rel=1e-12)


def test_400_kg_in_five_minutes_is_115_tonnes_a_day_and_then_nothing():
    config = slurry_plant(5, reports="doses", unit="kg")
    steps = cut(config, [Dose(10 * MINUTE, "slurry", 0.4, 15 * MINUTE)], 25 * MINUTE)
    assert rates(steps)[1:] == pytest.approx([0, 0, 115.2, 0, 0])
    assert fed_t(cut(config, series("slurry", [400, 300], first_ms=MINUTE), 2 * HOUR)) == (
        pytest.approx(0.7)
    )


def test_a_run_starts_on_the_first_daily_rate_but_not_on_a_running_pump():
    cases = [("t/d", 9), ("t/d", 115.2), ("m3/h", 1), ("m3/h", 0)]
    first = [rates(cut(slurry_plant(unit=unit), series("slurry", [v])))[0] for unit, v in cases]
    assert first == [9, 15, 15, 15]


def test_the_short_cut_for_a_steady_rate_changes_no_bit(monkeypatch):
    rng = np.random.default_rng(0)
    times = np.cumsum(rng.choice([0, HOUR // 2, HOUR, HOUR, 2 * HOUR, 30 * HOUR], 200)).tolist()
    log = [Reading(t, "slurry", float(rng.choice([0, -1, 7, 11.3]))) for t in times]
    log += [Dose(t, "slurry", 1.0, t + 2 * HOUR) for t in times[150::20]]
    short = repr(cut(slurry_plant(), log))
    monkeypatch.setattr(Feeder, "steady", lambda *_: None)
    assert repr(cut(slurry_plant(), log)) == short


def test_a_dose_adds_to_a_rate_that_is_reported_too():
    inputs = [Reading(0, "slurry", 12), Dose(HOUR, "slurry", 1.0, HOUR)]
    assert fed_t(cut(slurry_plant(), inputs, 12 * HOUR)) == pytest.approx(7)


def test_a_rare_feed_is_not_stale_while_others_are_dosed():
    doses = [Dose(t, "slurry", 1.0, t) for t in range(0, 4 * DAY, 6 * HOUR)]
    steps = cut(plant(), [Dose(0, "maize", 2.0, 0), *doses])
    assert fed_t(steps) == pytest.approx(2)
    assert not any(step.flags for step in steps)


@pytest.mark.parametrize("step_minutes", STEPS_MINUTES)
def test_a_rate_holds_from_its_time_until_the_next(step_minutes):
    changes = [(0, 24), (HOUR + MINUTE, 0), (3 * HOUR, 120), (3 * HOUR + 6 * MINUTE, 0)]
    steps = cut(slurry_plant(step_minutes), [Reading(t, "slurry", v) for t, v in changes], DAY)
    assert fed_t(steps) == pytest.approx(61 / 60 + 0.5)


@pytest.mark.parametrize(
    ("unit", "value", "t_per_d"),
    [("kg/h", 500, 12), ("m3/h", 0.5, 10.8), ("gal/d", 1000, 3.4068706), ("L/min", 10, 12.96)],
)
def test_volumes_become_tonnes_by_the_substrates_density(unit, value, t_per_d):
    oil = {"influent": {"X_S_li": 2000}, "density_kg_m3": 900}
    config = plant(feeds=[SLURRY | {"substrate": "oil", "unit": unit}], substrates={"oil": oil})
    assert rates(cut(config, series("slurry", [value]), HOUR))[1] == pytest.approx(t_per_d)


@pytest.mark.parametrize(("when_stale", "rate"), [("recent_mean", 6), ("none", 0), ("nominal", 15)])
def test_a_silent_feed_is_held_for_a_day_and_then_guessed(when_stale, rate):
    log = series("slurry", [12, 0] * 24 + [6])
    steps = cut(slurry_plant(when_stale=when_stale), [*log, Reading(4 * DAY, "slurry", 9)], 5 * DAY)
    assert [k for k, step in enumerate(steps) if step.flags] == list(range(73, 97))
    assert steps[73].flags == ("feed_stale",)
    assert [rates(steps)[k] for k in (72, 73, 96, 97)] == pytest.approx(
        [6, rate, rate, 9], rel=0.01
    )
    assert steps[72].pieces[0].feed_std_t_per_d == pytest.approx(0.05 * 6)
    assert steps[73].pieces[0].feed_std_t_per_d == pytest.approx(0.5 * rate, rel=0.01)


def local_midnights(first, count, zone):
    days = (datetime(*first, tzinfo=ZoneInfo(zone)) + timedelta(days) for days in range(count))
    return [round(day.timestamp() * 1000) for day in days]


@pytest.mark.parametrize("step_minutes", [60, 1440])
@pytest.mark.parametrize("first", [(2022, 3, 11), (2022, 11, 4)], ids=["23 h", "25 h"])
def test_daily_totals_cover_their_local_days(first, step_minutes):
    times = local_midnights(first, 7, "America/Chicago")
    totals = [0, 10, 20, 30, 40, 0, 0]
    config = slurry_plant(step_minutes, "America/Chicago", reports="daily_total")
    log = [Reading(t, "slurry", total) for t, total in zip(times, totals, strict=True)]
    steps = cut(config, log, first_ms=times[0])
    assert fed_t(steps) == pytest.approx(100)
    assert not any(step.flags for step in steps)
    if step_minutes == 60:
        hours = (times[3] - times[2]) // HOUR
        assert rates(steps)[49 : 49 + hours] == pytest.approx([20 * 24 / hours] * hours)


def test_a_day_without_a_total_is_unknown_and_a_repeated_total_counts_once():
    log = [*series("slurry", [8] * 24), Reading(2 * DAY, "slurry", 20)]
    steps = cut(slurry_plant(1440, reports="daily_total"), log, 3 * DAY)
    assert rates(steps) == pytest.approx([8, 8, 8, 20])
    assert [step.flags for step in steps] == [(), (), ("feed_stale",), ()]
    assert reasons(steps) == ["repeated"] * 23


@pytest.mark.parametrize("step_minutes", STEPS_MINUTES)
@pytest.mark.parametrize("every_minutes", [1, 60, 360])
def test_a_totaliser_that_wraps_conserves_mass(step_minutes, every_minutes):
    count = 2 * 1440 // every_minutes
    rises = np.random.default_rng(1).uniform(0, 20 * every_minutes, count)
    rises[count // 2 :] = 0
    counts = (60_000 + np.concatenate([[0], rises.cumsum()])) % 65_536
    config = slurry_plant(step_minutes, reports="totaliser", unit="kg", modulus=65_536)
    steps = cut(config, series("slurry", counts, every_minutes * MINUTE))
    assert fed_t(steps) == pytest.approx(rises.sum() / 1000)


def test_a_totalisers_dropout_loses_no_mass():
    counts = [81.2, 81.7, 0, 0, 83.2, 83.7, 83.7, 83.7, 83.7]
    steps = cut(slurry_plant(reports="totaliser"), series("slurry", counts))
    assert fed_t(steps) == pytest.approx(2.5)
    assert reasons(steps) == ["counter_reset"] * 2


@pytest.mark.parametrize("step_minutes", [60, 1440])
@pytest.mark.parametrize("gap_hours", [96, 100])
def test_what_was_guessed_in_a_totalisers_silence_is_not_fed_again(step_minutes, gap_hours):
    log = series("slurry", np.minimum(np.arange(240), 170) / 2)
    steps = cut(slurry_plant(step_minutes, reports="totaliser"), log[:49] + log[48 + gap_hours :])
    assert any(step.flags for step in steps)
    assert fed_t(steps) == pytest.approx(85)


def test_impossible_feeds_are_dropped_and_the_last_rate_stays():
    config = plant(feeds=[MAIZE | {"range": [0, 50]}, SLURRY | {"model": "nominal"}])
    inputs = [*series("maize", [12, -1, np.nan, -9999, 50, 51]), Reading(HOUR, "slurry", 1)]
    inputs += [Dose(6 * HOUR, "maize", mass, 6 * HOUR) for mass in (-1, 1e9, np.inf)]
    steps = cut(config, inputs, 8 * HOUR)
    assert rates(steps) == [12] * 9
    assert reasons(steps) == [
        *("out_of_range", "unknown_channel", "sentinel", "sentinel", "pegged", "out_of_range"),
        *("out_of_range", "out_of_range", "sentinel"),
    ]
