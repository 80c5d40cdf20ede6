"""Ticks, late input and wrong times, without a broker."""

import numpy as np
import pytest

from digesta.bridge import offline as stored
from digesta.estimator import Estimator
from digesta.estimator.readings import Dose
from digesta.formats.plant_file import parse_plant
from tests.bridge.desk import Desk
from tests.bridge.plants import HOUR, START, numbers, offline, quick_plant, rows, tables, ticked

DAY = 24 * HOUR
PLANT, WALL = quick_plant(), quick_plant(clock="wall")


@pytest.fixture
def desk(tmp_path):
    return Desk(PLANT, tmp_path)


def ph(t, value=7.4, **more):
    return "reading/ph", {"t": t, "value": value, **more}


def test_many_steps_before_the_first_tick_are_all_estimated(desk):
    data = rows(80, start=START + 600)
    desk.send(*(("readings", row) for row in data), ("tick", {"t": START}))
    assert desk.settle() == {}
    assert desk.send(("tick", {"t": START + 80 * HOUR})).settle() == offline(PLANT, data)


def test_only_ticks_move_the_watermark(desk):
    desk.send(*ticked(rows(2)), ph(START + 5 * HOUR), ("tick", {"t": START + 3 * HOUR - 1}))
    assert list(desk.settle()) == [START, START + HOUR, START + 2 * HOUR]
    silent = desk.out["estimate"][-1]
    assert silent["dof"] == 0
    assert "predicted" in silent["flags"]


def test_a_lab_result_from_the_morning_gives_the_afternoon_estimate_of_time_order(desk):
    data = rows(15)
    lab = {"id": "S1", "t": START + 8 * HOUR, "values": {"fos": 2500}, "std": {"fos": 100}}
    before = desk.send(*ticked(data)).settle()
    assert desk.send(("lab", lab)).settle() == offline(PLANT, [*data, lab]) != before
    revised = [(m["t"], m["rev"]) for m in desk.out["revision"]]
    assert revised == [(START + hour * HOUR, 1) for hour in range(8, 15)]
    assert desk.out["estimate"][-1]["rev"] == desk.out["covariance"][-1]["rev"] == 1
    desk.out.assert_monotonic()

    desk.send(("lab", lab | {"id": "S0", "t": START - 14 * DAY}), ph(START - 35 * HOUR))
    assert desk.metric("inputs_total", outcome="too_late") == 2
    assert desk.plan() is None


def test_corrections_replace_and_withdraw_and_nothing_counts_twice(desk):
    data = rows(30)
    lab = {"id": "S1", "t": START + 3 * HOUR, "values": {"fos": 2500}}
    fixed = lab | {"t": START + 20 * HOUR, "values": {"fos": 1800}, "rev": 1}
    desk.send(*ticked(data)).settle()
    desk.send(("lab", lab), ("lab", lab), ("lab", lab | {"values": {"fos": 1}})).settle()
    assert desk.send(("lab", fixed), ("lab", lab)).settle() == offline(PLANT, [*data, fixed])
    outcomes = {"late": 2, "duplicate": 1, "conflict": 2}
    assert {o: desk.metric("inputs_total", channel="fos", outcome=o) for o in outcomes} == outcomes
    withdrawn = fixed | {"values": {"fos": None}, "rev": 2}
    assert desk.send(("lab", withdrawn)).settle() == offline(PLANT, data)
    totals = desk.out["diagnostics"][-1]["totals"]
    assert (totals["step"][1], totals["channels"]["ph"][1]) == (90, 30)
    assert desk.metric("steps_total", kind="first") == 30


def test_input_that_arrives_while_its_step_is_in_a_worker_is_not_missed(desk):
    data = rows(5)
    job = desk.send(*ticked(data[:2] + data[3:])).plan()
    desk.send(("readings", data[2])).finish(job)
    assert desk.settle() == offline(PLANT, data)


def test_late_inputs_share_one_rewind(tmp_path):
    desk, data = Desk(quick_plant(coalesce_seconds=2), tmp_path), rows(6)
    desk.send(*ticked(data[:2] + data[4:])).settle()
    for row in data[2:4]:
        assert desk.send(("readings", row)).plan() is None
        desk.now += 1
    assert desk.settle() == offline(PLANT, data)
    assert {message["rev"] for message in desk.out["revision"]} == {1}


def test_a_slow_sensor_clock_gets_one_deep_rewind_in_twelve_steps(tmp_path):
    desk = Desk(WALL, tmp_path)
    desk.tick(START).tick(START + 20 * HOUR).settle()
    for hour in range(21, 46):
        desk.tick(START + hour * HOUR).send(ph(START + (hour - 20) * HOUR)).settle()
    revised_heads = [m["t"] for m in desk.out["estimate"] if m["rev"]]
    assert revised_heads == [START + hour * HOUR for hour in (20, 32, 44)]
    assert desk.out.last_revisions() == numbers(stored.rerun(WALL, tmp_path))


@pytest.mark.parametrize("config", [PLANT, WALL], ids=["stream", "wall"])
def test_sensors_dated_2099_or_1970_move_nothing(tmp_path, config):
    desk = Desk(config, tmp_path).tick(START)
    before = desk.settle()
    desk.send(ph("2099-01-01T00:00:00Z"), ph(0))
    assert desk.metric("inputs_total", outcome="future") == 1
    assert desk.metric("inputs_total", outcome="too_late") == 1
    assert desk.settle() == before
    assert desk.store.progress.watermark_ms == START * 1000


def test_on_the_wall_clock_only_its_own_ticks_count_and_old_bare_numbers_do_not(tmp_path):
    desk = Desk(WALL, tmp_path).send(("tick", {"t": START}), ("reading/ph", 7.1))
    assert desk.settle() == {}
    desk.tick(START).send(("reading/ph", 7.2), retained=True)
    desk.now += 90
    desk.send(("reading/ph", 7.3)).tick(START + HOUR).settle()
    assert desk.metric("inputs_total", outcome="untimed") == 2
    (used,) = list(stored.history(WALL, tmp_path))[-1].innovations
    assert (used.t_ms, used.value) == ((START + 90) * 1000, 7.3)


def test_in_a_stream_a_bare_number_belongs_to_the_open_step(desk):
    desk.tick(START).send(("reading/ph", 7)).tick(START + HOUR)
    expected = offline(PLANT, [{"t": START + HOUR, "values": {"ph": 7.0}}], first=START)
    assert desk.settle() == expected


def test_readings_wait_out_a_clock_fault_and_are_judged_then(tmp_path):
    desk, data = Desk(WALL, tmp_path), rows(4)
    desk.send(("readings", data[0])).tick(START).settle()
    desk.now = 0
    desk.send(*(("readings", row) for row in data[1:]), ("reading/ph", 7), trusted=False)
    desk.restart()
    desk.ledger.release_held(data[-1]["t"] * 1000)
    assert desk.tick(data[-1]["t"]).settle() == offline(WALL, data)
    assert desk.metric("inputs_total", outcome="untimed") == 1


def test_a_gap_of_over_14_days_finishes_the_run_and_starts_another(desk):
    old, new = rows(4), rows(3, start=START + 20 * DAY)
    desk.send(*(("readings", row) for row in old + new), ("tick", {"t": new[-1]["t"]})).settle()
    runs = list(dict.fromkeys(message["run"] for message in desk.out["estimate"]))
    found = [desk.out.last_revisions(run) for run in runs]
    assert found == [offline(PLANT, old), offline(PLANT, new)]
    assert numbers(stored.history(PLANT, desk.path)) == found[0] | found[1]
    assert numbers(stored.rerun(PLANT, desk.path)) == found[1]


def test_a_second_stream_over_the_same_times_is_a_new_run(desk):
    first, second = rows(5), rows(3, seed=1)
    desk.send(("tick", {"start": "a"}), *ticked(first[:4])).settle()
    outdated = desk.send(*ticked(first[4:])).plan()
    desk.send(("tick", {"start": "b"}), *ticked(second), ("tick", {"start": "b"})).finish(outdated)
    desk.settle()
    assert desk.out.last_revisions("b") == offline(PLANT, second)
    assert desk.out["diagnostics"][-1]["totals"]["step"][1] == 3 * (4 + 3)


def test_a_dose_counts_once_however_often_it_comes(desk):
    data, t = rows(5), START + 1800
    dose = {"id": "d1", "t": t, "t_end": t + 2 * HOUR, "substrate": "feed_cereal", "mass_kg": 400}
    without = desk.send(*ticked(data)).settle()
    desk.send(("feed", dose)).send(("feed", dose), retained=True)
    given = Dose(t * 1000, "feed_cereal", 0.4, (t + 2 * HOUR) * 1000)
    assert desk.settle() == offline(PLANT, data, [given]) != without


def test_a_channel_goes_stale_after_three_intervals(desk):
    desk.send(*ticked(rows(1))).tick(START + 4 * HOUR).settle()
    ages = [message["channels"]["ph"] for message in desk.out["diagnostics"]]
    assert [age["stale"] for age in ages] == [False] * 4 + [True]
    assert {age["last_t"] for age in ages} == {START}


@pytest.mark.parametrize(
    ("sensor", "fresh_hours"),
    [
        ({"measures": "q_gas", "reports": "daily_total", "unit": "m3", "std": 50}, 72),
        ({"measures": "q_gas", "reports": "on_change", "std": 50}, 24),
        ({"measures": "calibration", "probe": "ph"}, 80),
    ],
)
def test_a_channel_that_is_silent_by_design_is_not_stale(tmp_path, sensor, fresh_hours):
    plant = tables()
    plant["sensors"].append({"name": "rare"} | sensor)
    desk = Desk(parse_plant(plant), tmp_path)
    desk.send(("readings", {"t": START, "values": {"rare": 1900}})).tick(START + 80 * HOUR).settle()
    stale = [message["channels"]["rare"]["stale"] for message in desk.out["diagnostics"]]
    assert stale == [hours > fresh_hours for hours in range(81)]


@pytest.mark.parametrize("encoding", ["msgpack", "json"])
def test_the_published_factor_is_the_filters(tmp_path, encoding):
    config = quick_plant(encoding=encoding)
    desk = Desk(config, tmp_path)
    desk.send(*ticked(rows(3))).settle()
    message, (mean, chol) = (
        desk.out["covariance"][-1],
        stored.newest_belief(config, tmp_path).moments(),
    )
    triangle = message["chol"] if encoding == "json" else np.frombuffer(message["chol"], "<f8")
    assert message["n"] == len(Estimator(config).layout.names)
    assert message["x"] == mean.tolist()
    assert list(triangle) == [chol[i, j] for i in range(message["n"]) for j in range(i + 1)]


def test_a_late_lab_result_past_the_limit_raises_the_alarm_at_the_head(desk):
    desk.send(*ticked(rows(30))).settle()
    desk.send(
        ("lab", {"id": "S1", "t": START + HOUR, "values": {"fos": 7000, "tac": 8000}})
    ).settle()
    assert [message["alarms"] for message in desk.out["estimate"][-2:]] == [[], ["fos_tac"]]


def test_a_daily_total_covers_its_local_day_whatever_hour_it_is_stamped(tmp_path):
    plant = tables() | {"log": {"zone": "America/Chicago"}}
    plant["feeds"][1]["reports"] = "daily_total"
    config, data = parse_plant(plant), rows(32)
    evening = {"t": "2023-11-15T23:30:00-06:00", "values": {"feed_solid_manure": 20.0}}
    found = Desk(config, tmp_path).send(*ticked(data), ("readings", evening)).settle()
    assert found == offline(config, [*data, evening | {"t": START + 6 * HOUR}])
