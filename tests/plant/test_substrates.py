import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from digesta.base.errors import InputError
from digesta.formats.substrates import library_names, library_substrate
from digesta.plant import STATE
from digesta.plant.substrates import Cod, Substrate

# What PyADM1ODE (github.com/dgaida/PyADM1ODE, 743c779) computes from its library's analyses:
# the density, the slow and the fast pool, the particulate inerts and the net strong ion.
REFERENCE = {
    "cattle_manure": (1000, 25.69431, 0, 50.11188, 0.0211013),
    "cattle_manure_solid": (1100.529, 165.9032, 0, 59.25115, -0.01052135),
    "cereal_gps_silage": (1126.963, 100.2242, 148.1848, 82.80301, -0.02782552),
    "chicken_manure_dry": (1205.211, 316.2028, 0, 112.9296, -0.1831903),
    "corn_cob_mix": (1295.99, 0, 913.8284, 48.09623, -0.01486439),
    "grass_silage": (1134.11, 65.58967, 225.9064, 97.16536, -0.07184861),
    "green_rye_silage": (1000, 24.8983, 119.784, 48.22743, -0.01392559),
    "maize_silage_gummersbach": (1121.99, 57.915, 254.8868, 78.20044, -0.02822608),
    "maize_silage_milk_ripeness": (1133.912, 79.93821, 263.1868, 39.35744, -0.0449049),
    "onion_waste": (1000, 23.23842, 111.7984, 57.87292, -0.01392559),
    "swine_manure": (1000, 27.76695, 0, 57.57307, 0.02079825),
    "swine_manure_gummersbach": (1000, 23.31522, 0, 25.9058, 0.2110646),
    "wheat_whole_plant_silage": (1119.156, 74.73375, 171.2171, 81.9836, -0.0302928),
}
IN_FULL = {
    "cattle_manure": {
        "S_ac": 5.33333333333,
        "S_co2": 0.08,
        "S_nh4": 0.142857142857,
        "S_I": 3.9897993152,
        "X_PS_ch": 18.4372906667,
        "X_PS_pr": 4.66184074457,
        "X_PS_li": 2.59517617866,
        "X_I": 50.1118793989,
        "S_cation": 0.0211013049035,
        "S_ac_ion": 5.30906621867,
        "S_hco3_ion": 0.08,
        "S_nh3": 0.00100424163423,
    },
    "maize_silage_milk_ripeness": {
        "S_ac": 5.33333333333,
        "S_nh4": 0.0571428571429,
        "X_PS_ch": 79.9382102924,
        "X_PF_ch": 195.145910904,
        "X_PF_pr": 39.0535284398,
        "X_PF_li": 28.9873441995,
        "X_I": 39.3574427218,
        "S_anion": 0.0449048978611,
        "S_ac_ion": 0.78960882212,
        "S_nh3": 3.21336093103e-07,
    },
}


def total(substrate, prefix):
    return sum(substrate.influent[i] for name, i in STATE.items() if name.startswith(prefix))


@pytest.mark.parametrize("name", REFERENCE)
def test_the_library_gives_the_reference_figures(name):
    substrate = library_substrate(name)
    pools = [total(substrate, prefix) for prefix in ("X_PS", "X_PF", "X_I")]
    strong = total(substrate, "S_cation") - total(substrate, "S_anion")
    assert [substrate.density_kg_m3, *pools, strong] == pytest.approx(REFERENCE[name], rel=1e-6)


@pytest.mark.parametrize("name", IN_FULL)
def test_every_state_of_a_slurry_and_a_silage(name):
    expected = Substrate.of(IN_FULL[name]).influent
    np.testing.assert_allclose(library_substrate(name).influent, expected, rtol=1e-11)


def test_a_substrate_by_cod_keeps_its_total():
    waste = Cod(total_kg_m3=104, carbohydrate=0.3, protein=0.2, lipid=0.4, acids_kg_m3=3.75)
    influent = waste.substrate().influent
    names = ("S_ac", "X_PF_ch", "X_PF_pr", "X_PF_li", "X_I")
    assert [influent[STATE[name]] for name in names] == pytest.approx([4, 30, 20, 40, 10])


@pytest.mark.parametrize(
    ("name", "ph"), [("primary_sludge", 6.0), ("waste_activated_sludge", 6.8), ("food_waste", 4.7)]
)
def test_a_wastes_charges_balance_at_its_ph(name, ph):
    x = dict(zip(STATE, library_substrate(name).influent, strict=False))
    positive = x["S_cation"] + x["S_nh4"] - x["S_nh3"] + 10**-ph
    negative = x["S_anion"] + x["S_hco3_ion"] + x["S_ac_ion"] / 64 + 10 ** (ph - 14)
    assert positive == pytest.approx(negative, rel=1e-12)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.sampled_from(library_names()), st.floats(0.04, 100))
def test_a_disintegration_rate_keeps_each_class_and_sets_the_mean_delay(name, rate):
    before = library_substrate(name)
    after = before.disintegrating_at(rate)
    for kind in ("ch", "pr", "li"):
        rows = [STATE[f"X_{pool}_{kind}"] for pool in ("PS", "PF", "S")]
        slow, fast, ready = after.influent[rows]
        assert min(slow, fast, ready) >= 0
        assert slow + fast + ready == pytest.approx(before.influent[rows].sum())
        assert (slow / 0.04 + fast / 0.4) / (slow + fast + ready) == pytest.approx(1 / rate)
    assert after.influent.sum() == pytest.approx(before.influent.sum())


def test_a_rate_below_the_slow_pools_is_refused():
    with pytest.raises(InputError, match=r"0\.01.*0\.04"):
        library_substrate("grass_silage").disintegrating_at(0.01)
