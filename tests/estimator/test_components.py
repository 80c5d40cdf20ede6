"""A plant behind predict and update."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from digesta.base.errors import InputError
from digesta.estimator.components import InputSpec, build_filter_components, build_ukf
from digesta.filtering import ConstrainedUKF, ParallelUKF, UnscentedKalmanFilter
from digesta.formats.plant_file import load_example
from digesta.plant import N_STATES, OUTPUT

INPUTS = [InputSpec("slurry", 1, 5.0), InputSpec("maize", 0, 10.0)]


def quick(name="simple"):
    config = load_example(name)
    settings = config.filter.model_copy(update={"prior_members": 128, "hypotheses": 1})
    return config.model_copy(update={"filter": settings})


def components():
    return build_filter_components(quick(), "fermenter", INPUTS)


def follow(ukf, hours):
    """The true states after the maize has gone from 10 to 12 t/d."""
    plant, feed = quick().plant(), np.array([[10.0], [5.0]])
    states = plant.advance(plant.start_state(feed), feed, 40).states
    for _ in range(hours):
        states = plant.advance(states, feed * [[1.2], [1]], 1 / 24).states
        gas, ch4, ph = plant.outputs(states)[0, [OUTPUT["q_gas"], OUTPUT["q_ch4"], OUTPUT["ph"]], 0]
        ukf.predict(1 / 24)
        ukf.update({"Q_gas": gas, "Q_ch4": ch4, "pH": ph, "Q_maize": 12, "Q_slurry": 5})
    return states[0, :, 0]


@pytest.mark.parametrize("kind", [UnscentedKalmanFilter, ConstrainedUKF])
def test_it_follows_a_plant_in_physical_units(kind):
    ukf = kind(*components())
    assert_allclose(ukf.x[-2:], [5, 10], rtol=0.1)
    true = follow(ukf, 12)
    assert ukf.components.spec.names[-2:] == ("slurry", "maize")
    assert_allclose(ukf.x[-2:], [5, 12], rtol=0.03)
    assert np.mean(np.abs(ukf.x[:N_STATES] - true) <= 2 * ukf.std[:N_STATES]) > 0.9
    assert np.median(np.abs(ukf.x[:N_STATES] - true) / (true + 1e-12)) < 0.1


def test_a_feed_walks_by_a_fifth_of_its_flow_in_a_day_and_reset_takes_states():
    ukf = build_ukf(quick(), substrates=INPUTS)
    x = np.r_[follow(ukf, 1), ukf.x[N_STATES:]]
    ukf.reset(x, np.full(len(x), 1e-12))
    assert_allclose(ukf.x, x, rtol=1e-6, atol=1e-12)
    ukf.predict(1.0)
    assert_allclose(ukf.std[-2:], [1, 2], rtol=1e-6)


def test_workers_build_the_plant_and_give_the_same_bits():
    results = []
    for workers in (1, 2):
        with ParallelUKF(*components(), n_workers=workers, components_builder=components) as ukf:
            follow(ukf, 2)
        results.append(np.c_[ukf.x, ukf.S])
    assert_array_equal(*results)


def test_sensors_see_the_named_tank_or_all():
    config = quick("multi-stage")
    _, obs, spec = build_filter_components(config, "secondary", sensors=["q_gas_total", "ph"])
    x = spec.decode(spec.start.mean[:, None])
    outputs = config.plant().outputs(x[: 3 * N_STATES].reshape(3, N_STATES, 1))
    assert_allclose(obs.measure(x), [outputs[:, OUTPUT["q_gas"]].sum(0), outputs[1, OUTPUT["ph"]]])


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        ({"digester_id": "primary"}, "digester_id is 'primary'. Use one of fermenter"),
        ({"sensors": ["colour"]}, "no sensor 'colour'"),
        ({"sensors": ["q_gas", "q_gas_total"]}, "different names"),
        ({"substrates": [InputSpec("a", 2, 1.0)]}, "substrate_index is 2"),
        ({"substrates": [InputSpec("a", 0, -1.0)]}, "initial_flow is -1"),
        ({"substrates": [InputSpec("maize silage!", 0, 1.0)]}, "maize silage!"),
        ({"substrates": []}, "No substrate"),
    ],
)
def test_a_mistake_is_named(choice, cause):
    with pytest.raises(InputError, match=cause):
        build_ukf(quick(), **choice)
