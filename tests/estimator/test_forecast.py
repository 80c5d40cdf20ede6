import json

import numpy as np
import pytest

from digesta.base.errors import InputError
from digesta.estimator import Belief, Estimator
from digesta.estimator.advice import allowed_members, feed_advice
from digesta.estimator.forecast import forecast
from digesta.estimator.futures import MEMBERS
from digesta.estimator.plans import parse_changes, present_plan, with_changes
from digesta.plant import KINETIC
from tests.estimator.channels.plants import (
    DAY,
    EXACT,
    FOS,
    GAS,
    MAIZE,
    PH,
    SLURRY,
    TAC,
    TANK,
    Truth,
    batches,
    plant,
    series,
)

SURE = EXACT | {"kinetics": {"std": 0}, "slow_noise_per_sqrt_day": 0}
USUAL = np.tile([10.0, 15.0], (14, 1))


def believed(config, inputs=(), start=None, until_ms=None):
    estimator = Estimator(config)
    belief = None
    if start is not None:
        belief = estimator.belief_around(start, 1e-9, np.random.default_rng(0))
    *_, (belief, _) = estimator.run(batches(config, inputs, until_ms), belief)
    return estimator, belief


def sure_plant(**settings):
    feeds = [feed | {"error_relative": 0} for feed in (MAIZE, SLURRY)]
    return plant(feeds=feeds, filter=SURE, **settings)


@pytest.fixture(scope="module")
def farm():
    """A belief with the default errors, after a week of readings."""
    config = plant(GAS, PH, FOS, TAC, step_minutes=1440)
    truth = Truth(config, USUAL[:8], DAY)
    log = truth.feed_log() + truth.readings("gas", truth.output("q_gas"))
    log += truth.readings("fos", 1000 * truth.output("fos_titrated"))
    return believed(config, log + truth.readings("tac", 1000 * truth.output("tac")))


def test_with_nothing_uncertain_the_forecast_is_the_models_own_run():
    config = sure_plant(tanks=[TANK, TANK | {"name": "b", "follows": "a"}])
    plan = with_changes(USUAL, parse_changes(config, ["maize=0@9", "maize = 25 @3"], 14))
    assert plan[:, 0].tolist() == [10] * 2 + [25] * 6 + [0] * 6
    truth = Truth(config, plan, DAY)
    result = forecast(*believed(config, start=truth.start), plan)
    assert result.t_ms == [day * DAY for day in range(1, 15)]
    for edge in range(3):
        assert result.bands["q_gas"][edge] == pytest.approx(np.diff(truth.gas_m3), rel=2e-3)
        for tank, prefix in enumerate(["", "b."]):
            for name in ("ph", "fos_tac_titrated"):
                true = truth.output(name, tank)[1:]
                assert result.bands[prefix + name][edge] == pytest.approx(true, abs=2e-3)


def test_with_nothing_uncertain_the_advice_is_the_feed_that_just_keeps_the_limit():
    config = sure_plant(limits={"fos_tac": 0.13})
    advice = feed_advice(*believed(config, start=Truth(config, USUAL[:1]).start))
    below, above = (
        Truth(config, (advice["factor"] + more) * USUAL, DAY).output("fos_tac_titrated").max()
        for more in (-0.005, 0.015)
    )
    assert advice["verdict"] == "limited"
    assert below < 0.13 < above
    assert advice["feed_t_per_d"]["maize"] == pytest.approx(10 * advice["factor"])


def test_the_band_of_a_lognormal_meter_gain_is_its_closed_form():
    meter = GAS | {"gain": {"std": 0.2, "reversion_days": 1e9}}
    config = plant(meter, feeds=sure_plant().model_dump()["feeds"], filter=SURE)
    truth = Truth(config, USUAL, DAY)
    band = forecast(*believed(config, start=truth.start)).bands["q_gas"]
    factors = np.array(band)[:, -1] / np.diff(truth.gas_m3)[-1]
    assert np.log(factors) == pytest.approx([-1.96 * 0.2, 0, 1.96 * 0.2], abs=0.05)


def test_the_advised_feed_has_the_stated_risk_and_a_little_more_has_not(farm):
    advice = feed_advice(*farm, 2 * USUAL)
    risks = [
        forecast(*farm, (advice["factor"] + more) * 2 * USUAL).p_passed_limit[-1]
        for more in (0, 0.02)
    ]
    assert advice["verdict"] == "limited"
    assert risks[0] <= allowed_members(0.05) / MEMBERS < min(risks[1], 0.05)
    assert advice["present_risk"] == forecast(*farm, 2 * USUAL).p_passed_limit[-1]
    assert feed_advice(*farm, 2 * USUAL, risk=0.3)["factor"] > advice["factor"]


def test_the_advice_is_plain_data_and_the_same_from_a_checkpoint(farm):
    estimator, belief = farm
    again = feed_advice(estimator, Belief.from_bytes(belief.to_bytes()))
    assert json.loads(json.dumps(feed_advice(estimator, belief), allow_nan=False)) == again


def test_a_soured_plant_gets_no_feed_advice_and_an_idle_one_gets_its_usual_mix():
    config = sure_plant(limits={"fos_tac": 0.16})
    poisoned = np.ones((26, 1))
    poisoned[KINETIC["k_m_ac"]] = 0.01
    model, start = config.plant(), Truth(config, USUAL[:1]).start
    soured = model.advance(start, USUAL[:1].T, 10, poisoned).states
    advice = feed_advice(*believed(config, start=soured))
    assert (advice["verdict"], advice["feed_t_per_d"], advice["present_risk"]) == (
        "unsafe",
        None,
        1,
    )

    advice = feed_advice(*believed(config, start=start), 0 * USUAL)
    assert advice["factor"] is None
    assert advice["feed_t_per_d"]["slurry"] == pytest.approx(1.5 * advice["feed_t_per_d"]["maize"])
    assert advice["feed_t_per_d"]["maize"] > 10


def test_the_search_says_where_it_ends():
    config = sure_plant(limits={"fos_tac": 5})
    advice = feed_advice(*believed(config, start=Truth(config, USUAL[:1]).start), USUAL / 2)
    assert (advice["verdict"], advice["feed_t_per_d"]) == ("unlimited", {"maize": 30, "slurry": 45})


def test_the_default_plan_is_what_was_fed_lately():
    config = plant(step_minutes=1440)
    plan = present_plan(*believed(config, series("maize", [6, 8] * 5, DAY), until_ms=10 * DAY), 3)
    assert plan == pytest.approx(np.tile([7, 15], (3, 1)), rel=0.01)


@pytest.mark.parametrize(
    ("plan", "message"),
    [(-USUAL, "-10 t of maize on day 1"), (USUAL * np.nan, "nan t"), (USUAL.T, "shape")],
)
def test_an_impossible_plan_is_refused(farm, plan, message):
    with pytest.raises(InputError, match=message):
        forecast(*farm, plan)
