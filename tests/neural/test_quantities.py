import numpy as np
import pytest

from digesta.formats.plant_file import load_example
from digesta.neural.blending import BLOCKS, Trial, blend, fit_omega
from digesta.neural.quantities import QUANTITY, Band, compress, expand, quantities, restore
from digesta.neural.regression import regress
from digesta.plant import N_STATES
from digesta.plant.equations import charge_imbalance, named
from digesta.plant.tank import Constants

PLANT = load_example("benchmark").plant()
PH, VFA, GAS = (QUANTITY[name] for name in ("ph", "vfa", "q_gas"))


@pytest.fixture(scope="module")
def truth():
    """Plants from starved to soured."""
    feed = np.c_[[4.7, 13.7, 1.1, 3.7, 0.2]] * np.geomspace(0.3, 20, 40)
    values = quantities(PLANT, PLANT.advance(PLANT.start_state(feed), feed, 40).states)
    assert values[0, PH].min() < 6 < 7.4 < values[0, PH].max()
    return values


def noisy(truth, std, rng):
    compressed = compress(truth) + std * rng.standard_normal(truth.shape)
    return expand(PLANT, compressed, np.full(truth.shape, std))


def test_a_true_state_comes_back_as_it_was(truth):
    assert noisy(truth, 0.0, np.random.default_rng(0)).mean == pytest.approx(truth, 0.01, 1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_any_error_leaves_a_digester_with_the_ph_acids_and_gas_that_were_asked_for(truth, seed):
    asked = compress(truth) + 0.1 * np.random.default_rng(seed).standard_normal(truth.shape)
    (found,), (wanted,) = expand(PLANT, asked, asked * 0).mean, restore(asked)
    assert (found[:N_STATES] >= 0).all()
    assert found[[PH, VFA, GAS]] == pytest.approx(wanted[[PH, VFA, GAS]], rel=1e-5)
    charge = charge_imbalance(named(found), 10 ** -wanted[PH], Constants(*PLANT.constants[0]))
    assert np.abs(charge).max() < 1e-12


def test_the_fused_ph_lies_between_its_inputs_whatever_the_blocks_weights(truth):
    rng = np.random.default_rng(0)
    a, b = noisy(truth, 0.02, rng), noisy(truth, 0.03, rng)
    ph = blend(PLANT, a, b, {block: rng.random() for block in BLOCKS}).mean[0, PH]
    assert ((ph - a.mean[0, PH]) * (ph - b.mean[0, PH]) < 1e-9).all()


def test_the_fitted_weights_go_to_the_input_that_is_right_in_each_block(truth):
    wrong_biomass = np.where(np.equal(BLOCKS, "biomass")[:, None], 1.3, 1.0)
    wrong_hydrogen = np.where(np.equal(BLOCKS, "hydrogen")[:, None], 1.3, 1.0)
    a, b = (Band(truth * wrong, 0.1 * np.abs(truth)) for wrong in (wrong_biomass, wrong_hydrogen))
    omega = fit_omega(PLANT, [Trial(a, b, truth)])
    assert (omega["biomass"], omega["hydrogen"]) == (0.0, 1.0)


def test_the_running_regression_ends_at_the_batch_solution():
    rng = np.random.default_rng(0)
    gaps = rng.standard_normal((50, 2, 1, 4)) * [1, 0.3, 0.3, 0.3]
    gaps[rng.random(50) < 0.3, 1, 0, 0] = np.nan
    design = np.hstack([gaps[..., 1:].reshape(-1, 3), np.tile(np.eye(2), (50, 1))])
    there = np.isfinite(readings := gaps[..., 0].ravel())
    information = design[there].T @ design[there] + np.diag([2.5**-2] * 3 + [3.0**-2] * 2)
    mean = np.linalg.solve(information, design[there].T @ readings[there])
    expected = [*mean, *np.log(np.diag(np.linalg.inv(information))[:3])]
    assert regress(gaps, 0.0, np.array([49]))[0, :, 0] == pytest.approx(expected)
