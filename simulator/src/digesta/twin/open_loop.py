"""The baseline that an estimator must beat: the model on the reported feeds, reading no sensor."""

from collections.abc import Iterator, Sequence

import numpy as np

from digesta.base.arrays import Array
from digesta.base.times import MS_PER_DAY
from digesta.estimator.readings import Batch, Dose
from digesta.formats.plant_file import PlantFile

WARMUP_DAYS = 30


def open_loop(
    config: PlantFile, batches: Sequence[Batch], start: Array | None = None
) -> tuple[Array, Array]:
    """States and outputs, each (steps, tanks, ...). With no start it warms up at the first feed."""
    plant, feeds = config.plant(), list(_held_feeds(config, batches))
    if start is None:
        past = feeds[0] if feeds[0].any() else config.nominal_t_per_d[:, None]
        course = [plant.advance(plant.start_state(past), past, WARMUP_DAYS).states]
    else:
        course = [start[..., None]]
    for feed, before, after in zip(feeds, batches, batches[1:], strict=False):
        course.append(
            plant.advance(course[-1], feed, (after.t_ms - before.t_ms) / MS_PER_DAY).states
        )
    states = np.concatenate(course, axis=-1)
    return np.moveaxis(states, -1, 0), np.moveaxis(plant.outputs(states), -1, 0)


def _held_feeds(config: PlantFile, batches: Sequence[Batch]) -> Iterator[Array]:
    """Rates hold, and a simulated dose lasts for its step."""
    held = {feed.name: feed.nominal_t_per_d for feed in config.feeds}
    t_per_unit = {
        f.name: f.tonnes_per_unit(config.substrate(f).density_kg_m3) for f in config.feeds
    }
    for batch in batches:
        for item in batch.inputs:
            if isinstance(item, Dose):
                held[item.channel] = max(item.mass_t, 0) * MS_PER_DAY / (item.end_ms - item.t_ms)
            elif item.channel in held:
                held[item.channel] = max(item.value, 0) * t_per_unit[item.channel]
        yield np.array(list(held.values()))[:, None]
