import io

import numpy as np
import pandas as pd
import pytest

from digesta.estimator import Estimator, Reading, tables
from digesta.estimator.tables import (
    estimate_plant,
    estimates_table,
    log_batches,
    log_readings,
    write_estimates,
)
from digesta.formats.logs.reader import PlantLog, read_logs
from digesta.formats.logs.series import Series
from digesta.formats.plant_file import parse_plant
from tests.formats.plants import plant_tables

CONFIG = parse_plant(plant_tables())
FRAME = pd.DataFrame(
    {"q_gas": [700, 720, None], "ph": [7.3, None, None], "feed": 30},
    pd.to_datetime(["2026-01-01 00:10Z", "2026-01-01 03:00Z", "2026-01-01 04:30Z"]),
)


def test_readings_come_in_time_order_whatever_the_windows(monkeypatch):
    monkeypatch.setattr(tables, "_WINDOW", 7)
    rng, series, expected = np.random.default_rng(0), {}, []
    for name, count in (("dense", 300), ("sparse", 20), ("single", 1)):
        t_ms = np.sort(rng.choice(400, count, replace=False))
        values = np.where(t_ms % 5 == 0, np.nan, rng.random(count))
        series[name] = Series(t_ms.astype(float), values)
        expected += [Reading(t, name, x) for t, x in zip(t_ms, values, strict=True) if t % 5]
    readings = list(log_readings(PlantLog(series, 0, 400, ())))
    assert [reading.t_ms for reading in readings] == sorted(item.t_ms for item in expected)
    assert sorted(readings) == sorted(expected)


def test_a_data_frame_gives_a_row_for_each_step_and_says_what_it_left():
    with pytest.warns(UserWarning, match="no values of ts, tac"):
        table = estimate_plant(CONFIG, FRAME)
    assert table["time"].tolist() == list(pd.date_range("2026-01-01 01:00Z", periods=5, freq="h"))
    assert table["dof"].tolist() == [2, 0, 1, 0, 0]
    assert table["q_gas_predicted"].notna().tolist() == [True, False, True, False, False]
    assert read_logs([FRAME], CONFIG).steps(CONFIG.step_ms) == 5


def test_the_file_and_the_table_hold_the_estimates_to_the_last_bit():
    estimator, text = Estimator(CONFIG), io.StringIO()
    batches = log_batches(read_logs([FRAME], CONFIG), CONFIG.step_ms)
    estimates = [estimate for _, estimate in estimator.run(batches)]
    write_estimates(text, estimator.layout, estimates, ["ph"])
    text.seek(0)
    written = pd.read_csv(text, dtype=object)
    table = estimates_table(estimator.layout, estimates, ["ph"])

    assert list(written) == list(table)
    numbers = table.select_dtypes("number")
    pd.testing.assert_frame_equal(
        written[list(numbers)].astype(numbers.dtypes), numbers, check_exact=True
    )
    names = list(estimator.layout.names)
    assert table[names].to_numpy().tolist() == [estimate.mean.tolist() for estimate in estimates]
    assert table[[f"{name}_std" for name in names]].iloc[-1].tolist() == estimates[-1].std.tolist()
    assert table["ph_std"].iloc[-1] == estimates[-1].derived["ph"][1]


def test_no_estimates_give_a_table_with_no_rows():
    assert estimates_table(Estimator(CONFIG).layout, []).shape[0] == 0
