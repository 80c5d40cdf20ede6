import pytest

from digesta.base.errors import InputError
from digesta.formats.channel_links import nominal_analysis
from tests.estimator.channels.plants import EXACT, FOS, GAS, MAIZE, PH, TANK, plant

STORE = {"name": "level", "measures": "gas_store", "std": 5, "consumers": ["gas"]}
SOLIDS = {"name": "solids", "measures": "substrate_ts", "std": 1, "feed": "maize"}


@pytest.mark.parametrize(
    ("keys", "normal_m3_per_d"),
    [
        ({"reference": {"temperature_c": 35, "wet": True}}, 0.837),
        ({"reference": {"temperature_c": 20, "wet": True}}, 0.910),
        ({"reference": {"temperature_c": 15}}, 0.948),
        ({"reference": {"pressure_bar": 2.0265}, "unit": "m3/h"}, 48),
        ({"unit": "ft3/min"}, 40.776),
        ({"measures": "chp_power", "efficiency": 0.4}, 3009 / 500),
        ({"measures": "chp_power", "efficiency": 0.4, "reports": "totaliser"}, 3009 / 12_000),
    ],
)
def test_one_of_a_meters_units_in_dry_normal_gas(keys, normal_m3_per_d):
    assert 1 / plant(GAS | keys).sensors[0].scale == pytest.approx(normal_m3_per_d, rel=1e-3)


def test_a_substrates_usual_solids_come_from_its_analysis():
    analysis = {"solids_kg_per_t": 330, "fibre": 0.2, "protein": 0.1, "lipid": 0, "ash": 0.1}
    config = plant(
        SOLIDS,
        SOLIDS | {"name": "volatile", "measures": "substrate_vs", "unit": "g/kg"},
        feeds=[MAIZE | {"substrate": "own"}],
        substrates={"own": {"analysis": analysis | {"inert": 0.1}}},
    )
    usual = [nominal_analysis(s, config.feeds, config.substrates) for s in config.sensors]
    assert usual == pytest.approx([33, 297])


@pytest.mark.parametrize(
    ("sensors", "message"),
    [
        ([{"name": "fos", "measures": "fos_titrated", "std": 1}], r"\[fos\]: unit is missing"),
        ([FOS | {"unit": "mmol/L"}], r"\[fos\]: unit is 'mmol/L'.*mg/L"),
        ([GAS | {"unit": "m3"}], r"unit is 'm3'.*m3/h"),
        ([GAS | {"reports": "totaliser", "unit": "m3/h"}], r"unit is 'm3/h'.*totaliser"),
        ([GAS | {"reports": "mean"}], "interval_minutes is missing"),
        ([GAS | {"modulus": 100}], "modulus needs"),
        ([GAS | {"measures": "gas"}], "measures is 'gas'; use one of q_gas"),
        ([GAS | {"measures": ["q_gas"]}], r"\[gas\].measures"),
        ([GAS | {"measures": "chp_power"}], "efficiency is missing"),
        ([GAS | {"measures": "chp_power", "efficiency": 40}], "efficiency is 40"),
        ([PH | {"reports": "totaliser"}], "reports is 'totaliser'; use one of value"),
        ([PH | {"reference": {"wet": True}}], "reference is only for q_gas"),
        ([STORE], r"\[level\].consumers names 'gas'"),
        ([GAS, STORE, STORE | {"name": "second"}], r"\[second\].consumers names 'gas'"),
        ([GAS, STORE | {"unit": "%"}], "capacity_m3 is missing"),
        ([SOLIDS | {"feed": "beet"}], r"\[solids\].feed names 'beet'"),
        ([GAS, {"name": "c", "measures": "calibration", "probe": "gas"}], "name a pH channel"),
    ],
)
def test_a_mistake_in_a_sensor_is_named(sensors, message):
    with pytest.raises(InputError, match=message):
        plant(*sensors)


def test_a_gas_meter_of_a_plant_with_two_tanks_must_say_which_it_serves():
    with pytest.raises(InputError, match=r"sensors\[gas\].tanks is missing; name those of a, b"):
        plant(GAS, PH, tanks=[TANK, TANK | {"name": "b"}])


def test_mistakes_about_feeds_are_named():
    with pytest.raises(InputError, match=r"feeds\[maize\]: unit is 't/d'.*kg"):
        plant(feeds=[MAIZE | {"reports": "daily_total", "unit": "t/d"}])
    with pytest.raises(InputError, match="strength of maize, which is not estimated"):
        plant(SOLIDS, filter=EXACT)
    with pytest.raises(InputError, match=r"\[solids\].nominal is missing"):
        plant(
            SOLIDS, feeds=[MAIZE | {"substrate": "s"}], substrates={"s": {"influent": {"S_su": 9}}}
        )
