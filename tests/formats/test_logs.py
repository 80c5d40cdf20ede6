"""The same readings, saved in many ways."""

import gzip
from datetime import date

import numpy as np
import pandas as pd
import pytest

from digesta.formats.logs import sheets
from digesta.formats.logs.reader import read_logs
from digesta.formats.plant_file import parse_plant
from tests.formats.plants import ms, notes, plant_tables, read, values

SIX, SEVEN = ms("2025-04-03T04:00"), ms("2025-04-03T05:00")
EXPECTED = {"q_gas": [(SIX, 1812.5), (SEVEN, 1790.0)], "ph": [(SIX, 7.62)]}
CLEAN = "time,q_gas,ph\n2025-04-03T04:00:00Z,1812.5,7.62\n2025-04-03T05:00:00Z,1790,\n"
SAVED = {
    "clean": CLEAN,
    "german": "Zeit;q_gas;ph\n03.04.2025 06:00;1.812,5;7,62\n03.04.2025 07:00;1.790;\n",
    "german with points": "Zeit;q_gas;ph\n03.04.2025 06:00;1812.5;7.62\n3.4.25 7:00;1790;\n",
    "date and time": "Datum;Zeit;q_gas;ph\n03.04.2025;6:00;1 812,5;7,62\n03.04.2025;07:00;1790\n",
    "parts": "Year,Month,Day,Hour,q_gas,ph\n2025,4,3,6,1812.5,7.62\n2025.0,4.0,3.0,7.0,1790,\n",
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " , "),
    "trailing separator": CLEAN.replace("Z,1812.5,7.62", "Z,1812.5,7.62,"),
    "quoted thousands": CLEAN.replace("1812.5", '"1,812.5"'),
    "exponent": CLEAN.replace("1812.5", "1.8125E+03"),
    "case and units": CLEAN.replace("time,q_gas,ph", 'Time (UTC),"Q Gas\n[Nm³/d]",pH [-]'),
    "title": "sep=,\nPlant log\nDate:,2025-04-03\n\n" + CLEAN,
    "empty rows": CLEAN.replace("7.62\n", "7.62\n\n,,\n  \n") + ",,\n\n",
    "unsorted": "ph,q_gas,time\n,1790,2025-04-03 05:00Z\n7.62,1812.5,2025-04-03T06:00+02:00\n",
    "shared times": CLEAN.replace("1812.5,", "1812.5,\n2025-04-03T04:00:00Z,1812.5,"),
    "unix": "timestamp,q_gas,ph\n1743652800,1812.5,7.62\n1743656400000,1790,\n",
    "month names": 'time,q_gas,ph\n3-Apr-25 6:00 AM,1812.5,7.62\n"April 3, 2025 7:00 am",1790,\n',
    "long": "Time;Tag;Value;Unit\n03.04.2025 07:00;q_gas;1790;m3/d\n"
    "03.04.2025 06:00;pH;7,62;\n03.04.2025 06:00;Q_GAS;1812,5;m³/d\n",
}


@pytest.fixture(params=[400_000, 1], ids=["whole", "row by row"])
def _any_chunks(request, monkeypatch):
    monkeypatch.setattr(sheets, "CHUNK_CELLS", request.param)


@pytest.mark.usefixtures("_any_chunks")
@pytest.mark.parametrize("way", SAVED)
def test_the_way_of_saving_changes_nothing(tmp_path, way):
    log = read(tmp_path, SAVED[way], zone="Europe/Berlin")
    assert (values(log), log.first_ms, log.last_ms, notes(log)) == (EXPECTED, SIX, SEVEN, "")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_a_named_encoding_and_a_mapped_column(tmp_path, encoding):
    text = CLEAN.replace("q_gas", "Gas Fermenter Süd [m³/d]")
    log = read(tmp_path, text, encoding=encoding, columns={"q_gas": "gas fermenter süd"})
    assert values(log) == EXPECTED


def test_a_packed_file(tmp_path):
    (tmp_path / "log.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    assert values(read(tmp_path, tmp_path / "log.csv.gz")) == EXPECTED


@pytest.mark.parametrize("decimal", ".,")
def test_every_digit_is_read_exactly(tmp_path, decimal):
    numbers = np.exp(np.random.default_rng(0).uniform(-30, 30, 2000)).tolist()
    rows = (f"{1743652800 + i};{x!r}\n".replace(".", decimal) for i, x in enumerate(numbers))
    assert read(tmp_path, "time;q_gas\n" + "".join(rows)).series["q_gas"].values.tolist() == numbers


def test_the_decimal_mark_may_show_only_late(tmp_path, monkeypatch):
    monkeypatch.setattr(sheets, "CHUNK_CELLS", 30)
    rows = "".join(f"{1743652800 + i};1.812\n" for i in range(50))
    log = read(tmp_path, f"time;q_gas\n{rows}1743652900;1.812,5\n")
    assert log.series["q_gas"].values.tolist() == [1812] * 50 + [1812.5]


def test_several_files_are_merged_and_a_later_value_corrects(tmp_path):
    lab = "Datum;tac;ph\n03.04.2025;9.500;\n03.04.2025;;\n04.04.2025;9.450,5;\n"
    correction = "time,ph\n2025-04-03T04:00Z,7.26\n"
    log = read(tmp_path, CLEAN, lab, correction, zone="Europe/Berlin")
    tac = [(ms("2025-04-03T06:00"), 9500), (ms("2025-04-04T06:00"), 9450.5)]
    assert values(log) == EXPECTED | {"ph": [(SIX, 7.26)], "tac": tac}
    assert (
        notes(log) == "ph: 1 replaced by a later row of that time, first at 2025-04-03T04:00:00Z."
    )


TIMES = pd.date_range("2025-04-03 06:00", periods=2, freq="h", tz="Europe/Berlin", unit="s")


@pytest.mark.usefixtures("_any_chunks")
@pytest.mark.parametrize("as_index", [False, True])
@pytest.mark.parametrize("times", [TIMES, TIMES.as_unit("ns"), TIMES.tz_localize(None)])
def test_a_data_frame(tmp_path, as_index, times):
    frame = pd.DataFrame({"q_gas": [1812.5, 1790], "ph": pd.array([7.62, None], "Float64")})
    frame = frame.set_index(times) if as_index else frame.assign(time=times)
    untouched = frame.copy()
    assert values(read(tmp_path, frame, zone="Europe/Berlin")) == EXPECTED
    pd.testing.assert_frame_equal(frame, untouched)


@pytest.mark.parametrize("times", [[TIMES[0], pd.NaT], [SIX, np.nan]], ids=["stamps", "Unix ms"])
def test_a_data_frame_with_a_time_missing(tmp_path, times):
    log = read(tmp_path, pd.DataFrame({"time": times, "ph": [7.62, 7.5]}))
    assert values(log) == {"ph": EXPECTED["ph"]}
    assert "line 1: left out" in notes(log)


def test_a_log_of_days_with_means_and_a_column_that_ends(tmp_path):
    text = (
        "Year,Month,Day,Grease,Waste,Dig1-pH,Dig2-pH,Biogas,SRT\n"
        "2020,3,7,11,0,7.0,7.5,100,20\n"
        "2020,3,8,12,22,7.0,,101,20\n"  # Summer time begins on this day.
    )
    eighth = date(2020, 3, 8)
    columns = {
        "feed": [{"column": "Grease", "before": eighth}, {"column": "Waste", "since": eighth}],
        "ph": {"column": ["Dig1-pH", "Dig2-pH"], "at": "08:00"},
        "q_gas": "Biogas",
    }
    log = read(tmp_path, text, zone="America/Chicago", columns=columns)
    assert values(log) == {
        "feed": [(ms("2020-03-07T06:00"), 11), (ms("2020-03-08T06:00"), 22)],
        "ph": [(ms("2020-03-07T14:00"), 7.25)],
        "q_gas": [(ms("2020-03-08T06:00"), 100), (ms("2020-03-09T05:00"), 101)],
    }
    assert (log.first_ms, log.last_ms) == (ms("2020-03-07T06:00"), ms("2020-03-09T05:00"))
    assert notes(log).endswith("no channel (1): 'SRT'.")


def test_a_daily_total_covers_the_day_of_its_time_and_may_be_headed_per_day(tmp_path):
    tables = plant_tables(log={"zone": "Europe/Berlin"})
    tables["feeds"][0] |= {"reports": "daily_total", "unit": "m3"}
    tables["sensors"] = [{"name": "t1", "measures": "temperature"}]
    text = "time;feed [m³/d];T1 [°C]\n30.03.2025 23:59;12;41\nSum;12;\n31.03.2025 00:30;13;\n"
    (tmp_path / "log.csv").write_text(text, "utf-8")
    assert values(read_logs([tmp_path / "log.csv"], parse_plant(tables))) == {
        "feed": [(ms("2025-03-29T23:00"), 12), (ms("2025-03-30T22:00"), 13)],
        "t1": [(ms("2025-03-30T21:59"), 41)],
    }


@pytest.mark.usefixtures("_any_chunks")
def test_text_is_missing_and_counted_while_numbers_pass_as_they_are(tmp_path):
    cells = ["1800.5", "---", "#NV", "null", "NaN", "inf", "<0.5", "1800,5", "-9999", "1801"]
    rows = "".join(f"{1743652800 + i};{cell}\n" for i, cell in enumerate(cells))
    log = read(tmp_path, "time;q_gas\n" + rows)
    assert [value for _, value in values(log)["q_gas"]] == [1800.5, -9999, 1801]
    assert "'q_gas': 2 dropped as no number, first '<0.5' in line 8" in notes(log)
    assert "'q_gas': 5 dropped as text that marks a missing value" in notes(log)
    assert "The logs have no values of ph, ts, tac, feed." in log.notes
