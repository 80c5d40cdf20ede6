from itertools import islice

import numpy as np
import pytest

from digesta.base.times import MS_PER_DAY
from digesta.estimator import Batch, Estimator, Reading
from digesta.estimator.layout import Layout
from digesta.estimator.upsets import Upsets
from digesta.filtering.gaussian import Gaussian
from digesta.filtering.mixture import Hypothesis, weights_of
from digesta.formats.plant_file import parse_plant
from digesta.plant import KINETIC, OUTPUT
from digesta.simulator.faults import Fault
from tests.benchmarks import upsets as campaign
from tests.rough_plants import RATIO, farm_tables, rough_plant

QUICK = {"prior_members": 400}


def estimates_of(tables, batches, **settings):
    estimator = Estimator(parse_plant(tables | {"filter": QUICK | settings}))
    return [estimate for _, estimate in estimator.run(batches)]


def chances(estimates, name="p_inhibited"):
    return np.array([estimate.probabilities[name] for estimate in estimates])


@pytest.mark.parametrize("step_minutes", [5, 60, 420, 1440])
def test_onsets_come_by_plant_time_and_cost_one_gaussian(step_minutes):
    config = parse_plant(farm_tables(step_minutes))
    layout = Layout(config)
    upsets = Upsets(config, layout)
    mixture = [Hypothesis(0.0, Gaussian(np.zeros(layout.size), 0.1 * np.eye(layout.size)))]
    for t_ms in range(0, 7 * MS_PER_DAY, config.step_ms):
        mixture = upsets.branch(mixture, t_ms)
    _, standing = weights_of(mixture)
    assert standing == pytest.approx(7 * 2 / 365, rel=0.03)
    # 65 % of a normal with mean −0.7 and σ √(0.5² + 0.1²) lies below log 0.6.
    assert upsets.probabilities(mixture)["p_inhibited"] == pytest.approx(0.645 * standing, rel=0.01)


def test_an_inhibition_after_calm_weeks_is_seen_and_not_explained_away():
    plant, onset = rough_plant(104, step_minutes=120, days=30), 15 * 12
    moments = list(islice(plant.moments([Fault("inhibition", None, 0.8, 15)]), 20 * 12))
    batches, truth = [moment.batch for moment in moments], moments[-1].outputs[0, RATIO]
    watchful = estimates_of(plant.tables, batches)
    unwary = estimates_of(plant.tables, batches, upsets={"per_year": 0})
    assert truth > 0.4
    assert chances(watchful)[:onset].max() < 0.2
    assert chances(watchful)[onset + 3 * 12 :].min() > 0.5
    errors = [abs(run[-1].derived["fos_tac_titrated"][0] - truth) for run in (watchful, unwary)]
    assert errors[0] < min(0.3 * truth, errors[1])


@pytest.mark.parametrize(("channel", "size"), [("ph", -1.0), ("ch4", -25), ("q_gas", -1500)])
def test_one_wild_reading_is_no_inhibition(channel, size):
    plant = rough_plant(104, step_minutes=360, days=30)
    moments = islice(plant.moments([Fault("bias", channel, size, 8, 8.1)]), 10 * 4)
    estimates = estimates_of(plant.tables, (moment.batch for moment in moments))
    assert max(estimate.nis for estimate in estimates) > 25
    assert max(chances(estimates).max(), chances(estimates, "p_above_limit").max()) < 0.3


def test_of_two_tanks_under_one_gas_meter_the_inhibited_one_is_named():
    tables = farm_tables(360, (24, 24), ammonia_tolerance=2.5)
    tables["tanks"].append(tables["tanks"][0] | {"name": "east"})
    names = [tank["name"] for tank in tables["tanks"]]
    tables["sensors"] = [
        {"name": "q_gas", "measures": "q_gas", "std": 100, "tanks": names},
        *({"name": f"ph_{n}", "measures": "ph", "std": 0.02, "tanks": [n]} for n in names),
    ]
    plant, feed = parse_plant(tables).plant(), np.full((2, 1), 24.0)
    states, kinetics = plant.advance(plant.start_state(feed), feed, 200).states, np.ones((2, 26, 1))
    rng, batches = np.random.default_rng(0), []
    for step in range(56):
        t_ms, outputs = step * MS_PER_DAY // 4, plant.outputs(states)[..., 0]
        true = [outputs[:, OUTPUT["q_gas"]].sum(), *outputs[:, OUTPUT["ph"]]]
        values = zip(tables["sensors"], rng.normal(true, [100, 0.02, 0.02]), strict=True)
        readings = [Reading(t_ms, sensor["name"], value) for sensor, value in values]
        readings += [Reading(t_ms, own["name"], 24.0) for own in tables["feeds"]]
        batches.append(Batch(t_ms, tuple(readings)))
        kinetics[1, KINETIC["k_m_ac"]] = 1 if step < 32 else 0.15
        states = plant.advance(states, feed, 0.25, kinetics).states
    estimates = estimates_of(tables, batches)
    assert chances(estimates, "fermenter.p_inhibited").max() < 0.2
    assert chances(estimates, "east.p_inhibited")[-1] == chances(estimates)[-1] > 0.8


def test_a_plant_that_declares_no_model_errors_carries_no_upsets():
    batches = [Batch(hour * 3_600_000) for hour in range(8)]
    estimator = Estimator(parse_plant(farm_tables() | {"filter": QUICK | {"model_errors": False}}))
    *_, (belief, estimate) = estimator.run(batches)
    assert "p_inhibited" not in estimate.probabilities
    assert not any(hypothesis.label for hypothesis in belief.mixture)


@pytest.mark.parametrize(("step_minutes", "days"), [(5, 1), (60, 15), (1440, 150)])
def test_the_defaults_are_calm_and_honest_on_a_healthy_plant(step_minutes, days):
    run = campaign.one_calm_run(101, step_minutes, days, QUICK)
    assert max(run["p_inhibited"].max(), run["p_above_limit"].max()) < 0.3
    assert 0.4 < run["nis"].sum() / run["dof"].sum() < 1.5
    assert np.mean(abs(run["vfa_mean"] - run["vfa"]) < 2 * run["vfa_std"]) > 0.85
    assert run["gaussians"].mean() < 3.5


def test_ten_years_stay_finite_with_bounded_variances_through_a_year_of_silence():
    plant = rough_plant(101, step_minutes=1440, days=3650)
    silence = [Fault("silent", name, 0, 1460, 1825) for name in plant.truth.channels]
    batches = (moment.batch for moment in islice(plant.moments(silence), 3650))
    estimator, stds = Estimator(parse_plant(plant.tables | {"filter": QUICK})), []
    for belief, estimate in estimator.run(batches):
        assert np.isfinite([estimate.mean, estimate.std]).all()
        assert "filter_reset" not in estimate.flags
        stds.append(belief.mixture[0].gaussian.std)
    years = np.reshape(stds, (10, 365, -1))
    assert years.max() < 3
    second, tenth = np.median(years[[1, 9]], axis=1)
    assert (tenth < 3 * second + 1e-3).all()


def test_the_campaign_counts_days_gained_and_lost():
    inf = np.inf
    outcomes = [("overload", 10, 14, 11, 9), ("overload", 10, 14, inf, inf)]
    outcomes += [("overload", 10, 17, 10, 10), ("overload", 10, inf, 10, 10)]
    assert campaign.event_rows(outcomes)[1][:6] == ["overload", "4", "1", "1", "3.0", "5.0"]
    run = {"p_inhibited": np.zeros(20), "p_above_limit": np.zeros(20)}
    run["p_inhibited"][[2, 3, 9, 15]] = 0.9
    assert campaign.false_alarms(run | {"fos_tac_titrated": np.repeat([0.2, 0.5], 10)}, 1440) == 2
