"""The observer and its fusion behind the filter's interface. Only `run` differs from the filter."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import numpy as np

from digesta.base.errors import InputError
from digesta.estimator import Batch, Belief, Estimate, Estimator
from digesta.estimator.variants import Variant
from digesta.formats.plant_file import PlantFile
from digesta.neural.blending import blend
from digesta.neural.estimates import band_from, noted, stood_in, with_band, with_course
from digesta.neural.observer import Observer
from digesta.neural.quantities import Course
from digesta.neural.recording import record_of, require_plain_sensors, tick_pieces
from digesta.neural.ticks import steps_per_tick
from digesta.neural.weights import Weights


class ObserverEstimator(Estimator):
    """Between two ticks, the observer's last answer holds."""

    def __init__(self, config: PlantFile, weights: Weights, variant: Variant | None = None) -> None:
        require_plain_sensors(config)
        super().__init__(config, variant)
        self.observer = Observer(config, weights)

    def run(
        self, batches: Iterable[Batch], belief: Belief | None = None
    ) -> Iterator[tuple[Belief, Estimate]]:
        if belief is not None and belief.t_ms is not None:
            raise InputError(
                "The observer cannot resume a run. Give it the batches from the start."
            )
        batches, per_tick, known = iter(batches), steps_per_tick(self.config), list[Batch]()
        # Filtering as the batches come keeps a progress bar on them honest.
        first = noted(islice(batches, self.observer.ticks * per_tick), known)
        if not (steps := list(super().run(first, belief))):
            return
        observed = self.observer.observe(record_of(self.config, tick_pieces(self.config, known)))
        beliefs, filtered = zip(*steps, strict=True)
        inside = min(observed.inside * per_tick, len(steps))
        if inside:
            course = observed.course.at(np.arange(inside) // per_tick)
            yield from zip(beliefs, self._revised(filtered[:inside], course), strict=False)
        rest = chain(steps[inside:], super().run(batches, beliefs[-1]))
        yield from stood_in(rest, "outside_training", observed.reason)

    def _revised(self, filtered: Sequence[Estimate], course: Course) -> Iterator[Estimate]:
        return with_course(self, filtered, course)


class FusedEstimator(ObserverEstimator):
    def _revised(self, filtered: Sequence[Estimate], course: Course) -> Iterator[Estimate]:
        omega = self.observer.weights.header.omega
        band = blend(self.process.plant, band_from(self, filtered), course.band, omega)
        return with_band(self, filtered, band)
