"""What is fitted after the network, on plants that it has not seen: its band, and the fusion."""

from collections.abc import Iterator

import numpy as np

from digesta.base.arrays import Array
from digesta.estimator import Batch, Estimator, Reading
from digesta.formats.plant_file import PlantFile
from digesta.neural.blending import Trial
from digesta.neural.estimates import band_from
from digesta.neural.lessons import Lessons
from digesta.neural.network import Network, answers
from digesta.neural.observer import Observer, band_of
from digesta.neural.plants import Plants
from digesta.neural.quantities import quantities, restore
from digesta.neural.ticks import Record, steps_per_tick

WITHIN_2_SIGMA = 0.954


def band_factors(config: PlantFile, network: Network, lessons: Lessons) -> Array:
    """Split conformal calibration: for each quantity, the factor on σ that makes ± 2σ hold."""
    found = (
        *answers(network, lessons.daily, lessons.asked, lessons.day),
        lessons.answers,
        lessons.baseline,
    )
    mean, std, true, baseline = (
        np.concatenate(np.asarray(values), dtype=float) for values in found
    )
    band = band_of(config.plant(), baseline, mean, std)
    truth = baseline + true[:, : baseline[0].size].reshape(baseline.shape)
    scores = np.abs(band.mean - restore(np.moveaxis(truth, 0, -1))) / band.std
    return np.asarray(np.maximum(np.quantile(scores, WITHIN_2_SIGMA, axis=-1) / 2, 0.1))


def trials(observer: Observer, plants: Plants) -> Iterator[Trial]:
    """The filter and the observer on each plant that stays within the training ranges."""
    config = _by_ticks(observer.config)
    estimator = Estimator(config)
    for index in np.flatnonzero(np.isfinite(plants.states[-1]).all(axis=(0, 1))):
        record = Record(*(values[..., [index]] for values in plants.record))
        observed = observer.observe(record)
        if observed.inside >= len(record.readings):
            estimates = [estimate for _, estimate in estimator.run(batches_of(config, record))]
            truth = quantities(config.plant(), np.moveaxis(plants.states[..., index], 0, -1))
            yield Trial(band_from(estimator, estimates), observed.course.band, truth)


def batches_of(config: PlantFile, record: Record) -> Iterator[Batch]:
    """One plant's record as readings. A rate is stamped at the start of the tick that it feeds."""
    names = [channel.name for channel in (*config.feeds, *config.sensors)]
    rates = np.concatenate([record.feed_t_per_d[1:], record.feed_t_per_d[-1:]])
    known = config.channels
    for tick, row in enumerate(np.hstack([rates, record.readings])[..., 0].tolist()):
        t_ms, values = tick * config.step_ms, zip(names, row, strict=True)
        read = (Reading(t_ms, name, x) for name, x in values if name in known and not np.isnan(x))
        yield Batch(t_ms, tuple(read))


def _by_ticks(config: PlantFile) -> PlantFile:
    """The plant as a record tells of it: a step for each tick, and plain rates and values."""
    as_rate, as_value = {"reports": "rate", "unit": "t/d", "range": None}, {"reports": "value"}
    changes = {
        "step_minutes": config.step_minutes * steps_per_tick(config),
        "feeds": tuple(feed.model_copy(update=as_rate) for feed in config.feeds),
        "sensors": tuple(sensor.model_copy(update=as_value) for sensor in config.sensors),
    }
    return config.model_copy(update=changes)
