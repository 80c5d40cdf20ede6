from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.formats.plants import ms, notes, read, values

HALF_HOUR_MS = 1_800_000
AUTUMN = [f"29.10.2023 {t}" for t in ("01:30", "02:00", "02:30", "02:00", "02:30", "03:00")]
AUTUMN_UTC = [(ms("2023-10-28T23:30") + i * HALF_HOUR_MS, i) for i in range(6)]


def log_of(times, order=None):
    rows = [f"{time};{number}\n" for number, time in enumerate(times)]
    return "time;q_gas\n" + "".join(rows[i] for i in order or range(len(rows)))


@pytest.mark.parametrize(
    "order",
    [None, [5, 4, 3, 2, 1, 0], [0, 1, 3, 2, 4, 5]],
    ids=["logged", "newest first", "sorted"],
)
def test_the_hour_that_autumn_repeats(tmp_path, order):
    log = read(tmp_path, log_of(AUTUMN, order), zone="Europe/Berlin")
    assert values(log)["q_gas"] == AUTUMN_UTC


def test_each_name_of_a_long_log_repeats_the_hour(tmp_path):
    rows = [f"{t};{name};{i}\n" for name in ("q_gas", "ph") for i, t in enumerate(AUTUMN)]
    log = read(tmp_path, "time;channel;value\n" + "".join(rows), zone="Europe/Berlin")
    assert values(log) == {"q_gas": AUTUMN_UTC, "ph": AUTUMN_UTC}


def test_a_repeated_hour_that_was_shuffled_is_not_guessed(tmp_path):
    log = read(tmp_path, log_of(AUTUMN, [4, 0, 1, 5, 2, 3]), zone="Europe/Berlin")
    assert values(log)["q_gas"] == [AUTUMN_UTC[0], AUTUMN_UTC[5]]
    assert notes(log).count("repeated out of order") == 4


def test_the_hour_that_spring_skips(tmp_path):
    times = ["31.03.2024 01:59", "31.03.2024 02:30", "31.03.2024 03:00"]
    log = read(tmp_path, log_of(times), zone="Europe/Berlin")
    assert values(log)["q_gas"] == [(ms("2024-03-31T00:59"), 0), (ms("2024-03-31T01:00"), 2)]
    assert "line 3: left out, since its time '31.03.2024 02:30' is skipped" in notes(log)


@settings(derandomize=True, max_examples=6, deadline=None)
@given(
    zone=st.sampled_from(["Europe/Berlin", "America/Chicago", "Australia/Lord_Howe", "Asia/Kabul"]),
    pattern=st.sampled_from(
        ["%d.%m.%Y %H:%M", "%m/%d/%Y %I:%M %p", "%d/%m/%y %H:%M:%S", "%FT%T%z"]
    ),
    start=st.integers(1_500_000_000 // 60, 1_700_000_000 // 60),
)
def test_a_year_on_any_wall_clock_comes_back_in_utc(tmp_path_factory, zone, pattern, start):
    seconds = range(60 * start, 60 * start + 366 * 86_400, 1800)
    times = [datetime.fromtimestamp(t, UTC).astimezone(ZoneInfo(zone)) for t in seconds]
    log = read(tmp_path_factory.mktemp("log"), log_of(f"{t:{pattern}}" for t in times), zone=zone)
    assert values(log)["q_gas"] == [(1000 * t, i) for i, t in enumerate(seconds)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2025-04-03T06:00:01.25Z", "2025-04-03T06:00:01.250"),
        ("2025-04-03 06:00:00-0430", "2025-04-03T10:30"),
        ("2025-04-03 24:00", "2025-04-04T00:00"),
        ("2025/04/03 12:05 AM", "2025-04-03T00:05"),
        ("03.04.2025, 06:00 MESZ", "2025-04-03T04:00"),
        ("20250403 6:00", "2025-04-03T06:00"),
        ("1743652800.5", "2025-04-03T04:00:00.500"),
    ],
)
def test_forms_of_a_time(tmp_path, text, expected):
    assert values(read(tmp_path, log_of([text]), zone="UTC"))["q_gas"] == [(ms(expected), 0)]


def test_a_midnight_may_be_written_as_its_date(tmp_path):
    log = read(tmp_path, log_of(["2025-04-03 23:00", "2025-04-04", "2025-04-04 1:00"]), zone="UTC")
    assert values(log)["q_gas"][1] == (ms("2025-04-04T00:00"), 1)


def test_an_empty_time_of_day_is_no_midnight(tmp_path):
    text = "date;time;q_gas\n2025-04-03;10:00;1\n2025-04-03;;2\n2025-04-03;12:00;3\n"
    log = read(tmp_path, text, zone="UTC")
    assert [value for _, value in values(log)["q_gas"]] == [1, 3]
    assert "line 3: left out" in notes(log)


@pytest.mark.parametrize(("date_format", "day"), [("%d/%m/%Y", "04-03"), ("%m/%d/%Y", "03-04")])
def test_a_named_order_of_day_and_month(tmp_path, date_format, day):
    log = read(tmp_path, log_of(["03/04/2025 06:00Z"]), date_format=date_format)
    assert log.first_ms == ms(f"2025-{day}T06:00")


@pytest.mark.parametrize(
    "bad",
    [
        *("Total", "", "2025-04-31T05:00Z", "2025-04-03T25:00Z", "2025-04-03T05:0", "17"),
        *("2052-04-03T05:00Z", "1970-01-01T00:00:00Z", "9999-12-31T00:00Z", "2025-04-03 05:00"),
    ],
)
def test_a_row_with_a_bad_time_is_left_out_and_named(tmp_path, bad):
    text = log_of(["2025-04-03T04:00Z", bad, "2025-04-03T06:00Z"]).replace("\n", "\n\n", 1)
    log = read(tmp_path, "Title\n" + text)
    first, last = ms("2025-04-03T04:00"), ms("2025-04-03T06:00")
    assert values(log)["q_gas"] == [(first, 0), (last, 2)]
    assert (log.first_ms, log.last_ms) == (first, last)
    assert f"line 5: left out, since its time {bad!r}" in notes(log)


def test_a_row_is_no_stray_if_another_file_is_near_it(tmp_path):
    far_apart = log_of(["2022-01-01T00:00Z", "2024-01-01T00:00Z"])
    log = read(tmp_path, far_apart, "time,ph\n2022-06-01T00:00Z,7\n2023-06-01T00:00Z,7\n")
    assert len(values(log)["q_gas"]) == 2
