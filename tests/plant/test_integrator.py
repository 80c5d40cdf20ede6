import numpy as np
import pytest
from scipy.integrate import simpson

from digesta.base.errors import InputError
from digesta.formats.plant_file import load_example
from digesta.plant import OUTPUT, STATE
from digesta.plant.rodas import LANES
from digesta.plant.tank import Constants
from tests import plain_model

PLANT = load_example("simple").plant()
CONSTANTS = PLANT.constants[0]
FEED = np.array([[10.0], [5.0]])


@pytest.fixture(scope="module")
def warm():
    return PLANT.advance(PLANT.start_state(FEED), FEED, 30).states


def cloud(warm, points):
    """Plants with their own kinetics, whose feed has just changed to between none and tenfold."""
    rng = np.random.default_rng(0)
    feed, factors = FEED * np.linspace(0, 10, points), rng.lognormal(0, 0.25, (26, points))
    return warm.repeat(points, axis=2), feed, factors


@pytest.mark.parametrize("days", [1 / 1440, 1 / 24, 10])
def test_agrees_with_scipy_on_the_plain_equations(warm, days):
    states, feed, factors = cloud(warm, 3)
    ends = PLANT.advance(states, feed, days, factors).states
    inputs = plain_model.inputs_of(PLANT, feed, factors)
    for end, state, own in zip(ends[0].T, states[0].T, inputs.T, strict=True):
        exact = plain_model.solve(state, own, Constants(*CONSTANTS), days, 1e-8, 1e-13)
        assert end == pytest.approx(exact, rel=2e-3, abs=1e-10)


def test_a_tighter_tolerance_gives_a_smaller_error(warm):
    states, feed, factors = cloud(warm, 3)
    loose, tight, exact = (
        PLANT.advance(states, feed, 1, factors, rtol=rtol).states for rtol in (1e-3, 1e-6, 1e-9)
    )
    assert np.abs(tight / exact - 1).max() < min(np.abs(loose / exact - 1).max() / 30, 2e-5)


def test_gas_tally_is_the_integral_of_the_flow(warm):
    states, flows = warm, []
    for _ in range(201):
        flows.append(PLANT.outputs(states)[0, :3, 0])
        states = PLANT.advance(states, 3 * FEED, 0.01).states
    tally = PLANT.advance(warm, 3 * FEED, 2).gas_m3[0, :, 0]
    assert tally == pytest.approx(simpson(flows, dx=0.01, axis=0), rel=1e-4)


def test_a_cloud_split_at_block_borders_gives_the_same_bits(warm):
    states, feed, factors = cloud(warm, 3 * LANES + 3)
    parts = [
        PLANT.advance(states[..., part], feed[:, part], 0.5, factors[:, part]).states
        for part in (slice(LANES), slice(LANES, None))
    ]
    whole = PLANT.advance(states, feed, 0.5, factors).states
    assert np.array_equal(np.concatenate(parts, axis=-1), whole)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -5.0])
def test_a_failure_is_reported_by_point(warm, bad):
    states, feed, factors = cloud(warm, LANES + 2)
    states[0, STATE["X_ac"], 3] = bad
    ends, gas_m3, failed = PLANT.advance(states, feed, 1 / 24, factors)
    assert np.flatnonzero(failed).tolist() == [3]
    for values in (ends, gas_m3):
        assert np.isnan(values[..., 3]).all()
        assert np.isfinite(np.delete(values, 3, axis=-1)).all()


@pytest.mark.parametrize(("rows", "points"), [(3, 2), (1, 2), (2, 3)])
def test_feeds_of_the_wrong_shape_never_reach_compiled_code(warm, rows, points):
    with pytest.raises((InputError, ValueError), match=r"feeds|shapes"):
        PLANT.advance(warm.repeat(2, axis=2), np.ones((rows, points)), 1)


def test_ten_years_without_feed_stay_finite_and_not_negative(warm):
    states, _, failed = PLANT.advance(warm, 0 * FEED, 3650)
    assert not failed.any()
    assert states.min() >= 0
    assert PLANT.outputs(states)[0, OUTPUT["q_gas"], 0] < 1e-3
