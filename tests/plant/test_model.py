import numpy as np
import pytest

from digesta.base.errors import InputError
from digesta.formats.substrates import library_substrate
from digesta.plant import KINETIC_NAMES, OUTPUT, STATE, STATE_NAMES, Plant, Substrate, Tank
from digesta.plant.composition import CARBON_KMOL_PER_KG_COD, NITROGEN_KMOL_PER_KG_COD
from digesta.plant.equations import Inflow, acid_base_pairs, derivative, named, protons
from digesta.plant.outputs import outputs
from digesta.plant.tank import water_vapour_bar
from tests import plain_model
from tests.plant.reference_values import OPERATING_POINTS, SIMBA_COURSE, SIMBA_PHASES, SIMBA_START

FARM = [library_substrate("maize_silage_milk_ripeness"), library_substrate("cattle_manure")]
FEED = np.array([[10.0], [5.0]])


def warmed(tanks, days=30):
    plant = Plant(tanks, FARM)
    return plant, plant.advance(plant.start_state(FEED), FEED, days).states


@pytest.mark.parametrize("case", OPERATING_POINTS.values(), ids=OPERATING_POINTS)
def test_operating_points_match_another_implementation(case):
    tank = Tank("tank", *case["tank"])
    plant = Plant([tank], [library_substrate(name) for name in case["feed_t_per_d"]])
    feed, states = np.c_[list(case["feed_t_per_d"].values())], case["state"][None, :, None]

    inputs, constants = plain_model.inputs_of(plant, feed), tank.constants_at(tank.temperature_c)
    change = plain_model.right_side(case["state"], inputs[:, 0], constants)
    assert change == pytest.approx(case["derivative"], rel=1e-6, abs=1e-12)
    values = plant.outputs(states)[0, :, 0]
    assert {name: values[OUTPUT[name]] for name in case["outputs"]} == pytest.approx(
        case["outputs"], rel=1e-9
    )
    after = plant.advance(states, feed, 1.0, rtol=1e-7).states[0, :, 0]
    assert after == pytest.approx(case["after_a_day"], rel=1e-4)


def test_600_days_match_simba():
    vent_bar = 0.951373  # SIMBA#'s headspace is not saturated with water
    tank = Tank("tank", 1050, 150, 42, ambient_pressure_bar=vent_bar + water_vapour_bar(42))
    plant = Plant([tank], [Substrate(1000.0, phase["influent"]) for phase in SIMBA_PHASES])
    gas = [1e-6, vent_bar / 2, vent_bar / 2 - 1e-6, vent_bar]
    states, now = np.r_[SIMBA_START, gas][None, :, None], 0
    looser = {"S_ac": 0.02, "S_ac_ion": 0.02, "S_co2": 0.01, "S_hco3_ion": 0.01, "S_ch4": 0.005}

    for day, ph, tac, vfa, ch4, co2 in SIMBA_COURSE:
        phase, feed = SIMBA_PHASES[day > 300], np.zeros((2, 1))
        feed[int(day > 300)] = phase["inflow_m3_per_d"]
        states, now = plant.advance(states, feed, day - now).states, day
        x, y = named(states[0, :, 0]), dict(zip(OUTPUT, plant.outputs(states).flat, strict=True))
        assert y["ph"] == pytest.approx(ph, abs=0.005)
        # SIMBA# counts the strong ions into its TAC, though no titration sees them.
        assert y["tac"] + 50 * (x["S_anion"] - x["S_cation"]) == pytest.approx(tac, rel=0.005)
        assert y["vfa"] == pytest.approx(vfa, rel=0.02)
        assert (y["q_ch4"], y["q_co2"]) == pytest.approx((ch4, co2), rel=0.002)
        if day % 300 == 0:
            assert y["q_gas"] == pytest.approx(phase["gas_m3_per_d"][0], rel=0.002)
            for name, value in named(phase["end"]).items():
                floor = 1e-9 if name == "S_cation" else 0
                assert x[name] == pytest.approx(value, rel=looser.get(name, 0.002), abs=floor), name


@pytest.mark.parametrize("seed", range(20))
def test_cod_carbon_and_nitrogen_are_conserved(seed):
    rng = np.random.default_rng(seed)
    tank = Tank("tank", 1000, 150, rng.uniform(20, 60))
    c = tank.constants_at(tank.temperature_c)
    x = named(OPERATING_POINTS["thermophilic"]["state"] * rng.lognormal(0, 0.5, 41))
    x["pTOTAL"] = c.vent_pressure_bar + rng.uniform(0, 1e-3)
    kinetics = tank.kinetics_at(tank.temperature_c) * rng.lognormal(0, 0.5, 26)
    inflow = Inflow(0.3, named(0.3 * FARM[seed % 2].influent))
    change = derivative(x, 1e-7, dict(zip(KINETIC_NAMES, kinetics, strict=True)), inflow, c)

    vented = change["gas_m3"] / c.normal_m3_per_bar / x["pTOTAL"]  # tank volumes per day
    cod = dict.fromkeys((*STATE_NAMES[:9], *STATE_NAMES[11:29]), 1.0)
    stripped = vented * x["S_nh3"] * c.nh3_volatility
    for liquid, per_kmol_gas, lost in (
        (cod, {"p_gas_h2": 16, "p_gas_ch4": 64}, 0),
        (CARBON_KMOL_PER_KG_COD | {"S_co2": 1}, {"p_gas_ch4": 64 * 0.0156, "p_gas_co2": 1}, 0),
        (NITROGEN_KMOL_PER_KG_COD | {"S_nh4": 1}, {}, stripped),
    ):
        flows = [share * inflow.load_per_d[name] for name, share in liquid.items()]
        flows += [-share * change["outflow_tanks"] * x[name] for name, share in liquid.items()]
        flows += [-share * vented * x[name] / c.RT for name, share in per_kmol_gas.items()]
        gained = sum(share * change[name] for name, share in liquid.items())
        for name, share in per_kmol_gas.items():
            gained += share * change[name] / (c.RT * c.liquid_per_gas_volume)
        assert gained == pytest.approx(sum(flows) - lost, rel=1e-9)


@pytest.mark.parametrize(
    ("vfa_mg_l", "tac_mg_l", "fos_mg_l"),
    [(100, 9289, 1074), (1000, 9562, 1897), (3000, 10168, 3727)],
)
def test_nordmann_titration_of_an_ideal_solution(vfa_mg_l, tac_mg_l, fos_mg_l):
    c = Tank("beaker", 1, 1, 25).constants_at(25)
    x = named(np.zeros(41)) | {"S_co2": 0.2, "S_nh4": 0.2, "S_ac": vfa_mg_l / 1000 * 64 / 60}
    x |= {pair.part: x[pair.total] * pair.Ka / (pair.Ka + 10**-7.6) for pair in acid_base_pairs(c)}
    values = outputs(x | {"p_gas_ch4": 0.5}, c)
    assert 1000 * values["tac"] == pytest.approx(tac_mg_l, abs=2)
    assert 1000 * values["fos_titrated"] == pytest.approx(fos_mg_l, abs=2)


def test_start_state_follows_temperature_and_pressure():
    tank = Tank("tank", 1000, 150, 55, ambient_pressure_bar=0.85)
    plant, states = warmed([tank])
    start = named(plant.start_state(FEED)[0, :, 0])
    assert protons(start, tank.constants_at(55)) == pytest.approx(1e-7)
    assert start["pTOTAL"] == pytest.approx(0.85 - water_vapour_bar(55))
    assert 1000 < plant.outputs(states)[0, OUTPUT["q_gas"], 0] < 2500
    with pytest.raises(InputError, match="feed above zero"):
        plant.start_state(0 * FEED)


def test_a_following_tank_passes_on_what_the_first_one_releases():
    second = Tank("second", 500, 100, 30, feed_share=0, follows=("first",))
    plant, states = warmed([Tank("first", 1000, 150, 38), second], days=1500)
    assert states[0] == pytest.approx(warmed(plant.tanks[:1], days=1500)[1][0], rel=1e-3, abs=1e-9)
    # Strong ions do not react, so at rest they only thicken as the liquid shrinks.
    ions = states[:, [STATE["S_cation"], STATE["S_anion"], STATE["S_I"]], 0]
    thickening = ions[1] / ions[0]
    assert thickening == pytest.approx(thickening[0], rel=1e-4)
    assert 1 < thickening[0] < 1.05


def test_two_halves_in_parallel_equal_one_tank():
    halves = [Tank(name, 500, 75, 38, feed_share=0.5) for name in "ab"]
    assert warmed(halves)[1][1] == pytest.approx(warmed([Tank("one", 1000, 150, 38)])[1][0])


def test_ammonia_tolerance_lowers_acetate():
    usual, tolerant = (Tank("tank", 1000, 150, 42, ammonia_tolerance=t) for t in (1, 4))
    acetate = [warmed([tank], 300)[1][0, STATE["S_ac"], 0] for tank in (usual, tolerant)]
    assert acetate[1] < acetate[0] / 5
