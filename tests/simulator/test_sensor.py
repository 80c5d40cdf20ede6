import math

import numpy as np
import pytest

from digesta.simulator.sensor import PhysicalSensor, Sample, SensorTraits

HOUR_MS = 3_600_000


def sensor(seed=0, **traits):
    return PhysicalSensor(SensorTraits(**traits), np.random.default_rng(seed))


def values(probe, times_ms, truth):
    return [sample.value for t_ms in times_ms for sample in probe.read(t_ms, truth(t_ms))]


@pytest.mark.parametrize(("interval_hours", "samples"), [(0, 240), (1, 240), (12, 20)])
def test_it_samples_exactly_on_its_interval_and_never_repeats_a_held_value(interval_hours, samples):
    probe = sensor(interval_ms=interval_hours * HOUR_MS)
    assert len(values(probe, range(0, 240 * HOUR_MS, HOUR_MS), lambda _: 1.0)) == samples


@pytest.mark.parametrize("step_ms", [1000, 15_000, 90_000])
def test_the_lag_is_the_exact_step_response_at_any_step(step_ms):
    seen = values(sensor(response_ms=60_000), range(0, 90_001, step_ms), lambda t: float(t > 0))
    assert seen[0] == 0
    assert seen[-1] == pytest.approx(1 - math.exp(-1.5), rel=1e-12)


def test_drift_counts_from_the_first_sample():
    seen = values(sensor(drift_per_day=0.005), [24 * HOUR_MS, 264 * HOUR_MS], lambda _: 7.0)
    assert seen == pytest.approx([7.0, 7.05])


def test_the_offset_is_drawn_once_within_the_accuracy():
    pairs = np.array(
        [values(sensor(seed, accuracy=0.1), [0, 1], lambda _: 0.0) for seed in range(300)]
    )
    assert (pairs[:, 0] == pairs[:, 1]).all()
    assert (pairs.min(), pairs.max()) == pytest.approx((-0.1, 0.1), abs=0.005)


def test_absolute_and_relative_noise_add_in_quadrature():
    seen = values(sensor(noise=3, noise_relative=0.04), range(10_000), lambda _: 100.0)
    assert (np.mean(seen), np.std(seen)) == pytest.approx((100, 5), abs=0.15)


def test_a_value_outside_the_range_is_clipped_and_flagged():
    probe = sensor(value_range=(0, 14))
    assert probe.read(0, 15.0) + probe.read(1, 7.0) == [Sample(0, 14, True), Sample(1, 7.0, False)]


def test_a_warm_probe_reads_nearer_to_7():
    assert sensor().read(0, 8.0, temperature_k=315.15)[0].value == pytest.approx(7.94606, abs=1e-5)


def test_an_analyser_reports_late_under_its_sampling_time_and_0_below_its_limit():
    probe = sensor(interval_ms=1000, delay_ms=600, detection_limit=0.01)
    truths = {0: 2.0, 500: 9.0, 600: 9.0, 1000: 0.005, 1600: 9.0}
    results = [probe.read(t_ms, truth) for t_ms, truth in truths.items()]
    assert results == [[], [], [Sample(0, 2.0)], [], [Sample(1000, 0.0)]]
