"""The long campaigns of tests/benchmarks, at a small size. Each makes its own assertions."""

import asyncio

from tests.benchmarks.bus import backlog, fleet
from tests.benchmarks.bus_fuzz import fuzz
from tests.benchmarks.bus_kills import STEPS_PER_LIFE, campaign


def test_kills_under_load_change_nothing(tmp_path):
    assert campaign(tmp_path, kills=4)["identical_steps"] == 4 * STEPS_PER_LIFE


def test_fuzzed_messages_crash_nothing_and_add_no_series(tmp_path):
    counts = fuzz(tmp_path, rounds=25)
    assert all(counts[kind] for kind in ("steps", "accepted", "invalid", "malformed", "unmapped"))


def test_a_backlog_larger_than_the_buffer_drains(tmp_path):
    assert asyncio.run(backlog(tmp_path, 2500))["memory_mb"] < 500


def test_one_node_serves_a_folder_of_plants(tmp_path):
    assert asyncio.run(fleet(tmp_path, 3, rounds=1))["memory_mb"] < 1000
