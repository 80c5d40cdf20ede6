import csv

import pytest
from typer.testing import CliRunner

from digesta.base.errors import InputError
from digesta.base.times import rfc3339
from digesta.cli.main import app
from tests.bridge.desk import Desk
from tests.bridge.plants import HOUR, START, plant_file, quick_plant, rows, ticked
from tests.programs import digesta


@pytest.fixture
def log(tmp_path):
    lines = [["time", *rows(1)[0]["values"]]]
    lines += [[rfc3339(1000 * row["t"]), *map(repr, row["values"].values())] for row in rows(25)]
    (tmp_path / "log.csv").write_text("".join(",".join(line) + "\n" for line in lines))
    return tmp_path / "log.csv"


def run(*arguments):
    return (
        CliRunner().invoke(app, ["forecast", *map(str, arguments)], catch_exceptions=False).stdout
    )


def column(path, name):
    return [float(row[name]) for row in csv.DictReader(path.read_text().splitlines())]


def test_a_store_and_a_log_give_the_same_forecast_with_a_plot(tmp_path, log):
    Desk(quick_plant(), tmp_path / "store").send(*ticked(rows(25))).settle()
    options = "--config", plant_file(tmp_path), "--feed", "feed_maize=8@3"
    done = digesta("forecast", tmp_path / "store", *options, "--plot", tmp_path / "ahead.png")
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "ahead.png").read_bytes().startswith(b"\x89PNG")
    assert run(log, *options, "--out", tmp_path / "ahead.csv") == done.stdout
    assert "chance of passing FOS/TAC 0.6 within 14 days" in done.stdout
    assert column(tmp_path / "ahead.csv", "feed_maize_t_per_d")[2:] == [8] * 12
    gas = column(tmp_path / "ahead.csv", "q_gas")
    assert gas[-1] > 1.1 * gas[1]


def test_a_plan_as_a_spreadsheet_saves_it(tmp_path, log):
    plan, out = tmp_path / "plan.csv", tmp_path / "ahead.csv"
    plan.write_text(
        "Datum;feed_maize;feed_cereal\n16.11.2023 00:00;6,5;1\n17.11.2023 12:00;2,5;\n", "utf-8-sig"
    )
    assert rfc3339(1000 * (START + 24 * HOUR)) == "2023-11-16T00:00:00Z"
    options = "--plan", plan, "--zone", "UTC", "--days", 3, "--feed", "feed_cereal=0@3"
    run(log, "--config", plant_file(tmp_path), *options, "--out", out)
    assert column(out, "feed_maize_t_per_d") == pytest.approx([6.5, 4.5, 2.5])
    assert column(out, "feed_cereal_t_per_d") == pytest.approx([1, 1, 0])

    plan.write_text("time,feed_maize\n2022-11-16T00:00Z,6.5\n")
    with pytest.raises(InputError, match=r"2022-11-16.*Correct its dates"):
        run(log, "--config", plant_file(tmp_path), "--plan", plan)


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--feed=maize=8", "with one of feed_maize"),
        ("--feed=feed_maize=8,5", "Write NAME=T_PER_D"),
        ("--feed=feed_maize=-8", "Write NAME=T_PER_D"),
        ("--feed=feed_maize=8@15", "day from 1 to 14"),
        ("--feed=feed_maize=8000", "8000 t of feed_maize on day 1"),
        ("--days=0", "Give 1 to 90"),
        ("--days=1000000000", "Give 1 to 90"),
        ("--risk=5", "5 % is 0.05"),
        ("--risk=nan", "5 % is 0.05"),
        ("--plot=ahead.doc", r"\.png"),
        ("--out=log.csv", "also an input"),
    ],
)
def test_a_mistake_is_named_and_leaves_no_file(tmp_path, log, monkeypatch, option, message):
    monkeypatch.chdir(tmp_path)
    config = plant_file(tmp_path)
    with pytest.raises(InputError, match=message):
        run(log, "--config", config, "--plot", "ahead.svg", option)
    assert sorted(tmp_path.iterdir()) == sorted([log, config])
