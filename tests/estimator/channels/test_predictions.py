"""What the filter expects of each kind of channel, against a true plant that is read by hand."""

import numpy as np
import pytest

from digesta.estimator import Estimator, Reading
from digesta.plant import KINETIC
from tests.estimator.channels.plants import (
    DAY,
    EXACT,
    GAS,
    HOUR,
    MAIZE,
    MINUTE,
    PH,
    SLURRY,
    TANK,
    Truth,
    batches,
    estimates,
    innovations,
    plant,
    series,
)

SURE = EXACT | {"kinetics": {"std": 0}, "slow_noise_per_sqrt_day": 0}
FEEDS = [feed | {"error_relative": 0} for feed in (MAIZE, SLURRY)]
DEAF = {"std": 1e6}
"""Such a sensor is predicted, but teaches the filter nothing."""
CHP = {"name": "chp", "measures": "chp_power", "efficiency": 0.4}


def sure_plant(*sensors, **settings):
    return plant(*sensors, feeds=FEEDS, filter=SURE, **settings)


@pytest.fixture(scope="module")
def truth():
    """Four days in quarters of an hour, on a maize ration that changes sharply every day."""
    maize = np.repeat([10, 40, 0, 25], 96)
    return Truth(sure_plant(), np.column_stack([maize, np.full(len(maize), 15)]), 15 * MINUTE)


def assert_predicted(config, truth, readings, count, rel=1e-3, channel="gas"):
    results = estimates(config, [*truth.feed_log(), *readings], start=truth.start)
    found = innovations(results, channel)
    assert len(found) == count
    assert [item.predicted for item in found] == pytest.approx([i.value for i in found], rel=rel)


@pytest.mark.parametrize("step_minutes", [60, 1440])
def test_a_days_mean_in_cubic_feet_is_predicted_across_steps(truth, step_minutes):
    edges = np.arange(24, 385, 96)
    cubic_feet_per_minute = np.diff(truth.gas_m3[edges]) / 40.776
    log = [Reading(6 * HOUR, "gas", 50), *series("gas", cubic_feet_per_minute, DAY, 30 * HOUR)]
    meter = GAS | DEAF | {"reports": "mean", "interval_minutes": 1440, "unit": "ft3/min"}
    config = sure_plant(meter, step_minutes=step_minutes)
    assert_predicted(config, truth, log, 3)
    assert_predicted(config, truth, log[:2] + log[3:], 2, rel=0.01)


@pytest.mark.parametrize(("step_minutes", "count"), [(15, 384), (60, 96), (1440, 96)])
def test_means_shorter_than_a_step(truth, step_minutes, count):
    log = series("gas", np.diff(truth.gas_m3) * 4, 15 * MINUTE, 15 * MINUTE)
    meter = GAS | DEAF | {"reports": "mean", "interval_minutes": 15, "unit": "m3/h"}
    config = sure_plant(meter, step_minutes=step_minutes)
    assert_predicted(config, truth, log, count)
    if step_minutes == 60:
        assert_predicted(config, truth, log[1::20], 20)


@pytest.mark.parametrize("step_minutes", [60, 1440])
def test_a_wet_warm_totaliser_that_is_read_between_steps(truth, step_minutes):
    reference = {"temperature_c": 35, "wet": True}
    meter = GAS | DEAF | {"reports": "totaliser", "reference": reference, "modulus": 4096}
    log = truth.readings("gas", (1000 + truth.gas_m3 / 0.837) % 4096, every=13)
    assert_predicted(sure_plant(meter, step_minutes=step_minutes), truth, log, 29, rel=2e-3)


def test_an_engines_power_is_a_methane_meter(truth):
    log = truth.readings("chp", truth.output("q_ch4") * 500 / 3009, every=4)
    assert_predicted(sure_plant(CHP | {"std": 100}), truth, log, 97, channel="chp")


@pytest.mark.parametrize("engine", [False, True])
def test_behind_a_store_production_is_consumption_plus_the_change_of_level(truth, engine):
    """The consumer runs in daylight only, so its own readings say nothing of the production."""
    drawn_m3 = np.concatenate([[0], np.tile(np.repeat([0, 48, 0], [24, 48, 24]), 4).cumsum()])
    level = 40 + (truth.gas_m3 - drawn_m3) / 100
    consumer = GAS | {"name": "burnt", "reports": "totaliser"}
    burnt = truth.readings("burnt", drawn_m3, every=4)
    if engine:
        consumer = CHP | {"name": "burnt", "std": 5}
        ch4_m3_per_d = np.diff(drawn_m3) * 96 * truth.output("ch4_percent")[1:] / 100
        burnt = series("burnt", ch4_m3_per_d * 0.4 * 9.97 / 24, 15 * MINUTE, 15 * MINUTE)
    store = {"name": "gas", "measures": "gas_store", "consumers": ["burnt"]} | DEAF
    config = sure_plant(store | {"unit": "%", "capacity_m3": 10_000}, consumer)
    inputs = [*truth.feed_log(), *burnt, *truth.readings("gas", level, every=4)]
    results = estimates(config, inputs, start=truth.start)
    errors_m3 = [100 * (item.value - item.predicted) for item in innovations(results, "gas")]
    assert errors_m3 == pytest.approx([0] * 16, abs=25 if engine else 1)  # of about 600 each
    assert not innovations(results, "burnt")


def test_a_measured_temperature_drives_the_model():
    config = sure_plant(GAS | DEAF, {"name": "heat", "measures": "temperature", "unit": "degF"})
    cooled = Truth(config, [[10, 15]] * 72, at=[30.0])
    gas = cooled.readings("gas", cooled.output("q_gas"))[24:]
    inputs = [*cooled.feed_log(), *gas]
    told = estimates(config, inputs + series("heat", [86] * 73), start=cooled.start)
    blind = estimates(config, inputs, start=cooled.start)
    errors = [[i.predicted / i.value - 1 for i in innovations(run, "gas")] for run in (told, blind)]
    assert np.abs(errors[0]).max() < 0.015
    assert np.mean(errors[1]) > 0.08


@pytest.mark.parametrize(
    ("measures", "unit", "usual"), [("substrate_cod", "mg/L", 130_000), ("substrate_vs", "%", 6.25)]
)
def test_an_analysis_of_a_substrate_reads_its_strength(measures, unit, usual):
    waste = {"cod": {"total_kg_m3": 130, "carbohydrate": 0.3, "protein": 0.2, "lipid": 0.4}}
    sensor = {"name": "lab", "measures": measures, "feed": "maize", "unit": unit, "kind": "lab"}
    sensor |= {"std": usual / 1000} | ({"nominal": usual} if unit == "%" else {})
    feeds = [MAIZE | {"substrate": "waste"}, SLURRY]
    config = plant(sensor, feeds=feeds, substrates={"waste": waste})
    results = estimates(config, series("lab", [1.2 * usual] * 3))
    assert innovations(results, "lab")[0].predicted == pytest.approx(usual, rel=0.05)
    row = Estimator(config).layout.index["maize_strength"]
    assert results[-1].mean[row] == pytest.approx(1.2, abs=0.01)


def test_parallel_tanks_under_one_meter_keep_their_own_states():
    tanks = [TANK | {"liquid_volume_m3": 750}, TANK | {"name": "b", "liquid_volume_m3": 750}]
    acids = {"measures": "vfa", "unit": "g/L", "std": 0.05, "std_relative": 0.05, "kind": "lab"}
    sensors = [GAS | {"tanks": ["a", "b"]}, *(acids | {"name": t, "tanks": [t]} for t in "ab")]
    config = plant(*sensors, tanks=tanks, step_minutes=360)
    kinetics = np.ones((2, 26, 1))
    kinetics[1, KINETIC["k_m_ac"]] = 0.25
    truth = Truth(config, [[10, 15]] * 40, 6 * HOUR, lambda tick: kinetics if tick > 12 else None)
    inputs = truth.feed_log() + truth.readings(
        "gas", truth.output("q_gas") + truth.output("q_gas", 1)
    )
    for tank, name in enumerate("ab"):
        inputs += truth.readings(name, truth.output("vfa", tank))
    last = estimates(config, inputs)[-1]
    assert truth.output("vfa", 1)[-1] > 5 * truth.output("vfa")[-1]
    for tank, prefix in enumerate(["", "b."]):
        for name in ("vfa", "q_gas"):
            true = truth.output(name, tank)[-1]
            # 0.05 g/L is the noise that the laboratory declares.
            assert last.derived[prefix + name][0] == pytest.approx(true, rel=0.15, abs=0.05)
    gas = innovations([last], "gas")[0]
    assert gas.predicted == pytest.approx(gas.value, rel=0.03)


def test_a_calibration_reopens_the_probes_offset_and_no_other():
    config = plant(
        PH, PH | {"name": "hand"}, {"name": "cal", "measures": "calibration", "probe": "ph"}
    )
    ph = 7.5 + 0.002 * (np.arange(30) % 2)
    inputs = [*series("hand", ph), *series("ph", ph + 0.25 * (np.arange(30) < 24))]
    estimator = Estimator(config)
    offset = estimator.layout.index["ph_offset"]
    for calibrations, jump in (([Reading(23 * HOUR + 1, "cal", 1)], -0.25), ([], None)):
        results = [e for _, e in estimator.run(batches(config, inputs + calibrations))]
        assert results[24].innovations[0].gated == (jump is None)
        if jump:
            moved = results[24].mean[offset] - results[23].mean[offset]
            assert moved == pytest.approx(jump, abs=0.05)


def test_a_guessed_feed_widens_the_band_although_a_steps_errors_average_out():
    config = plant()
    reported = [*series("maize", [10] * 96), *series("slurry", [15] * 96)]
    known, guessed = (
        estimates(config, log, 4 * DAY)[-1].derived["q_gas"]
        for log in (reported, [item for item in reported if item.t_ms == 0])
    )
    assert guessed[0] == pytest.approx(known[0], rel=0.03)
    assert guessed[1] > 1.3 * known[1]
