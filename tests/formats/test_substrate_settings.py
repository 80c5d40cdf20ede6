import numpy as np
import pytest

from digesta.base.errors import InputError
from digesta.formats.plant_file import parse_plant
from digesta.formats.substrates import library_substrate
from digesta.plant import STATE
from tests.formats.plants import plant_tables

COD = {"total_kg_m3": 100, "carbohydrate": 0.3, "protein": 0.2, "lipid": 0.4}


def substrate(table):
    return parse_plant(plant_tables("own", substrates={"own": table})).plant().substrates[0]


def test_a_figure_replaces_the_librarys_and_the_others_stay():
    thick = substrate({"library": "cattle_manure", "analysis": {"solids_kg_per_t": 120}})
    usual = library_substrate("cattle_manure")
    assert thick.influent[STATE["X_I"]] == pytest.approx(1.5 * usual.influent[STATE["X_I"]])
    assert thick.influent[STATE["S_nh4"]] == usual.influent[STATE["S_nh4"]]


def test_an_influent_with_its_density_and_a_rate():
    table = {"influent": {"X_PS_li": 80}, "density_kg_m3": 920, "disintegration_per_d": 0.8}
    grease = substrate(table)
    assert grease.density_kg_m3 == 920
    expected = np.zeros(37)
    expected[[STATE["X_PF_li"], STATE["X_S_li"]]] = 40
    np.testing.assert_allclose(grease.influent, expected)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({}, "library, file, analysis, cod or influent"),
        ({"library": "maize"}, "no 'maize'.*maize_silage_milk_ripeness"),
        ({"library": "grass_silage", "cod": COD}, "analysis and cod"),
        ({"library": "grass_silage", "analysis": {"protein": 17.5}}, "Did you mean 0.175"),
        ({"library": "grass_silage", "analysis": {"ash": 0.9}}, "cannot be more than 1"),
        ({"library": "grass_silage", "analysis": {"TS": 300}}, "analysis.TS is not a known key"),
        ({"library": "grass_silage", "analysis": {"ph": float("nan")}}, "ph is nan"),
        ({"library": "grass_silage", "density_kg_m3": 700}, "Remove density_kg_m3"),
        ({"library": "grass_silage", "disintegration_per_d": 0.01}, "slowest pool"),
        ({"analysis": {"solids_kg_per_t": 300}}, "analysis.fibre is missing"),
        ({"cod": COD | {"total_kg_m3": 128_000}}, "total_kg_m3 is 128000"),
        ({"cod": COD | {"acids_kg_m3": 200}}, "more COD than total_kg_m3"),
        ({"influent": {"pTOTAL": 1}}, "'pTOTAL' is no liquid state"),
        ({"influent": {"S_ac": -1}}, "influent.S_ac is -1"),
        ({"file": "absent.yaml"}, "absent.yaml: there is no such file"),
    ],
)
def test_a_mistake_is_named_with_its_table(table, message):
    with pytest.raises(InputError, match=message) as error:
        substrate(table)
    assert "substrates.own" in str(error.value)
