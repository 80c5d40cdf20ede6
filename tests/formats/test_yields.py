import numpy as np
import pandas as pd
import pytest

from digesta.base.errors import InputError
from digesta.estimator.tables import estimate_plant
from digesta.formats.logs.reader import read_logs
from digesta.formats.yields import require_possible_gas
from tests.estimator.channels.plants import GAS, TANK, plant

# 10 t of maize at about 200 m³ and 15 t of slurry at about 25.
USUAL_M3_PER_D = 2400.0


def frame(gas):
    times = pd.date_range("2026-05-01", periods=24, freq="h", tz="UTC")
    return pd.DataFrame({"gas": gas, "maize": 10, "slurry": 15}, index=times)


@pytest.mark.parametrize(("unit", "factor"), [("m3/d", 1 / 24), ("m3/h", 1), ("L/d", 1)])
def test_gas_in_another_unit_is_refused(unit, factor):
    with pytest.raises(InputError, match=f"gas is about .* {unit} in the log.*`unit`"):
        estimate_plant(plant(GAS | {"unit": unit}), frame(factor * USUAL_M3_PER_D))


@pytest.mark.parametrize("factor", [0, 0.2, 1, 3, np.geomspace(1, 0.01, 24)])
def test_a_weak_strong_or_failing_plant_is_not(factor):
    config = plant(GAS)
    require_possible_gas(read_logs([frame(factor * USUAL_M3_PER_D)], config), config)


def test_a_later_tank_may_give_little():
    config = plant(GAS | {"tanks": ["b"]}, tanks=[TANK, TANK | {"name": "b", "follows": "a"}])
    require_possible_gas(read_logs([frame(USUAL_M3_PER_D / 30)], config), config)


def test_a_data_frames_dropped_values_are_a_warning():
    with pytest.warns(UserWarning, match="Values of gas dropped as dropout: 4, first at"):
        estimate_plant(plant(GAS), frame([USUAL_M3_PER_D] * 20 + [0] * 4))
