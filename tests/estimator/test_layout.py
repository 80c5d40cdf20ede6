import numpy as np
import pytest

from digesta.estimator.layout import Layout
from digesta.estimator.noise import StepNoise
from digesta.estimator.titration import as_titrated
from digesta.formats.plant_file import load_example, parse_plant
from digesta.plant import KINETIC_NAMES, OUTPUT, STATE
from tests.rough_plants import farm_tables


def layout_of(step_minutes=60, **tables):
    return Layout(parse_plant(farm_tables(step_minutes) | tables))


@pytest.mark.parametrize("step_minutes", [5, 60, 1440])
def test_three_days_of_noise_are_the_same_in_steps_of_any_length(step_minutes):
    layout = layout_of(step_minutes)
    noise, step_ms = StepNoise(layout, step_minutes * 60_000), step_minutes * 60_000
    mean, variance = np.ones(layout.size), np.zeros(layout.size)
    for step in range(3 * 1440 // step_minutes):
        decay, columns = noise.at((1234 + step) * step_ms)
        mean, variance = decay * mean, decay**2 * variance + (columns**2).sum(axis=1)
    gain, biomass = layout.index["gas_gain"], layout.index["X_ac"]
    assert (mean[gain], variance[gain]) == pytest.approx((np.exp(-1), 0.15**2 * (1 - np.exp(-2))))
    assert (mean[biomass], variance[biomass]) == pytest.approx((1, 3 * 0.003**2))


def test_a_new_plant_expects_the_model_to_be_wrong_and_the_benchmark_does_not():
    errors = {"feed_maize_strength", "gas_gain", "ph_offset", "fos_gain", "strong_ion_bias"}
    errors |= {"hydrolysis_factor", "methanogen_activity"}
    assert errors <= set(layout_of().names)
    assert not errors & set(Layout(load_example("benchmark")).names)


def test_a_drift_keeps_the_default_of_the_key_that_is_left_out_and_zero_turns_it_off():
    layout = layout_of(filter={"gas_gain": {"std": 0}, "ph_offset": {"reversion_days": 7}})
    offset = layout.coordinates[layout.index["ph_offset"]]
    assert "gas_gain" not in layout.index
    assert (offset.prior_std, offset.reversion_days) == (0.15, 7)


def test_hydrolysis_acts_on_five_rates_everywhere_and_an_activity_in_its_own_tank():
    first = farm_tables()["tanks"][0]
    layout = layout_of(tanks=[first, first | {"name": "second"}], sensors=[])
    factors = np.ones((layout.size - layout.n_states + 1, 1))
    factors[layout.rows("hydrolysis_factor", "second.methanogen_activity"), 0] = 2, 0.5
    hydrolysis = dict.fromkeys(("k_dis_PS", "k_dis_PF", "k_hyd_ch", "k_hyd_pr", "k_hyd_li"), 2)
    changed = [
        {name: factor for name, factor in zip(KINETIC_NAMES, tank, strict=True) if factor != 1}
        for tank in layout.kinetics(np.ones((2, len(KINETIC_NAMES))), factors)[..., 0]
    ]
    assert changed == [hydrolysis, hydrolysis | {"k_m_ac": 0.5}]


@pytest.mark.parametrize("gain", [0.5, 2.0])
def test_the_fos_gain_moves_the_background_and_counts_added_acid_at_par(gain):
    plant, feed = parse_plant(farm_tables(ammonia_tolerance=9)).plant(), np.full((2, 2), 8.0)
    states = plant.advance(plant.start_state(feed), feed, 50).states
    # 3 g/L of sodium acetate, which leaves the pH as it is.
    states[0, [STATE["S_ac"], STATE["S_ac_ion"], STATE["S_cation"]], 1] += 3.2, 3.2, 0.05
    outputs = plant.outputs(states)
    plain, read = outputs[0], as_titrated(outputs, np.full(2, gain))[0]
    fos, tac, ratio = (OUTPUT[name] for name in ("fos_titrated", "tac", "fos_tac_titrated"))
    assert np.diff(read[fos]) == pytest.approx(np.diff(plain[fos]), rel=0.01)
    assert read[fos, 0] == pytest.approx(gain * plain[fos, 0], rel=0.05)
    assert read[ratio] == pytest.approx(read[fos] / plain[tac])
