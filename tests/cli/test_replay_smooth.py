import io

import pandas as pd
import pytest

from digesta.estimator.tables import estimate_plant
from tests.bridge.desk import Desk
from tests.bridge.plants import plant_file, quick_plant, rows, ticked
from tests.cli.test_replay import as_csv
from tests.programs import digesta


@pytest.mark.filterwarnings("ignore:The logs have no values")
def test_a_log_a_store_and_the_library_smooth_alike_in_replays_columns(tmp_path):
    payloads, log, store = rows(8), tmp_path / "log.csv", tmp_path / "store"
    Desk(quick_plant(), store).send(*ticked(payloads)).settle()
    log.write_text(as_csv(payloads))
    replay = ("replay", "--config", plant_file(tmp_path), "--smooth")

    result = digesta(*replay, log)
    assert result.returncode == 0, result.stderr
    assert digesta(*replay, store).stdout == result.stdout
    table = pd.read_csv(io.StringIO(result.stdout), converters={"S_ac": float, "nis": float})
    filtered, smoothed = (estimate_plant(quick_plant(), log, smooth=on) for on in (False, True))
    assert list(table.columns) == list(filtered.columns)
    assert table["S_ac"].equals(smoothed["S_ac"])
    assert table["nis"].equals(filtered["nis"])
    assert table["q_gas_std"][0] < filtered["q_gas_std"][0]

    refusal = digesta(*replay, store, "--history")
    assert (refusal.returncode, "Leave out --smooth" in refusal.stderr) == (2, True)
