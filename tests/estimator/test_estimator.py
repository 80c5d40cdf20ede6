import tomllib
from dataclasses import replace

import numpy as np
import pytest

from digesta.base.errors import InputError
from digesta.estimator import Batch, Belief, Estimator, Reading, group_steps
from digesta.filtering.gaussian import Gaussian
from digesta.filtering.mixture import Hypothesis
from digesta.filtering.sigma_points import Symmetric
from digesta.formats.plant_file import example_text, parse_plant
from digesta.plant import OUTPUT, STATE, STATE_NAMES
from digesta.simulator.recipe import generate

HOUR_MS = 3_600_000


def benchmark(**history):
    tables = tomllib.loads(example_text("benchmark"))
    tables["filter"]["prior_members"] = 1024
    tables["history"] |= history
    return Estimator(parse_plant(tables))


@pytest.fixture(scope="module")
def rising():
    """A plant whose load climbs until its acids pass the limit."""
    return next(series for series in generate(4, seed=100) if series.mode == "low_high")


@pytest.fixture(scope="module")
def first_day(rising):
    return list(benchmark().run(rising.batches()[:25]))


def test_acids_that_no_sensor_measures_are_tracked(rising):
    estimates = [estimate for _, estimate in benchmark().run(rising.batches())]
    ratio, std = np.array([estimate.derived["fos_tac"] for estimate in estimates]).T
    assert np.sqrt(np.mean((ratio - rising.fos_tac) ** 2)) < 0.05 < rising.fos_tac.std()
    assert np.median(std) < 0.03
    assert 0.9 < sum(e.nis for e in estimates) / sum(e.dof for e in estimates) < 1.1

    chance = np.array([estimate.probabilities["p_above_limit"] for estimate in estimates])
    assert chance[rising.fos_tac < 0.45].max() < 0.05
    assert chance[rising.fos_tac > 0.68].min() > 0.9


def test_the_few_mirror_points_give_what_the_whole_cloud_gives(rising):
    lean, whole = benchmark(), benchmark()
    whole.filter.parts = whole.filter.parts._replace(rule=Symmetric(centred=True))
    ours, theirs = (list(each.run(rising.batches()[:240]))[-1][1] for each in (lean, whole))
    # These feeds bring no X_PF, whose σ is then a millionth either way.
    states = [index for name, index in STATE.items() if not name.startswith("X_PF")]
    assert (np.abs(ours.mean - theirs.mean) <= 0.2 * theirs.std + 1e-12)[states].all()
    assert ours.std[states] == pytest.approx(theirs.std[states], rel=0.1)


def test_a_step_is_a_pure_function_of_a_stored_belief(rising, first_day):
    (belief, _), (expected, estimate) = first_day[10:12]
    stored, batch = belief.to_bytes(), rising.batches()[11]
    for start in (belief, Belief.from_bytes(stored)):
        after, again = benchmark().step(start, batch._replace(inputs=batch.inputs[::-1]))
        assert after.to_bytes() == expected.to_bytes()
        assert np.array_equal([again.mean, again.std], [estimate.mean, estimate.std])
    assert belief.to_bytes() == stored


def test_reported_bands_match_samples_of_the_belief(first_day):
    estimator, (belief, estimate) = benchmark(), first_day[-1]
    mean, chol = belief.moments()
    samples = mean[:, None] + chol @ np.random.default_rng(0).standard_normal((len(mean), 4000))
    states = estimator.process.states(samples)
    slow = [STATE[name] for name in ("S_nh4", "X_I", "X_PS_ch", "X_su")]
    assert estimate.mean[slow] == pytest.approx(states[0, slow].mean(axis=1), rel=0.03)
    assert estimate.std[slow] == pytest.approx(states[0, slow].std(axis=1), rel=0.15)
    solids = estimator.process.plant.outputs(states)[0, OUTPUT["ts"]]
    assert estimate.derived["ts"][0] == pytest.approx(solids.mean(), rel=0.01)
    assert estimator.layout.names[:41] == STATE_NAMES


def test_a_failed_step_is_flagged_and_the_run_goes_on(rising, first_day):
    belief, (mean, chol) = first_day[-1][0], first_day[-1][0].moments()
    broken = replace(belief, mixture=(Hypothesis(0.0, Gaussian(mean + 600, chol)),))
    (_, failed), (_, following) = benchmark().run(rising.batches()[25:27], broken)
    assert {"step_failed", "filter_reset"} <= set(failed.flags)
    assert (failed.dof, following.dof, following.flags) == (0, 5, ())
    assert np.isfinite([failed.mean, failed.std, following.mean]).all()


def test_a_step_out_of_turn_is_refused(rising, first_day):
    with pytest.raises(InputError, match="does not follow"):
        benchmark().step(first_day[3][0], rising.batches()[9])


def test_steady_reports_are_averaged_until_the_feed_changes(rising, first_day):
    estimator, batches = benchmark(), rising.batches()
    feed = int(rising.reported_t_per_d[0].argmax())
    row, reports = estimator.layout.feeds.start + feed, rising.reported_t_per_d[:24, feed]
    belief, estimate = first_day[24]
    assert estimate.mean[row] == pytest.approx(reports.mean(), rel=0.01)
    assert estimate.std[row] == pytest.approx(0.05 * reports[0] / np.sqrt(24), rel=0.15)

    doubled = Reading(batches[25].t_ms, estimator.layout.names[row], 2 * reports[0])
    later = [Batch(doubled.t_ms, (doubled,)), Batch(doubled.t_ms + HOUR_MS)]
    *_, (_, estimate) = estimator.run(later, belief)
    assert estimate.mean[row] == pytest.approx(doubled.value)


def test_a_heavily_loaded_plant_is_not_taken_for_a_young_one():
    def ammonium(feed_t_per_d, **history):
        estimator = benchmark(**history)
        feeds = [feed.name for feed in estimator.config.feeds]
        rates = [feed_t_per_d * (name == "feed_solid_manure") for name in feeds]
        batch = Batch(0, tuple(Reading(0, *report) for report in zip(feeds, rates, strict=True)))
        return estimator.step(None, batch)[1].mean[STATE["S_nh4"]]

    # Ammonium builds up for months.
    assert ammonium(40) > 1.01 * ammonium(40, load_rise_per_week=np.inf)
    assert ammonium(5) == ammonium(5, load_rise_per_week=np.inf)


def test_steps_cover_every_reading_once_and_leave_no_gap():
    times = np.sort(np.random.default_rng(0).integers(-5000, 5000, 40)).tolist()
    readings = [Reading(t_ms, "ph", 7.0) for t_ms in times]
    batches = list(group_steps(readings, 100))
    assert set(np.diff([batch.t_ms for batch in batches])) == {100}
    assert [item for batch in batches for item in batch.inputs] == readings
    assert all(b.t_ms - 100 < item.t_ms <= b.t_ms for b in batches for item in b.inputs)
    assert all((batches[0].inputs, batches[-1].inputs))
