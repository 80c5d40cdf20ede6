"""The example and its protocol, on an invented record in the shape of the published one."""

import io

import numpy as np
import pandas as pd
import pytest

from tests.benchmarks import muscatine, muscatine_node
from tests.programs import digesta, require

DAYS = pd.date_range("2021-09-01", "2021-10-15")
TYPICAL = {
    **{"V-TWAS_gal": 9000, "V-PS_gal": 16_000, "V-HSW_gal": 11_000, "FOG_gal": 12_000},
    **{"Dig1-T_degF": 95.6, "Dig2-T_degF": 95.6, "Dig1-pH": 7.25, "Dig2-pH": 7.25, "SRT": 22},
    **{"HSW-VS_percent": 6, "HSW-COD_mgL": 130_000, "Dig1-alk_mgL": 5000, "Dig2-alk_mgL": 5000},
    **{"Dig1-VFA_mgL": 1200, "Dig2-VFA_mgL": 1200, "Dig1-FOS-TAC": 0.24, "Dig2-FOS-TAC": 0.24},
    **{"Q-influent_MGD": 3, "BOD-influent_mgL": 450, "TWAS-VS_percent": 3, "PS-VS_percent": 3},
    "Biogas": 100,
}


@pytest.fixture
def path(tmp_path):
    """With a gap, empty cells, a meter fault, a doubtful feed, and two sour days in tank 1."""
    noise = np.random.default_rng(0).normal(1, 0.01, (len(DAYS), len(TYPICAL)))
    record = pd.DataFrame(noise * list(TYPICAL.values()), DAYS, list(TYPICAL)).round(2)
    record.loc["2021-09-18":"2021-09-19", ["Dig1-VFA_mgL", "HSW-VS_percent"]] = np.nan
    record.loc["2021-09-20", "Biogas"], record.loc["2021-09-22", "V-PS_gal"] = 1.9, 200_000
    record.loc["2021-10-06":"2021-10-07", "Dig1-VFA_mgL"] = 2500
    record = record.drop(DAYS[9:12])
    dates = {"Year": record.index.year, "Month": record.index.month, "Day": record.index.day}
    record = pd.DataFrame(dates, record.index).join(record)
    path = tmp_path / "LABS-raw.csv"
    record.to_csv(path, index=False, encoding="utf-8-sig", lineterminator="\r\n")
    return path


def test_the_example_reads_the_file_unchanged_and_gives_a_row_a_day(path):
    result = digesta("replay", "--example", "muscatine", path)
    assert result.returncode == 0, result.stderr
    table = pd.read_csv(io.StringIO(result.stdout), index_col="time", parse_dates=True)
    assert list(table.index.tz_localize(None)) == list(pd.date_range(DAYS[0], periods=46))
    assert np.isfinite(table.loc[:, :"dof"]).all(axis=None)
    assert table["dof"].iloc[[1, 10, 18, 20]].tolist() == [5, 0, 3, 4]
    assert table["feed_ps"].max() < 100
    assert table["q_gas_predicted"].iloc[-7:].mean() == pytest.approx(100, rel=0.1)


def test_the_protocol_scores_days_that_the_filter_was_not_told_of(path, capsys):
    muscatine.main([str(path)])
    second_half = capsys.readouterr().out.split("second half")[1].splitlines()
    rows = {line[:8]: line[23:].split() for line in second_half}
    assert second_half[1].split()[2] == "20"
    assert second_half[2].split()[2] == "17"
    # The sour Wednesday's value is held for a week, of which two days were sour.
    assert rows["last Wed"][-2:] == ["2", "5"]


def test_no_forecast_of_the_protocol_depends_on_its_own_day_or_on_later_ones(path):
    record, config = muscatine.read_record(path)[:"2021-09-16"], muscatine.load_example("muscatine")
    other = record.copy()
    other.loc["2021-09-15", ["Biogas", "HSW-VS_percent", "Dig1-pH", "Dig1-VFA_mgL"]] *= 1.1
    first, second = (
        muscatine.estimates_by_day(config, muscatine.weekly(days))["q_gas_predicted"]
        for days in (record, other)
    )
    assert first[:"2021-09-15"].equals(second[:"2021-09-15"])
    assert first["2021-09-16"] != second["2021-09-16"]


def test_replay_and_a_live_node_agree_on_the_converted_record(path, capsys):
    require("mosquitto")
    muscatine_node.main([str(path)])
    assert "days: 45; finite: True; equal in the node: True; failed: 0" in capsys.readouterr().out
