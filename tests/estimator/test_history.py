import numpy as np
import pytest

from digesta.base.times import MS_PER_DAY
from digesta.estimator import Batch, Estimator, Reading
from digesta.estimator.advice import feed_advice
from digesta.estimator.history import usual_feed_t_per_d
from digesta.estimator.tolerance import fitting_tolerance
from digesta.formats.plant_file import parse_plant
from digesta.plant import OUTPUT
from tests.rough_plants import farm_tables

KEYS = {"ph": "ph", "fos_mg_l": "fos_titrated", "tac_mg_l": "tac", "nh4_n_mg_l": "nh4_n"}


def farm(tolerance=1.0, history=None):
    """Rich in nitrogen: with a tolerance of 1 its acids stand at several g/L."""
    tables = farm_tables(1440, (10, 5), ammonia_tolerance=tolerance)
    return parse_plant(tables | {"history": history or {}, "filter": {"prior_members": 600}})


def settled(config, **errors):
    plant, feed = config.plant(), np.array([[10.0], [5.0]])
    states = plant.advance(plant.start_state(feed), feed, 500, **errors).states
    return dict(zip(OUTPUT, plant.outputs(states)[0, :, 0].tolist(), strict=True))


def history_of(outputs):
    return {key: outputs[name] * (1 if key == "ph" else 1000) for key, name in KEYS.items()}


def unread(config, days):
    batches = (Batch(day * MS_PER_DAY) for day in range(days + 1))
    return [estimate.derived for _, estimate in Estimator(config).run(batches)]


@pytest.mark.parametrize("tolerance", [1.0, 1.3, 1.5])
def test_the_tolerance_is_found_where_the_acids_show_it(tolerance):
    history = history_of(settled(farm(tolerance)))
    assert fitting_tolerance(farm(history=history)) == pytest.approx(tolerance, abs=0.15)


@pytest.mark.parametrize("given", [tuple(KEYS), ("nh4_n_mg_l",), ()])
def test_a_well_adapted_plant_is_not_taken_to_be_sour(given):
    history = history_of(settled(farm(5)))
    chosen = fitting_tolerance(farm(history={key: history[key] for key in given}))
    assert settled(farm(1))["vfa"] > 4
    assert settled(farm(chosen))["fos_tac_titrated"] < 0.25


def test_a_laboratory_that_reads_more_background_does_not_put_the_plant_on_the_brink():
    history = history_of(settled(farm(5)))
    history["fos_mg_l"] *= 1.5
    assert settled(farm(fitting_tolerance(farm(history=history))))["vfa"] < 0.5


def test_the_usual_feed_is_the_stated_one_or_the_reported_one_or_the_nominal_one():
    stated, reported = farm(history={"feed_t_per_d": {"feed_slurry": 3}}), np.array([7.0, 0.0])
    assert usual_feed_t_per_d(stated, reported).tolist() == [0, 3]
    assert usual_feed_t_per_d(farm(), reported).tolist() == [7, 0]
    for config in (farm(), farm(history={"feed_t_per_d": {}})):
        assert usual_feed_t_per_d(config).tolist() == [10, 5]
        assert usual_feed_t_per_d(config, 0 * reported).tolist() == [10, 5]


def advice_after_a_month(truth, history):
    """As a factor on the feed, from gas and pH alone. None means that no feed is safe."""
    estimator = Estimator(farm(fitting_tolerance(farm(history=history)), history))
    values = {"feed_maize": 10, "feed_slurry": 5, "q_gas": truth["q_gas"], "ph": truth["ph"]}
    *_, (belief, _) = estimator.run(
        Batch(t_ms, tuple(Reading(t_ms, name, value) for name, value in values.items()))
        for t_ms in range(0, 30 * MS_PER_DAY, MS_PER_DAY)
    )
    return feed_advice(estimator, belief)["factor"]


@pytest.mark.parametrize("given", [tuple(KEYS), ("ph",), ()])
def test_a_calm_plant_is_not_told_to_cut_its_feed(given):
    truth = settled(farm(4))
    assert advice_after_a_month(truth, {key: history_of(truth)[key] for key in given}) >= 1


def test_a_plant_near_souring_is_told_to_cut_its_feed():
    truth = settled(farm(1.35))
    assert 0.3 < truth["fos_tac_titrated"] < 0.4
    assert (advice_after_a_month(truth, history_of(truth)) or 0) < 0.5


@pytest.mark.parametrize(("nitrogen", "ions"), [(1.3, 0.03), (0.7, -0.02)])
def test_the_prior_agrees_with_the_laboratory_and_still_does_a_month_later(nitrogen, ions):
    errors = {"nitrogen": np.array([nitrogen]), "cation_bias_kmol_m3": np.array([ions])}
    truth = settled(farm(4), **errors)
    history = history_of(truth)
    tolerance = fitting_tolerance(farm(history=history))
    told, untold = unread(farm(tolerance, history), 30), unread(farm(tolerance), 0)[0]
    assert untold["tac"][0] != pytest.approx(truth["tac"], rel=0.15)
    for derived in (told[0], told[-1]):
        assert derived["ph"][0] == pytest.approx(truth["ph"], abs=0.08)
        assert derived["tac"][0] == pytest.approx(truth["tac"], rel=0.08)
        assert derived["nh4_n"][0] == pytest.approx(truth["nh4_n"], rel=0.08)
        assert derived["fos_titrated"][0] == pytest.approx(truth["fos_titrated"], rel=0.25)


@pytest.mark.parametrize("seed", range(4))
def test_any_history_that_the_plant_file_allows_gives_a_finite_start(seed):
    low, high = np.log([[4, 50, 200, 20], [10, 50_000, 60_000, 20_000]])
    values = np.exp(np.random.default_rng(seed).uniform(low, high)).tolist()
    history = dict(zip(KEYS, values, strict=True))
    start = unread(farm(fitting_tolerance(farm(history=history)), history), 1)[-1]
    assert np.isfinite(list(start.values())).all()
