import csv
import gzip
import io

import pytest

from digesta.base.times import rfc3339
from digesta.plant import STATE_NAMES
from tests.bridge.desk import Desk
from tests.bridge.plants import plant_file, quick_plant, rows, ticked
from tests.programs import digesta

CONTRACT = [
    *("time", *STATE_NAMES, *(f"{name}_std" for name in STATE_NAMES)),
    *("fos_tac", "fos_tac_std", "nis", "dof"),
]


def as_csv(payloads):
    cells = [[rfc3339(1000 * row["t"]), *map(repr, row["values"].values())] for row in payloads]
    return "".join(",".join(row) + "\n" for row in [["time", *payloads[0]["values"]], *cells])


def test_a_log_and_a_store_give_the_nodes_numbers_bit_for_bit(tmp_path):
    payloads = rows(8)
    del payloads[3:5]
    node = Desk(quick_plant(), tmp_path / "store").send(*ticked(payloads)).settle()
    config, log, out = plant_file(tmp_path), tmp_path / "log.csv.gz", tmp_path / "estimates.csv"
    log.write_bytes(gzip.compress(as_csv(payloads).encode()))

    result = digesta("replay", "--config", config, log, "--out", out)
    assert (result.returncode, result.stdout) == (0, ""), result.stderr
    header, *table = csv.reader(io.StringIO(out.read_text()))
    assert header[: len(CONTRACT)] == CONTRACT
    assert [row[0] for row in table] == [f"2023-11-15T{hour:02}:00:00Z" for hour in range(8)]
    for row, (mean, std, nis) in zip(table, node.values(), strict=True):
        assert [float(cell) for cell in row[1:83]] == mean[:41] + std[:41]
        assert float(row[85]) == nis
    assert [row[86] for row in table] == list("33300333")

    stored = ("replay", "--config", config, tmp_path / "store")
    afresh = digesta(*stored)
    assert afresh.stdout == out.read_text(), afresh.stderr
    exported = list(csv.reader(io.StringIO(digesta(*stored, "--history").stdout)))
    assert [row[:87] for row in exported[1:]] == [row[:87] for row in table]
    refusal = digesta(*stored, "--out", tmp_path / "store" / "benchmark.sqlite")
    assert (refusal.returncode, "also an input" in refusal.stderr) == (2, True)


def test_all_that_is_left_out_is_on_standard_error(tmp_path):
    log = tmp_path / "log.csv"
    log.write_text(
        "Zeit;pH;Rührwerk\n03.04.2025 06:00;7,42;1\n03.04.2052 07:00;7,4;1\n"
        "03.04.2025 08:00;-9999;0\n03.04.2025 09:00;---;0\n",
        "cp1252",
    )
    options = ("--zone", "Europe/Berlin", "--encoding", "cp1252")
    options += ("--report", tmp_path / "report")
    result = digesta("replay", "--config", plant_file(tmp_path), log, *options)
    assert result.returncode == 0, result.stderr
    assert [line[11:13] for line in result.stdout.splitlines()[1:]] == ["04", "05", "06", "07"]
    for said in ("'03.04.2052 07:00'", "'Rührwerk'", "1 dropped as text", "Values of ph dropped"):
        assert said in result.stderr
    assert "Replay" in (tmp_path / "report" / "report.html").read_text()


@pytest.mark.parametrize(
    ("out", "message"), [("log.csv", "also an input"), ("old.csv", "line 3: the row has more")]
)
def test_a_failed_replay_changes_no_file(tmp_path, out, message):
    files = {"log.csv": "time,ph\n2026-01-01T00:00Z,7\n2026-01-01T01:00Z,7,4\n", "old.csv": "old"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    result = digesta("replay", "--example", "benchmark", "log.csv", "--out", out, cwd=tmp_path)
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1)
    assert message in result.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files
