import numpy as np
import pytest

from digesta.base.errors import InputError, NumericalError
from digesta.estimator import Estimator
from digesta.filtering import BatchEstimator
from digesta.neural.choice import Choice
from digesta.neural.pinn import estimator
from digesta.neural.pinn.least_squares import NormalEquations, Residuals, hidden_layer
from digesta.neural.pinn.physics import physics
from digesta.neural.pinn.reference import with_log_h
from digesta.neural.pinn.smoother import PinnSmoother
from digesta.neural.quantities import QUANTITY
from digesta.twin.benchmark_scores import covered_percent, relative_percent, rms
from tests.neural.plants import quick, series, simulated

CONFIG = quick()
GAS, PH = QUANTITY["q_gas"], QUANTITY["ph"]


def test_it_has_the_compiled_models_states_and_rates_and_the_slopes_of_differences():
    process = Estimator(CONFIG).process
    plant, one = process.plant, series()[3]
    states = np.ascontiguousarray(one.states[200:321].T[None])
    feed, days = one.feed_t_per_d[200:321].T, 1e-8
    coordinates = with_log_h(process, process.coordinates(states).T)
    given = plant.kinetics, plant.supply(feed).T
    values, slopes = physics(plant, coordinates, np.zeros(26), *given)
    assert values.states == pytest.approx(states[0].T, rel=1e-7, abs=1e-12)
    assert values.outputs == pytest.approx(plant.outputs(states)[0].T, rel=1e-6)
    # Hydrogen settles within even this step, so its eaters are left out with the dissolved states.
    rates = (plant.advance(states, feed, days).states - states)[0].T / days
    assert values.change_per_d[:, 11:28] == pytest.approx(rates[:, 11:28], rel=1e-3, abs=1e-5)

    step = 1e-6 * np.random.default_rng(0).standard_normal(67)
    step[39:41] *= 1e-4
    up, down = (physics(plant, coordinates + s[:41], s[41:], *given)[0] for s in (step, -step))
    for slope, above, below in zip(slopes, up, down, strict=True):
        assert slope @ step == pytest.approx((above - below) / 2, rel=1e-3, abs=1e-10)


def test_the_normal_equations_are_those_of_the_dense_problem():
    rng, hidden, ticks = np.random.default_rng(0), hidden_layer(121), np.arange(1, 121)
    now, before, by_parameters = rng.standard_normal((3, 120, 3, 2))
    values = rng.standard_normal((120, 3))
    by_weights = sum(
        np.einsum("ku,kri->krui", hidden[ticks - lag], slopes).reshape(360, -1)
        for lag, slopes in enumerate((now, before))
    )
    dense = np.hstack([by_weights, by_parameters.reshape(360, 2)])
    equations = NormalEquations(hidden, [Residuals(ticks, values, now, by_parameters, before)])
    weights, shift, _ = equations.step()
    assert [*weights.flat, *shift] == pytest.approx(np.linalg.lstsq(dense, -values.ravel())[0])
    at_tick, inverse = np.kron(hidden[7], np.eye(2)), np.linalg.inv(dense.T @ dense)
    assert equations.covariances()[0][7] == pytest.approx(at_tick @ inverse[:-2, :-2] @ at_tick.T)


def test_it_smooths_three_days_and_forecasts_two():
    one = series()[0]
    smoother = PinnSmoother(CONFIG, one.batches()[:73], forecast_days=2)
    assert isinstance(smoother, BatchEstimator)
    found = smoother.estimate()
    assert found.times.tolist() == one.t_ms[:121].tolist()
    error = found.mean - np.hstack([one.states, one.outputs])[:121]
    assert np.median(relative_percent(error[:, :41], one.states[:121])) < 15
    assert covered_percent(error, found.std) > 80
    # The sensors' own noise is 0.02 and 3 %.
    assert rms(error[:73, PH]) < 0.01
    assert rms(error[:73, GAS] / found.mean[:73, GAS]) < 0.015
    assert found.std[-1, GAS] > 1.5 * found.std[48, GAS]


@pytest.mark.parametrize(
    ("example", "model_errors", "days"), [("simple", True, 6), ("multi-stage", False, 2)]
)
def test_it_keeps_up_with_the_filter_over_several_windows_and_tanks(example, model_errors, days):
    config = quick(example, {"model_errors": model_errors})
    batches, truth = simulated(config, days, seed=1)
    found = [estimate for _, estimate in Choice("pinn")(config).run(batches)]
    assert [estimate.t_ms for estimate in found] == [batch.t_ms for batch in batches]
    assert not any("pinn_failed" in estimate.flags for estimate in found)

    def figures(estimates):
        mean, std = np.array([(one.mean[:41], one.std[:41]) for one in estimates]).swapaxes(0, 1)
        true = truth[0, :41].T
        return np.nanmedian(relative_percent(mean - true, true)), covered_percent(mean - true, std)

    error, coverage = figures(found)
    filters_error, filters_coverage = figures(one for _, one in Estimator(config).run(batches))
    assert error < 1.5 * filters_error
    assert coverage > filters_coverage - 15


def test_a_window_that_cannot_be_fitted_is_flagged_and_left_to_the_filter(monkeypatch):
    def fail(*_):
        raise NumericalError("no course")

    monkeypatch.setattr(estimator, "fit_window", fail)
    batches = series()[0].batches()[:3]
    runs = Choice("pinn")(CONFIG).run(batches), Estimator(CONFIG).run(batches)
    for (_, own), (_, plain) in zip(*runs, strict=True):
        assert own.flags == (*plain.flags, "pinn_failed")
        assert np.array_equal(own.mean, plain.mean)


def test_what_it_cannot_do_is_refused_by_name():
    with pytest.raises(InputError, match="step_minutes of at most 180"):
        Choice("pinn")(quick(step_minutes=1440))
    with pytest.raises(InputError, match="0 to 10 days in all"):
        PinnSmoother(CONFIG, series()[0].batches())
