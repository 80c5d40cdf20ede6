"""Smoothing a plant's log."""

import tracemalloc
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from digesta.estimator import Batch, Belief, Estimator, smoothing
from digesta.estimator.smoothing import smooth
from digesta.filtering.mixture import Hypothesis
from digesta.formats.plant_file import load_example, parse_plant
from digesta.plant import STATE
from digesta.simulator.faults import Fault
from digesta.simulator.recipe import generate
from digesta.simulator.scenario import Scenario
from digesta.simulator.truth import simulate
from digesta.twin.benchmark import guess_of
from digesta.twin.benchmark_scores import covered_percent, relative_percent
from tests.rough_plants import farm_tables

SIMPLE = load_example("simple")


def started(config, steps, **scenario):
    """The truth, its batches, and a belief near its start."""
    moments = list(islice(simulate(config, Scenario(**scenario)), steps))
    belief = Estimator(config).belief_around(moments[0].states, 0.05, np.random.default_rng(0))
    return np.array([m.states[0] for m in moments]), [m.batch for m in moments], belief


def filtered(config, batches, belief=None):
    return [estimate for _, estimate in Estimator(config).run(batches, belief)]


def numbers(estimates):
    return np.array([[estimate.mean, estimate.std] for estimate in estimates])


def test_it_lowers_the_benchmarks_error_and_its_band_still_covers():
    config = load_example("benchmark")
    settings = config.filter.model_copy(update={"prior_members": 256, "hypotheses": 1})
    config, errors, coverage = config.model_copy(update={"filter": settings}), [], []
    for series in generate(4, 100):
        batches, true = series.batches()[:300], series.states[:300]  # past the first change of load
        before, after = guess_of(filtered(config, batches)), guess_of(smooth(config, batches))
        errors.append(
            [np.nanmedian(relative_percent(g.states - true, true)) for g in (before, after)]
        )
        coverage.append(covered_percent(after.states - true, after.states_std))
    filter_error, smoother_error = np.mean(errors, axis=0)
    assert smoother_error < 0.9 * filter_error
    assert np.mean(coverage) > 85


def test_it_keeps_the_filters_diagnostics_and_last_estimate_and_narrows_the_rest():
    _, batches, belief = started(SIMPLE, 30)
    before, after = filtered(SIMPLE, batches, belief), list(smooth(SIMPLE, batches, belief))
    assert [(e.t_ms, e.nis, e.innovations) for e in after] == [
        (e.t_ms, e.nis, e.innovations) for e in before
    ]
    assert_allclose(numbers(after[-1:]), numbers(before[-1:]))
    ratios = numbers(after)[:, 1] / np.maximum(numbers(before)[:, 1], 1e-300)
    assert ratios[:, Estimator(SIMPLE).layout.feeds].max() <= 1 + 1e-9
    assert ratios[0, Estimator(SIMPLE).layout.index["k_dis_PF_factor"]] < 0.9


def test_steps_with_no_readings_tell_nothing_about_earlier_ones():
    _, batches, belief = started(SIMPLE, 10)
    batches[4:] = [Batch(batch.t_ms) for batch in batches[4:]]
    before, after = filtered(SIMPLE, batches, belief), list(smooth(SIMPLE, batches, belief))
    assert_allclose(numbers(after[3:]), numbers(before[3:]), rtol=1e-7, atol=1e-13)


@pytest.mark.parametrize("steps", [0, 1, 12, 13])
def test_the_segments_change_no_bit(steps, monkeypatch):
    _, batches, belief = started(SIMPLE, 13)
    whole = numbers(smooth(SIMPLE, batches[:steps], belief))
    monkeypatch.setattr(smoothing, "SEGMENT_STEPS", 4)
    assert len(whole) == steps
    assert_array_equal(numbers(smooth(SIMPLE, iter(batches[:steps]), belief)), whole)


def test_memory_does_not_grow_with_the_log(monkeypatch):
    monkeypatch.setattr(smoothing, "SEGMENT_STEPS", 4)
    _, batches, belief = started(SIMPLE, 120)
    peaks = []
    for steps in (2, 12, 120):
        tracemalloc.start()
        assert sum(1 for _ in smooth(SIMPLE, batches[:steps], belief)) == steps
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.15 * peaks[1]


def test_it_follows_the_hypothesis_that_won_and_not_the_one_that_led():
    true, batches, belief = started(SIMPLE, 24)
    right, biomass = belief.mixture[0].gaussian, STATE["X_ac"]
    wrong = right._replace(mean=right.mean - np.eye(len(right.mean))[biomass])
    both = Belief((Hypothesis(0.0, wrong), Hypothesis(-5.0, right)))
    assert filtered(SIMPLE, batches[:1], both)[0].mean[biomass] < 0.6 * true[0, biomass]
    first = next(smooth(SIMPLE, batches, both))
    assert first.mean[biomass] == pytest.approx(true[0, biomass], rel=0.15)


def test_it_dates_an_upset_earlier_than_the_filter_and_leaves_the_calm_days_calm():
    config = parse_plant(farm_tables(180))
    true, batches, belief = started(config, 96, faults=(Fault.parse("inhibition=0.7@6"),))
    before, after = filtered(config, batches, belief), list(smooth(config, batches, belief))
    calm_days = [
        sum(1 - e.probabilities["p_inhibited"] for e in run[:56]) / 8 for run in (before, after)
    ]
    assert 6 <= calm_days[1] < calm_days[0] - 0.1
    assert max(estimate.probabilities["p_inhibited"] for estimate in after[:40]) < 0.01
    mean, std = numbers(after)[:, :, STATE["S_ac"]].T
    assert covered_percent(mean - true[:, STATE["S_ac"]], std) > 90


def test_a_reset_splits_the_log_in_two(monkeypatch):
    settings = SIMPLE.filter.model_copy(update={"prior_members": 16, "hypotheses": 1})
    config = SIMPLE.model_copy(update={"filter": settings})
    _, batches, belief = started(config, 9)
    step = Estimator.step

    def failing(self, belief, batch):
        if batch.t_ms == batches[5].t_ms:
            mean = belief.mixture[0].gaussian.mean
            lost = Hypothesis(0.0, belief.mixture[0].gaussian._replace(mean=mean * np.nan))
            belief = replace(belief, mixture=(lost,))
        return step(self, belief, batch)

    monkeypatch.setattr(Estimator, "step", failing)
    after = list(smooth(config, batches, belief))
    assert ["filter_reset" in estimate.flags for estimate in after] == [k == 5 for k in range(9)]
    assert np.isfinite(numbers(after)).all()
    assert_array_equal(numbers(after[:5]), numbers(smooth(config, batches[:5], belief)))
