"""What is ambiguous or broken stops with a message that names the cause."""

import gzip
import os
import zipfile

import pytest

from digesta.base.errors import InputError
from digesta.formats.log_settings import Log
from digesta.formats.logs import csv_files, workbooks
from tests.formats.plants import read, values

T, LATER = "2025-04-03T04:00Z", "2025-04-03T05:00Z"


@pytest.mark.filterwarnings("ignore:Length of header")
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("time,q_gas\n", "no row has a value"),
        (f"time,Gas\n{T},1\n", "no column is a channel.*'Gas'.*'q_gas'"),
        (f"when,q_gas\n{T},1\n", "no `time` column among 'when'"),
        (f"time,ph,pH\n{T},7,8\n", "two columns are called 'ph'"),
        (f"time,ph (north),ph (south)\n{T},7,8\n", r"ph may be 'ph \(north\)' or"),
        (f"time,q_gas [m³/h]\n{T},75\n", "is in m3/h, but the plant file has q_gas in m3/d"),
        (
            f"time,tag,value,unit\n{T},tac,9.5,g/L\n",
            "is in g/l, but the plant file has tac in mg/L",
        ),
        (f"time,q_gas\n{T},75%\n", "is in %"),
        ("time,q_gas\n2025-04-03 06:00,1\n", "no offset from UTC.*--zone"),
        ("time,q_gas\n03/04/2025 06:00Z,1\n", "line 2: '03/04/2025' may have its day or its month"),
        ("time,q_gas\n0.5,1\n1.5,2\n", "line 2.*'0.5' cannot be read. Nor can any other"),
        (f"time;q_gas\n{T};1.812\n", "line 2: '1.812' may be 1.812 or 1812.*--decimal"),
        (f'time,q_gas\n{T},"1,812"\n', "line 2: '1,812' may be 1812 or 1.812"),
        (f"time,q_gas,ph\n{T},1812,7\n{LATER},1812,5,7\n", "line 3: the row has more cells"),
        (f"time,q_gas,ph\n{T},1812,7\n{LATER},1812,5,7,6\n", "line 3"),
        (f"time,q_gas,ph\n{T},1812,5,7,6\n", "line 2"),
        (f'time,q_gas\n{T},"1\n{LATER},2\n', "is damaged"),
        (f"time,q_gas\n{T},1800 m3\n", "'q_gas': most cells, such as '1800 m3' in line 2"),
        (f"time,q_gas,ph\n{T},1,7\ntime,ph,q_gas\n{LATER},7,1\n", "line 3: a second header"),
        (f"time,q_gas\n{T},1\n{T},2\n{T},3\n", "several different values at most of its times"),
        (
            f"time,ph\n1970-01-01T00:00Z,7\n1970-01-01T00:01Z,7\n{T},7\n{LATER},7\n",
            "from 1970-01-01T00:00:00Z to 2025.*limit is 25 years",
        ),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize(("channel", "header"), [("q_gas", "Gas [Nm³/h]"), ("tac", "TAC (g/l)")])
def test_a_mapped_column_in_another_unit_is_refused_unless_told(tmp_path, channel, header):
    text = f"time,{header}\n{T},75\n"
    with pytest.raises(InputError, match=f"the plant file has {channel} in .*any_unit = true"):
        read(tmp_path, text, columns={channel: header})
    log = read(tmp_path, text, columns={channel: {"column": header, "any_unit": True}})
    assert values(log)[channel][0][1] == 75


def test_a_column_named_in_full_is_taken_whatever_its_brackets_say(tmp_path):
    log = read(tmp_path, f"time,ph (north),ph (south)\n{T},7,8\n", columns={"ph": "pH (South)"})
    assert values(log)["ph"][0][1] == 8


def test_half_of_a_mean_is_not_taken_for_the_whole(tmp_path):
    with pytest.raises(InputError, match="'south' is not there"):
        read(tmp_path, f"time,north\n{T},7\n", columns={"ph": {"column": ["north", "south"]}})


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("log.csv", f"time,q_gas [m³/d]\n{T},1\n".encode("cp1252"), "--encoding"),
        ("log.csv", f"time,q_gas\n{T},1\n".encode("utf-16"), "--encoding"),
        ("log.csv.gz", gzip.compress(f"time,q_gas\n{T},1\n".encode(), mtime=0)[:-12], "is damaged"),
        ("log.csv.gz", b"time,q_gas\n", "is damaged"),
        ("log.xlsx", b"time,q_gas\n", "no readable workbook"),
        ("log.xls", b"\xd0\xcf", r"Save the log as \.xlsx"),
    ],
)
def test_a_file_that_cannot_be_opened(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read(tmp_path, tmp_path / name)


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    path = tmp_path / "log.csv"
    path.write_bytes(b"\xff")  # Reading it would give another message.
    os.truncate(path, csv_files.MAX_BYTES + 1)
    with pytest.raises(InputError, match="the limit for its kind is 2,000 MB"):
        read(tmp_path, path)


def test_the_limits_count_a_file_as_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(csv_files, "MAX_BYTES", 10_000)
    monkeypatch.setattr(workbooks, "MAX_BYTES", 10_000)
    text = (f"time,ph\n{T},7\n" + "\n" * 20_000).encode()
    (tmp_path / "one.gz").write_bytes(gzip.compress(text))
    (tmp_path / "joined.gz").write_bytes(gzip.compress(text) + gzip.compress(b"\n"))
    with zipfile.ZipFile(tmp_path / "log.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("sheet.xml", text)
    for name in ("one.gz", "joined.gz", "log.xlsx"):
        with pytest.raises(InputError, match="the limit"):
            read(tmp_path, tmp_path / name)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        *(("zone", "Berlin"), ("zone", "Europe"), ("encoding", "ansi9"), ("encoding", "hex")),
        *(("decimal", ";"), ("date_format", "DD/MM/YYYY"), ("date_format", "%d/%m/%Y %H:%M")),
    ],
)
def test_a_wrong_option_is_named(key, value):
    with pytest.raises(InputError, match=f"{key} is {value!r}"):
        Log().with_options(**{key: value})
