"""The filter's variants on a plant."""

import multiprocessing
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from numpy.testing import assert_allclose

from digesta.base.errors import InputError
from digesta.estimator import Estimator, Variant
from digesta.estimator.raw import STATE_BOUNDS, raw_noise, settle
from digesta.filtering import FILTERS, WorkerError
from digesta.formats.channels import Sensor
from digesta.formats.plant_file import load_example
from digesta.plant import N_STATES, OUTPUT, STATE
from digesta.plant.tank import Constants
from digesta.twin.experiment import Experiment
from tests.benchmarks import variants as comparison

PLANT = comparison.upstream_plant()


@pytest.fixture(scope="module")
def moments():
    return list(Experiment(duration_days=0.25).moments(PLANT))


def run(estimator, moments):
    belief = estimator.belief_around(moments[0].states, 0.05, np.random.default_rng(0))
    return list(estimator.run((moment.batch for moment in moments), belief))


@pytest.mark.parametrize("coordinates", ["log", "raw"])
@pytest.mark.parametrize("name", FILTERS)
def test_every_variant_follows_a_twin_and_is_a_filter_of_its_own(name, coordinates, moments):
    estimates = [e for _, e in run(Estimator(PLANT, Variant(name, coordinates)), moments)]
    assert not any("step_failed" in estimate.flags for estimate in estimates)
    true, last = moments[-1].states[0], estimates[-1]
    mean, std = last.mean[:N_STATES], last.std[:N_STATES]
    assert np.mean(np.abs(mean - true) <= 2 * std) > 0.8
    assert np.median(np.abs(mean - true) / (true + 1e-12)) < 0.08
    assert not STATE_BOUNDS.outside(mean[:, None]).item()
    is_default = np.array_equal(last.mean, run(Estimator(PLANT), moments)[-1][1].mean)
    assert is_default == ((name, coordinates) == ("reuse", "log"))


def test_raw_coordinates_are_the_states_themselves_also_from_the_simulated_prior(moments):
    settings = PLANT.filter.model_copy(update={"prior_members": 64, "hypotheses": 1})
    estimator = Estimator(PLANT.model_copy(update={"filter": settings}), Variant(coordinates="raw"))
    *_, (belief, estimate) = estimator.run(moment.batch for moment in moments[:2])
    slow = slice(STATE["S_cation"])
    assert_allclose(belief.moments().mean[slow], estimate.mean[slow])
    assert estimate.derived["ph"][0] == pytest.approx(moments[1].outputs[0, OUTPUT["ph"]], abs=0.1)


def test_raw_noise_is_pyadm1ode_estimates_and_leaves_the_feeds_theirs():
    layout = Estimator(PLANT).layout
    columns = raw_noise(layout.noise(1 / 24), N_STATES, 1 / 24).columns
    variance = dict(zip(layout.names, (columns**2).sum(axis=1), strict=True))
    assert variance["S_ac"] == pytest.approx((0.05 * 0.4) ** 2 / 24)
    assert variance["X_I"] == pytest.approx(10**2 * (1 - np.exp(-0.2 / 24)) / 0.2)
    assert variance["feed_maize"] == pytest.approx(1 / 24)


def test_settling_keeps_a_true_state_and_finds_the_integrators_ph_for_a_shaken_one(moments):
    plant, true = PLANT.plant(), moments[-1].states[0][:, None]
    constants, ph = Constants(*plant.constants[0]), (0, OUTPUT["ph"], 0)
    assert_allclose(
        plant.outputs(settle(true, constants)[None]), plant.outputs(true[None]), rtol=3e-3
    )
    shaken = true.copy()
    shaken[[STATE["S_hco3_ion"], STATE["S_ac_ion"], STATE["pTOTAL"]]] *= 1.01
    assert plant.outputs(shaken[None])[ph] < 4
    settled = plant.outputs(settle(shaken, constants)[None])
    integrated = plant.advance(shaken[None], np.array([[10.0], [5.0]]), 10 / 1440).states
    assert settled[ph] == pytest.approx(plant.outputs(integrated)[ph], abs=0.01)


def test_a_gamma_override_of_one_shrinks_the_bands(moments):
    plain, shrunk = (
        run(Estimator(PLANT, Variant(gamma_override=gamma)), moments[:1])[0][1].std[STATE["X_I"]]
        for gamma in (43**0.5, 1.0)
    )
    assert plain / shrunk == pytest.approx(43**0.5, rel=0.05)


def test_workers_give_the_same_bits_and_a_dead_one_is_named():
    config, others = load_example("multi-stage"), set(multiprocessing.active_children())
    moments = list(Experiment(duration_days=0.125).moments(config))
    expected = run(Estimator(config), moments)
    with closing(Estimator(config, Variant(workers=3))) as estimator:
        for (belief, _), (serial, _) in zip(run(estimator, moments), expected, strict=True):
            assert belief.to_bytes() == serial.to_bytes()
        for worker in set(multiprocessing.active_children()) - others:
            worker.kill()
        with pytest.raises(WorkerError, match="worker process died"):
            estimator.step(expected[0][0], moments[1].batch)
    assert set(multiprocessing.active_children()) <= others


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        ({"filter": "ekf"}, "no filter 'ekf'"),
        ({"coordinates": "polar"}, "no coordinates 'polar'"),
        ({"gamma_override": -1}, "gamma override is -1"),
        ({"gamma_override": float("nan")}, "gamma override is nan"),
        ({"workers": 0}, "number of workers is 0"),
    ],
)
def test_an_impossible_variant_is_refused(choice, cause):
    with pytest.raises(InputError, match=cause):
        Variant(**choice)


@pytest.mark.parametrize("name", ["redraw", "augmented", "constrained-nlp"])
def test_a_second_reading_of_the_sensors_is_refused_where_the_end_state_cannot_give_it(name):
    mean = Sensor(name="gas", measures="q_gas", std=10, reports="mean", interval_minutes=60)
    for change, cause in (({"step_minutes": 120}, "120 minutes"), ({"sensors": (mean,)}, "gas is")):
        with pytest.raises(InputError, match=cause):
            Estimator(PLANT.model_copy(update=change), Variant(name))


def test_the_comparison_prints_its_table(monkeypatch):
    monkeypatch.setattr(comparison, "variants", lambda size: [Variant("classic", "raw", 2)])
    *_, row, open_loop = comparison.table(PLANT, range(2))
    assert row.startswith("| `classic` | 2 | raw |")
    assert "nan" not in row + open_loop


def test_importing_the_estimator_loads_nothing_heavy():
    code = "import sys, digesta.estimator; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "digesta.filtering.constrained_update" in loaded
    assert not {"scipy.optimize", "pandas", "matplotlib", "jax"} & set(loaded)
