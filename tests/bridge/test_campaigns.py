"""A backlog and a fleet, at a small size. The other campaigns run with the manual's commands."""

import asyncio

from tests.benchmarks.bus import backlog, fleet


def test_a_backlog_larger_than_the_buffer_drains(tmp_path):
    assert asyncio.run(backlog(tmp_path, 2500))["memory_mb"] < 500


def test_one_node_serves_a_folder_of_plants(tmp_path):
    assert asyncio.run(fleet(tmp_path, 3, rounds=1))["memory_mb"] < 1000
