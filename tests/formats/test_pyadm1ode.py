import pytest

from digesta.base.errors import InputError
from digesta.formats.plant_file import parse_plant
from digesta.formats.pyadm1ode.calibration import read_calibration
from digesta.formats.pyadm1ode.plant import read_plant
from digesta.formats.pyadm1ode.states import named_state, read_state
from digesta.formats.pyadm1ode.substrates import read_substrate
from digesta.plant import STATE_NAMES
from tests.formats.plants import plant_tables
from tests.formats.pyadm1ode_files import (
    MEASURED,
    SLURRY,
    STATE,
    artifact,
    digester,
    plant_json,
    written,
)

CH, PR, LI, LIGNIN = 0.9375, 0.7736, 806 / 2320, 0.63966
"""kg per kg COD. Both substrates have 100 kg of solids in a m³."""


def influent(path, document):
    """Through a plant file that names the substrate's file beside it."""
    tables = plant_tables("own", substrates={"own": {"file": written(path, document).name}})
    substrate = parse_plant(tables, path.with_name("plant.toml")).plant().substrates[0]
    return dict(zip(STATE_NAMES, substrate.influent, strict=False))


def without(document, *keys):
    return {key: value for key, value in document.items() if key not in keys}


@pytest.mark.parametrize("suffix", [".yaml", ".yml", ".toml", ".xml"])
def test_a_substrate_in_each_format(tmp_path, suffix):
    x = influent(tmp_path / f"slurry{suffix}", SLURRY)
    assert x["X_PS_ch"] == pytest.approx(0.55 * (10 + 0.75 * 40) / CH)
    assert x["X_PF_pr"] == pytest.approx(0.55 * 0.25 * 15 / PR)
    assert x["X_I"] == pytest.approx(0.4 * (50 / CH + 15 / PR + 5 / LI))
    assert [x["S_nh4"], x["S_co2"], x["S_ac"]] == pytest.approx([0.1, 0.09, 3.2])


@pytest.mark.parametrize("suffix", [".yaml", ".toml", ".xml"])
def test_the_measured_schema_with_a_cell_wall(tmp_path, suffix):
    x = influent(tmp_path / f"crop{suffix}", MEASURED)
    # Of 18 kg that do not degrade, 5 are lignin and 13 come from the other 40 of the wall.
    assert x["X_I"] == pytest.approx(5 / LIGNIN + 13 / CH)
    pools = [x["X_PS_ch"], x["X_PF_ch"], x["X_PF_pr"], x["X_PF_li"], x["X_PS_pr"]]
    assert pools == pytest.approx([27 / CH, 31 / CH, 10 / PR, 4 / LI, 0])
    assert [x["S_nh4"], x["S_ac"], x["S_pro"]] == pytest.approx([0.1, 3.2, 1.12])
    # From pH 7 to 4.3, 73.7 % of 50 mmol/L of acetate take up a proton, and 78.4 % of 10 more.
    assert x["S_co2"] == pytest.approx(0.1 - 0.05 * 0.7368 - 0.01 * 0.7842, rel=1e-3)


def test_a_manure_is_slow_and_what_the_wall_cannot_hold_is_inert_in_all(tmp_path):
    x = influent(tmp_path / "m.yaml", MEASURED | {"substrate_class": "Rindergülle", "D_VS": 0.25})
    pools = [x["X_PS_ch"], x["X_PF_ch"], x["X_PS_pr"], x["X_PF_pr"]]
    assert pools == pytest.approx([0, 15.5 / CH, 5 / PR, 0])


def test_the_measured_schema_with_crude_fibre_is_the_native_one(tmp_path):
    report = {"schema": "gummersbach", "VS": 80, "RF": 20, "RP": 15, "RL": 5, "TS": 10}
    measured = without(SLURRY, "fRF", "fRP", "fRFe", "fRA") | report
    native = influent(tmp_path / "a.yaml", SLURRY)
    assert influent(tmp_path / "b.yaml", measured) == pytest.approx(native)
    by_degradation = without(measured, "aXI") | {"D_VS": 0.55}
    assert influent(tmp_path / "c.yaml", by_degradation) == pytest.approx(native)


def test_the_inert_share_is_fitted_to_a_methane_potential(tmp_path):
    x = influent(tmp_path / "crop.yaml", without(MEASURED, "D_VS") | {"BMP": 330})
    degradable = x["S_ac"] + x["S_pro"] + sum(v for name, v in x.items() if name.startswith("X_P"))
    assert 0.35 * degradable / 0.090 == pytest.approx(330)


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (MEASURED | {"TS": 330}, "TS is 330.*% of fresh matter.*Did you mean 33"),
        (MEASURED | {"NDICP": 2, "X_bac": 1}, "cannot honour NDICP, X_bac"),
        (MEASURED | {"NDF": 80}, "more than VS"),
        (MEASURED | {"schema": "other"}, "schema is 'other'"),
        (without(MEASURED, "D_VS"), "Add D_VS, aXI or BMP"),
        (without(MEASURED, "D_VS") | {"BMP": 900}, "BMP is 900, but this analysis allows only"),
        (without(MEASURED, "ADL"), "Add RF, or both NDF and ADL"),
        (SLURRY | {"roh_CH": 1500}, "cannot honour roh_CH"),
        (SLURRY | {"fRp": 0.1}, "fRp is not a known key"),
        (SLURRY | {"fRP": 15}, "fRP is 15"),
        (SLURRY | {"ffOTS": 0.1}, r"fsOTS \+ ffOTS is 0.85"),
        (without(SLURRY, "aXI"), "aXI is missing"),
    ],
)
def test_a_substrate_that_cannot_be_honoured(tmp_path, document, message):
    with pytest.raises(InputError, match=f"own.yaml: .*{message}"):
        read_substrate(written(tmp_path / "own.yaml", document))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("old.xml", "<substrates><substrate/></substrates>", "older library format"),
        ("cut.xml", "<substrate>", "cannot be read"),
        ("twice.yaml", "TS: 80\nTS: 90\n", "TS is given twice"),
        ("twice.json", '{"TS": 80, "TS": 90}', "TS is given twice"),
        ("code.yaml", "TS: !!python/name:math.pi\n", "cannot be read"),
        ("list.yaml", "- 1\n", "no keys"),
        ("big.toml", "#" * (2**20 + 1), "larger than 1 MiB"),
    ],
    ids=lambda value: value[:12],
)
def test_a_file_that_cannot_be_read(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        read_substrate(tmp_path / name)


def test_a_plant_has_its_tanks_in_the_order_of_flow(tmp_path):
    store = {"component_id": "dome", "component_type": "storage"}
    parts = [digester("storage"), store, digester("north", [9, 0, 3]), digester("s 2", [3, 0, 1])]
    plant = read_plant(plant_json(tmp_path, parts, "north storage liquid", "dome north gas"))
    sizes = {"liquid_volume_m3": 900, "gas_volume_m3": 120, "temperature_c": 40}
    assert plant.tanks == [
        {"name": "north", "feed_share": 0.75} | sizes,
        {"name": "s-2", "feed_share": 0.25} | sizes,
        {"name": "storage", "follows": ["north"]} | sizes,
    ]
    assert (plant.name, plant.feeds_t_per_d) == ("hill-farm", [12, 0, 4])


@pytest.mark.parametrize(
    ("parts", "links", "message"),
    [
        ([digester("a", [1], dynamic_volume=True)], [], "a has dynamic_volume"),
        ([digester("a", [1], T_ad=40)], [], "T_ad is 40"),
        ([digester("a", [1, 2]), digester("b", [2, 1])], [], "a, b different mixes"),
        ([digester("a", [1]), digester("b")], ["a b liquid", "b a liquid"], "no recycle"),
        (
            [digester("a", [1]), {"component_id": "press", "component_type": "separator"}],
            ["press a liquid"],
            "from press, which is no digester",
        ),
        ([{"component_id": "x", "component_type": "pond"}], [], "component_type is 'pond'"),
        ([], [], "at least one digester"),
    ],
)
def test_a_plant_that_cannot_be_honoured(tmp_path, parts, links, message):
    with pytest.raises(InputError, match=message):
        read_plant(plant_json(tmp_path, parts, *links))


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"schema_version": 2}, "schema_version is 2"),
        ({"metadata": {"plant_id": "hill"}}, "calibration_run_id is missing"),
        ({"kinetic": {"other": {"k_m_ac": 8}}}, "no tank 'other'"),
        ({"kinetic": {"main": {"Y_ac": 0.04}}}, "cannot honour kinetic.main's Y_ac"),
        ({"initial_state": {"main": {"S_ac": 0.1}}}, "S_ac is not a known key"),
    ],
)
def test_a_calibration_that_cannot_be_honoured(tmp_path, sections, message):
    with pytest.raises(InputError, match=message):
        read_calibration(artifact(tmp_path, **sections), ["main"])


def test_a_state_is_read_by_name(tmp_path):
    backwards = {"Q": 12} | dict(reversed(STATE.items()))
    assert read_state(written(tmp_path / "state.csv", backwards)) == list(STATE.values())
    with pytest.raises(InputError, match="needs one column S_hco3_ion"):
        read_state(written(tmp_path / "state.csv", without(STATE, "S_hco3_ion")))
    with pytest.raises(InputError, match="line 2: X_I is no number"):
        read_state(written(tmp_path / "state.csv", STATE | {"X_I": ""}))


def test_only_a_strong_ion_may_be_negative():
    state = named_state(list((STATE | {"S_anion": -0.02}).values()), "here")
    assert (state["S_cation"], state["S_anion"]) == pytest.approx((0.07, 0))
    with pytest.raises(InputError, match=r"S_ac is -0\.1"):
        named_state(list((STATE | {"S_ac": -0.1}).values()), "here")
    with pytest.raises(InputError, match="has 37 values"):
        named_state([0.1] * 37, "here")
