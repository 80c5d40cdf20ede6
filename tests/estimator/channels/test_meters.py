import copy
import random

import msgpack
import numpy as np
import pytest

from digesta.estimator import Batch, Dose, Reading
from digesta.estimator.channels.screening import DROP_REASONS
from digesta.estimator.intake import Intake
from tests.estimator.channels.plants import (
    DAY,
    FOS,
    GAS,
    HOUR,
    MAIZE,
    MINUTE,
    PH,
    SLURRY,
    TAC,
    TANK,
    batches,
    cut,
    observed,
    plant,
    reasons,
    series,
    values,
)

CH4 = {"name": "ch4", "measures": "ch4_percent", "std": 1}
CO2 = {"name": "co2", "measures": "co2_percent", "std": 1}
O2 = {"name": "o2", "measures": "o2_percent"}
CHP = {"name": "chp", "measures": "chp_power", "efficiency": 0.4, "std": 5}
COUNTER = GAS | {"reports": "totaliser", "std": 1}


def flows_m3_per_h(steps):
    return [item.value / item.days / 24 for item in observed(steps)]


@pytest.mark.parametrize("value", [np.nan, np.inf, -9999, 65535, 32767, -32768])
def test_sentinels_are_missing_values(value):
    steps = cut(plant(GAS), series("gas", [2000, value, 2010]))
    assert (values(steps), reasons(steps)) == ([2000, 2010], ["sentinel"])


@pytest.mark.parametrize(
    ("sensor", "value", "reason"),
    [
        (PH, 0.0, "out_of_range"),
        (CH4, 0.0, "out_of_range"),
        (TAC, 9.0, "out_of_range"),
        (GAS, 1e6, "out_of_range"),
        (GAS, -500, "out_of_range"),
        (GAS | {"range": [0, 5000]}, 5000 * 1.185, "out_of_range"),
        (GAS | {"range": [0, 5000]}, 5000, "pegged"),
        (PH | {"range": [4, 9]}, 4, "pegged"),
        (CHP, 0, "engine_off"),
    ],
)
def test_impossible_values_are_dropped_with_their_reason(sensor, value, reason):
    steps = cut(plant(sensor), series(sensor["name"], [value]))
    assert (values(steps), reasons(steps)) == ([], [reason])


def test_a_pulse_meters_zeros_are_part_of_its_mean():
    pulses = series("gas", [0, 0, 6000] * 20, MINUTE, MINUTE)
    steps = cut(plant(GAS | {"range": [0, 9000]}), pulses)
    assert (values(steps), reasons(steps)) == ([2000], [])


def test_a_pulse_meters_pauses_are_no_dropout_at_short_steps():
    pulses = series("gas", [6000, 0, 0, 0] * 9, 5 * MINUTE)
    assert reasons(cut(plant(GAS, step_minutes=5), pulses)) == []


def test_zeros_are_believed_after_a_slow_fall_or_once_the_peak_has_faded():
    config = plant(GAS, step_minutes=1440)
    fading = np.round(2000 * 0.9 ** np.arange(60) / 30) * 30
    assert fading[-1] == 0
    assert "dropout" not in reasons(cut(config, series("gas", fading, DAY)))
    # 2,000 fades to four times the noise in 7 ln 50 = 27.4 days.
    assert reasons(cut(config, series("gas", [2000] + [0] * 40, DAY))) == ["dropout"] * 27


def test_a_flow_after_a_long_silence_is_no_spike():
    log = [Reading(0, "gas", 2000), Reading(83 * DAY, "gas", 2500)]
    assert values(cut(plant(GAS, step_minutes=1440), log)) == [2000, 2500]


def test_a_value_is_frozen_by_its_duration_until_it_moves():
    steps = cut(plant(PH), series("ph", [7.5] * 60 + [7.51, 7.51]))
    assert values(steps) == [7.5] * 49 + [7.51] * 2
    assert reasons(steps) == ["frozen"] * 11


def test_no_gas_and_a_few_equal_results_are_not_frozen():
    inputs = [*series("gas", [0] * 200), *series("ph", [7.5] * 5, 2 * DAY)]
    assert reasons(cut(plant(GAS, PH), inputs)) == []


def test_an_analysers_result_counts_once_for_each_analysis():
    log = series("ch4", np.repeat([52.0, 53.0, 53.0], 240), MINUTE)
    assert values(cut(plant(CH4 | {"reports": "held"}, step_minutes=5), log)) == [52, 53]
    cycling = CH4 | {"reports": "held", "interval_minutes": 240}
    assert values(cut(plant(cycling, step_minutes=5), log)) == [52, 53, 53]


def test_a_value_sent_on_change_holds_until_a_bad_one_or_until_it_is_stale():
    config = plant(PH | {"reports": "on_change", "stale_after_hours": 3})
    log = [(0, 7.0), (75, 7.4), (150, np.nan), (300, 7.2)]
    steps = cut(config, [Reading(minute * MINUTE, "ph", ph) for minute, ph in log], 12 * HOUR)
    hours = {item.t_ms // HOUR: item.value for item in observed(steps)}
    assert hours == pytest.approx({0: 7, 1: 7, 2: 7.3, 3: 7.4, 6: 7.2, 7: 7.2, 8: 7.2})


def test_air_in_a_sample_voids_its_fractions():
    log = [
        *series("ch4", [52, 45, 44, 53, 30]),
        *series("co2", [46, 41, 42, 45, 31]),
        *(Reading(t, "o2", v) for t, v in [(0, 0.2), (HOUR, 2.9), (3 * HOUR, 0.3)]),
    ]
    steps = cut(plant(CH4, CO2, O2), log)
    assert (values(steps), reasons(steps)) == ([52, 46, 53, 45], ["air"] * 6)


def test_replicates_are_one_result_with_the_noise_of_the_best():
    plain = [Reading(HOUR, "fos", 1000), Reading(HOUR + 1, "fos", 1200)]
    stated = [Reading(2 * DAY, "fos", 1000, 50), Reading(2 * DAY, "fos", 1500, 100)]
    steps = cut(
        plant(FOS, step_minutes=1440), [r._replace(t_ms=r.t_ms + 1) for r in plain] + stated
    )
    assert [(item.value, item.std) for item in observed(steps)] == [(1100, None), (1100, 50)]


def test_a_long_step_is_cut_where_a_sample_was_taken():
    steps = cut(plant(FOS, step_minutes=1440), [Reading(8 * HOUR, "fos", 1000)])
    cuts = [(piece.days * 24, len(piece.observations)) for piece in steps[1].pieces]
    assert cuts == [(8, 1), (16, 0)]


@pytest.mark.parametrize(
    ("counts", "modulus", "used"),
    [
        ([81200, 81280, 0, 81440, 81520], None, 3),
        ([81200, 81280, 0, 81440, 81520], 100_000, 3),
        ([81200, 81280, 0, 0, 0, 81600], None, 2),
        ([1200, 1280, 0, 1440, 1520], None, 3),
        ([81200, 81280, 30, 110, 190], None, 3),
        ([1760, 1840, 0, 80, 160], None, 3),
        ([81200, 81280, 999_999, 81440, 81520], None, 3),
        ([65400, 65480, 24, 104], 65_536, 3),
        ([65400, 65480, 24, 104], None, 2),
    ],
)
@pytest.mark.parametrize("step_minutes", [5, 60, 1440])
def test_a_gas_counter_gives_no_flow_but_the_true_one(counts, modulus, used, step_minutes):
    config = plant(COUNTER | {"modulus": modulus}, step_minutes=step_minutes)
    assert flows_m3_per_h(cut(config, series("gas", counts))) == pytest.approx([80] * used)


def test_a_days_total_is_of_23_to_25_hours_and_a_missing_day_is_no_part_of_it():
    hours = np.cumsum([6, 24, 25, 24, 48, 23])
    log = [Reading(int(hour) * HOUR, "gas", 1900.0 + hour) for hour in hours]
    steps = cut(plant(GAS | {"reports": "daily_total"}), log)
    assert [item.days * 24 for item in observed(steps)] == pytest.approx([24, 25, 24, 24, 23])
    assert reasons(steps) == ["no_interval"]


def test_a_probe_is_not_believed_while_it_is_calibrated():
    config = plant(PH, {"name": "cal", "measures": "calibration", "probe": "ph"}, step_minutes=15)
    log = [
        *series("ph", [7.5, 7.6, 4.0, 7.0, 7.4], 15 * MINUTE),
        *series("cal", [0, 1], 20 * MINUTE),
    ]
    steps = cut(config, log)
    assert (values(steps), reasons(steps)) == ([7.5, 7.6, 7.4], ["calibrating"] * 2)
    assert [step.reopened for step in steps] == [(), (), ("ph_offset",), (), ()]
    assert not any(step.alarms for step in steps)


def alarm_days(config, inputs, alarm, days=10):
    steps = cut(config, inputs, days * DAY)
    return [day for day, step in enumerate(steps) if alarm in step.alarms]


def test_a_measured_ratio_raises_an_alarm_until_a_newer_one_clears_it():
    ratio = {"name": "ratio", "measures": "fos_tac_titrated", "std": 0.02, "kind": "lab"}
    log = series("ratio", [0.4, 0.41, np.nan, 0.3], 2 * DAY)
    assert alarm_days(plant(ratio, step_minutes=1440), log, "fos_tac") == [2, 3, 4, 5]


def test_fos_and_tac_raise_the_alarm_together_in_any_units():
    config = plant(FOS, TAC | {"unit": "g/L", "std": 0.1}, step_minutes=1440)
    fos = [Reading(day * DAY, "fos", v) for day, v in [(0, 2000), (2, 4500), (6, 4400), (8, 4000)]]
    tac = [Reading(day * DAY, "tac", v) for day, v in [(0, 10), (4, 12), (6, 12), (8, 9)]]
    assert alarm_days(config, fos + tac, "fos_tac") == [2, 3, 4, 5, 8, 9, 10]


def test_no_other_tank_and_no_probe_clears_what_the_laboratory_found():
    other, lab = PH | {"name": "other", "tanks": ["b"]}, PH | {"name": "lab", "kind": "lab"}
    config = plant(PH, other, lab, tanks=[TANK, TANK | {"name": "b"}], step_minutes=1440)
    healthy = 7.4 + np.arange(11) / 100
    log = [*series("other", healthy, DAY), *series("ph", [7.3, 6.5, 6.6, *healthy[3:]], DAY)]
    log += [Reading(5 * DAY, "lab", 6.7), Reading(8 * DAY, "lab", 7.0)]
    assert alarm_days(config, log, "ph") == [1, 2, 5, 6, 7]


def test_chromatography_does_not_clear_a_titration():
    config = plant(FOS, TAC, FOS | {"name": "gc", "measures": "vfa"}, step_minutes=1440)
    log = [Reading(0, "fos", 4500), Reading(0, "tac", 10_000), Reading(DAY, "gc", 3500)]
    assert alarm_days(config, log, "fos_tac", days=2) == [0, 1, 2]


def every_kind(step_minutes):
    feeds = [
        MAIZE,
        *(SLURRY | {"name": way, "reports": way} for way in ("doses", "daily_total", "totaliser")),
    ]
    sensors = [
        *(GAS | {"name": f"gas_{way}", "reports": way} for way in ("daily_total", "totaliser")),
        GAS | {"name": "gas_mean", "reports": "mean", "interval_minutes": 90},
        *(GAS | {"reports": "on_change"}, CHP, PH, FOS, TAC, CH4 | {"reports": "held"}, CO2, O2),
        {"name": "level", "measures": "gas_store", "std": 5, "consumers": ["gas", "chp"]},
        {"name": "heat", "measures": "temperature"},
        {"name": "cal", "measures": "calibration", "probe": "ph"},
    ]
    return plant(*sensors, feeds=feeds, step_minutes=step_minutes)


def plain(given):
    pieces = [[np.asarray(part).tolist() for part in p[:3]] + list(p[3:6]) for p in given.pieces]
    return repr((pieces, given[2:])), msgpack.packb(given.memory)


@pytest.mark.parametrize("step_minutes", [5, 60, 1440])
def test_any_input_gives_the_same_step_in_any_order_and_after_a_checkpoint(step_minutes):
    config, rng = every_kind(step_minutes), random.Random(step_minutes)
    span_ms, names = 150 * config.step_ms, [*config.channels, "stranger"]
    numbers = [0.0, 1.0, 7.5, 6.0, 38.0, 45.0, 52.0, 300.0, 2000.0, 2100.0, -9999.0, np.nan, 1e308]
    inputs = []
    for _ in range(4000):
        t_ms, name, value = (
            rng.randrange(600) * span_ms // 600,
            rng.choice(names),
            rng.choice(numbers),
        )
        dose = Dose(t_ms, name, value, t_ms + rng.choice([-5, 0, HOUR, 99 * DAY]))
        reading = Reading(t_ms, name, value, rng.choice([None, None, 5.0, 0.0, np.nan]))
        inputs.append(dose if rng.random() < 0.1 else reading)

    intake, memory = Intake(config), {}
    for number, batch in enumerate(batches(config, inputs)):
        untouched, stored = copy.deepcopy(memory), msgpack.unpackb(msgpack.packb(memory))
        assert stored == memory
        given = intake.cut(memory, batch, number == 0)
        shuffled = Batch(batch.t_ms, tuple(rng.sample(batch.inputs, len(batch.inputs))))
        assert plain(intake.cut(stored, shuffled, number == 0)) == plain(given)
        assert memory == untouched
        assert sum(piece.days for piece in given.pieces) * DAY == pytest.approx(
            config.step_ms * bool(number)
        )
        assert set(reasons([given])) <= set(DROP_REASONS)
        assert np.isfinite(values([given])).all()
        for piece in given.pieces:
            assert (np.isfinite(piece.feed_t_per_d) & (piece.feed_t_per_d >= 0)).all()
            assert all(0 <= share < 1 for share in piece.earlier_shares)
        memory = given.memory
        assert len(msgpack.packb(memory)) < 4000
