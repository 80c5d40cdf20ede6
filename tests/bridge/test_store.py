"""Damage, limits and changed settings, without a broker."""

import contextlib
import shutil
import sqlite3
from dataclasses import replace

import numpy as np
import pytest

from digesta.base.errors import InputError
from digesta.bridge import offline as stored
from digesta.bridge import outbox, store_files
from tests.bridge.desk import Desk
from tests.bridge.plants import HOUR, START, numbers, offline, quick_plant, rows, ticked

PLANT = quick_plant()
BRIEF = quick_plant(late_reading_hours=12, late_lab_days=1, history_days=2)


def flip_a_bit(desk, table, where="1"):
    db = desk.store.db
    for (data,) in db.execute(f"SELECT data FROM {table} WHERE {where}").fetchall():
        flipped = data[:-3] + bytes([data[-3] ^ 1]) + data[-2:]
        db.execute(f"UPDATE {table} SET data = ? WHERE data = ?", (flipped, data))


def feed(desk, data):
    for first in range(0, len(data), 24):
        desk.send(*ticked(data[first : first + 24])).settle()
    return desk.out.last_revisions()


@pytest.mark.parametrize("first_hour", [19, 12, 0], ids=["the head", "two", "all"])
def test_a_damaged_checkpoint_falls_back_to_the_one_before(tmp_path, first_hour):
    desk, data = Desk(PLANT, tmp_path), rows(22)
    feed(desk, data[:20])
    flip_a_bit(desk, "checkpoints", f"t_ms >= {(START + first_hour * HOUR) * 1000}")
    assert feed(desk, data[20:]) == offline(PLANT, data)
    assert desk.metric("faults_total", kind="corrupt") > 0
    assert not desk.out["revision"]


def test_with_no_sound_checkpoint_and_the_start_pruned_a_new_run_begins(tmp_path):
    desk, data = Desk(BRIEF, tmp_path), rows(100)
    feed(desk, data[:99])
    flip_a_bit(desk, "checkpoints")
    feed(desk, data[99:])
    old, new = dict.fromkeys(message["run"] for message in desk.out["estimate"])
    found = desk.out.last_revisions(new)
    assert min(found) > min(desk.out.last_revisions(old))
    assert found == offline(BRIEF, [row for row in data if row["t"] >= min(found)])


def test_a_damaged_input_is_skipped_and_counted(tmp_path):
    desk, data = Desk(PLANT, tmp_path), rows(3)
    flip_a_bit(desk.send(*ticked(data)), "inputs", f"key = 'reading {(START + HOUR) * 1000} ph'")
    del data[1]["values"]["ph"]
    assert desk.settle() == offline(PLANT, data)
    assert desk.metric("faults_total", kind="corrupt") == 1


@pytest.mark.parametrize("damage", ["truncated", "zeroed", "progress", "outputs"])
def test_an_unreadable_store_is_kept_aside_and_a_new_run_starts(tmp_path, damage):
    desk = Desk(PLANT, tmp_path)
    feed(desk, rows(3))
    run = desk.store.progress.run
    flip_a_bit(desk, "state", f"name = '{damage}'")
    desk.store.close()
    data = desk.path.read_bytes()
    data = {"truncated": data[: len(data) // 2], "zeroed": bytes(len(data))}.get(damage, data)
    desk.path.write_bytes(data)
    desk.restart()
    assert [file.read_bytes() for file in tmp_path.glob("*.damaged-*[0-9]")] == [data]
    assert desk.store.progress.run != run
    assert desk.metric("faults_total", kind="corrupt") == 1


def test_a_commit_that_fails_leaves_no_trace(tmp_path):
    desk, data = Desk(PLANT, tmp_path), rows(4)
    job = desk.send(*ticked(data[:2])).plan()
    desk.store.db.execute("PRAGMA max_page_count = 1")
    with pytest.raises(sqlite3.OperationalError, match="full"):
        desk.finish(job)
    with pytest.raises(sqlite3.OperationalError, match="full"):
        desk.send(*ticked(data[2:]) * 100)
    desk.store.db.execute("PRAGMA max_page_count = 100000")
    assert feed(desk, data[2:]) == offline(PLANT, data)
    assert desk.metric("inputs_total", channel="ph") == 4
    assert desk.out["diagnostics"][-1]["totals"]["step"][1] == 12


def test_new_settings_carry_the_state_over_but_a_new_step_needs_a_reset(tmp_path):
    desk, data = Desk(PLANT, tmp_path), rows(4)
    feed(desk, data[:3])
    desk.store.close()
    assert feed(Desk(BRIEF, tmp_path), data[3:]) == dict([offline(PLANT, data).popitem()])
    with pytest.raises(InputError, match="--reset"):
        Desk(quick_plant(step_minutes=5), tmp_path)


def test_a_store_of_a_later_format_and_a_foreign_file_are_refused(tmp_path):
    desk = Desk(PLANT, tmp_path)
    for pragma, cause in (("user_version", "format 2"), ("application_id", "not a digesta store")):
        with sqlite3.connect(desk.path) as db:
            db.execute(f"PRAGMA {pragma} = 2")
        with pytest.raises(InputError, match=cause):
            desk.restart()
        with pytest.raises(InputError, match=cause):
            list(stored.history(PLANT, tmp_path))


def test_old_history_is_pruned_but_a_rewind_reaches_its_horizon(tmp_path):
    desk, data = Desk(BRIEF, tmp_path), rows(121)
    feed(desk, data)
    lab = {"id": "S1", "t": data[-1]["t"] - 24 * HOUR, "values": {"fos": 2500}}
    expected = offline(BRIEF, [*data, lab])
    desk.send(("lab", lab))
    assert stored.newest_belief(BRIEF, tmp_path).t_ms == data[-1]["t"] * 1000
    assert desk.settle() == expected
    history, again = (numbers(read(BRIEF, tmp_path)) for read in (stored.history, stored.rerun))
    assert again.items() <= history.items() <= expected.items()
    assert 24 < len(again) <= len(history) <= 73
    assert desk.store.one("SELECT count(*) FROM journal") <= 2 * 74


def test_a_flood_cannot_take_the_store_past_its_cap(tmp_path):
    config = quick_plant(store_mib=16)
    desk, data = Desk(config, tmp_path), rows(3)
    feed(desk, data[:2])
    for _ in range(60):
        desk.send(*[("readings", data[0] | {"padding": "x" * 100_000})] * 5)
        assert sum(file.stat().st_size for file in tmp_path.iterdir()) < 16 * 2**20
    assert feed(desk, data[2:]) == offline(config, data)


def test_a_nearly_full_disk_keeps_only_what_a_rewind_needs(tmp_path, monkeypatch):
    config = quick_plant(late_reading_hours=12, late_lab_days=0.5)
    usage = shutil.disk_usage(tmp_path)._replace(free=2**20)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    feed(Desk(config, tmp_path), rows(73))
    assert 12 <= len(list(stored.history(config, tmp_path))) <= 37


def test_a_full_outbox_drops_covariances_first(tmp_path, monkeypatch):
    monkeypatch.setattr(outbox, "LIMIT_BYTES", 100_000)
    desk, data = Desk(PLANT, tmp_path), rows(10)
    desk.finish(desk.send(*ticked(data)).plan())
    desk.deliver()
    assert desk.out.last_revisions() == offline(PLANT, data)
    dropped = desk.metric("faults_total", kind="outbox_dropped")
    assert 0 < dropped == 10 - len(desk.out["covariance"]) < 10


def test_the_outbox_is_counted_through_a_restart_a_rollback_and_its_delivery(tmp_path):
    desk = Desk(PLANT, tmp_path)
    desk.finish(desk.send(*ticked(rows(4))).plan())
    desk.restart()
    with contextlib.suppress(OSError), desk.store.transaction():
        outbox.add(desk.store, [("advice", b"")], outbox.LIMIT_BYTES)
        raise OSError
    desk.finish(desk.send(("tick", {"t": START + 4 * HOUR})).plan())
    assert desk.metric("outbox_messages") == 3 * 5
    desk.deliver()
    assert desk.store.db.execute("SELECT * FROM outbox_size").fetchall() == [(0, 0)]


@pytest.mark.parametrize("failure", ["nan", "raises", "lethal"])
def test_a_step_that_always_fails_is_flagged_and_the_stream_goes_on(tmp_path, failure):
    desk, data = Desk(PLANT, tmp_path), rows(4)
    step = desk.estimator.step

    def failing(belief, batch):
        after, estimate = step(belief, batch)
        if batch.t_ms != data[2]["t"] * 1000 or not batch.inputs:
            return after, estimate
        if failure == "raises":
            raise np.linalg.LinAlgError
        return after, replace(estimate, mean=estimate.mean * np.nan)

    feed(desk, data[:2])
    if failure == "lethal":
        desk.ledger.planner.give_up(desk.send(*ticked(data[2:])).plan(most_steps=1))
    else:
        desk.estimator.step = failing
    assert feed(desk, data[2:]) == offline(PLANT, data[:2] + data[3:])
    flagged = ["step_failed" in message["flags"] for message in desk.out["estimate"]]
    assert flagged == [False, False, True, False]


def test_reading_a_store_that_is_absent_or_empty_says_so(tmp_path):
    with pytest.raises(InputError, match="no store"):
        list(stored.rerun(PLANT, tmp_path))
    Desk(PLANT, tmp_path)
    with pytest.raises(InputError, match="no step yet"):
        stored.newest_belief(PLANT, tmp_path)


def test_a_stream_never_shares_the_default_store_of_a_live_plant():
    folders = {store_files.default_folder(quick_plant(clock=c).bus) for c in ("wall", "stream")}
    assert len(folders) == 2
