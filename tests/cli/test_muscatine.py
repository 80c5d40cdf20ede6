"""The example and its protocol, on an invented record in the shape of the published one."""

import io

import numpy as np
import pandas as pd
import pytest

from tests.benchmarks import muscatine
from tests.muscatine_record import DAYS, write_record
from tests.programs import digesta


@pytest.fixture
def path(tmp_path):
    return write_record(tmp_path / "LABS-raw.csv")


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
