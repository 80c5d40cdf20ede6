"""Workbooks give what Excel shows."""

import zipfile
from datetime import date, datetime, time

import pytest
from openpyxl import Workbook

from digesta.base.errors import InputError
from tests.formats.plants import ms, notes, read, values

SIX, SEVEN = ms("2025-04-03T04:00"), ms("2025-04-03T05:00")
EXPECTED = {"q_gas": [(SIX, 1812.5), (SEVEN, 1790.0)], "ph": [(SIX, 7.62)]}


def saved(folder, *rows, **formats):
    """`formats` is by cell."""
    book = Workbook()
    for row in rows:
        book.active.append(row)
    for cell, cell_format in formats.items():
        book.active[cell].number_format = cell_format
    book.save(folder / "log.xlsx")
    return folder / "log.xlsx"


def test_a_workbook_with_several_sheets(tmp_path):
    book = Workbook()
    book.active.append(["Read me"])
    online, lab = book.create_sheet("Online"), book.create_sheet("Lab")
    for row in (
        ["April"],
        [],
        ["Date", "Time", "q_gas", "pH"],
        [date(2025, 4, 3), time(6), 1812.5, "7,62"],
        [],
        [date(2025, 4, 3), datetime.fromisoformat("2025-04-03T06:59:59.997"), 1790, "#N/A"],
    ):
        online.append(row)
    lab.append(["Date", "tac", "ts"])
    lab.append([date(2025, 4, 3), 9500, 0.081])
    lab["C2"].number_format = "0.0%"
    book.save(tmp_path / "log.xlsx")

    log = read(tmp_path, tmp_path / "log.xlsx", zone="Europe/Berlin")
    days = {"tac": [(ms("2025-04-03T06:00"), 9500)], "ts": [(ms("2025-04-03T22:00"), 8.1)]}
    assert values(log) == EXPECTED | days
    assert "sheet Sheet: no column is a channel" in notes(log)
    assert values(read(tmp_path, tmp_path / "log.xlsx", zone="Europe/Berlin", sheet="Lab")) == days


@pytest.mark.parametrize(
    ("stored", "cell_format"),
    [
        *((0.081, text) for text in ("0%", r"0.0\ %", "0.0 %", "#.#%", "0.0%_)", "0%;[Red]-0%")),
        *((8.1, text) for text in ("General", '0.0"%"', r"0.0\%", '0.0" % FM"', "0.0_%")),
    ],
)
def test_a_percentage_is_read_as_it_is_shown(tmp_path, stored, cell_format):
    path = saved(tmp_path, ["time", "ts"], ["2025-04-03T04:00Z", stored], B2=cell_format)
    assert values(read(tmp_path, path)) == {"ts": [(SIX, 8.1)]}


@pytest.mark.parametrize(
    ("cell_format", "expected"),
    [
        ("dd.mm.yyyy hh:mm", "2025-04-03T00:00"),
        ("dd.mm.yyyy", "2025-04-04T00:00"),
        ("[$-de-CH]dd.mm.yyyy", "2025-04-04T00:00"),
    ],
)
def test_a_day_is_told_from_a_midnight(tmp_path, cell_format, expected):
    path = saved(tmp_path, ["time", "q_gas"], [date(2025, 4, 3), 1], A2=cell_format)
    assert values(read(tmp_path, path, zone="UTC")) == {"q_gas": [(ms(expected), 1)]}


def test_lines_are_counted_as_excel_counts_them(tmp_path):
    rows = ["April"], ["time", "ph"], [], [SIX, 7.62], [], ["Mean", 7.62]
    log = read(tmp_path, saved(tmp_path, *rows, XFD2="0.0", B900="0.0"))
    assert values(log) == {"ph": EXPECTED["ph"]}
    assert "line 6: left out, since its time 'Mean'" in notes(log)


@pytest.mark.parametrize("damage", [b"<v>7,62</v>", b"<v>7.62"])
@pytest.mark.parametrize("rows_before", [0, 200])
def test_a_damaged_sheet_is_named(tmp_path, damage, rows_before):
    path = saved(tmp_path, ["time", "ph"], *[[SIX, 7]] * rows_before, [SEVEN, 7.62])
    with zipfile.ZipFile(path) as whole, zipfile.ZipFile(tmp_path / "bad.xlsx", "w") as bad:
        for name in whole.namelist():
            bad.writestr(name, whole.read(name).replace(b"<v>7.62</v>", damage))
    with pytest.raises(InputError, match=r"bad\.xlsx is no readable workbook"):
        read(tmp_path, tmp_path / "bad.xlsx")
