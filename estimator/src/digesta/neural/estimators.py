"""The neural estimators behind the filter's interface, so that twin and replay run them alike.

The filter runs beside each. It screens the readings, gives the diagnostics and the beliefs, and
stands in where the other is unfounded. Only `run` differs: `step` is the filter's.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

import numpy as np
import structlog

from digesta.base.errors import InputError, NumericalError
from digesta.base.times import rfc3339
from digesta.estimator import Batch, Belief, Estimate, Estimator
from digesta.estimator.variants import Variant
from digesta.formats.plant_file import PlantFile
from digesta.neural.blending import blend
from digesta.neural.estimates import band_from, with_band, with_course
from digesta.neural.observer import Observer
from digesta.neural.pinn.smoother import fit_window, require_pinn, window_steps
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
        first = _noted(islice(batches, self.observer.ticks * per_tick), known)
        if not (steps := list(super().run(first, belief))):
            return
        observed = self.observer.observe(record_of(self.config, tick_pieces(self.config, known)))
        beliefs, filtered = zip(*steps, strict=True)
        inside = min(observed.inside * per_tick, len(steps))
        if inside:
            course = observed.course.at(np.arange(inside) // per_tick)
            yield from zip(beliefs, self._revised(filtered[:inside], course), strict=False)
        rest = chain(steps[inside:], super().run(batches, beliefs[-1]))
        yield from _stood_in(rest, "outside_training", observed.reason)

    def _revised(self, filtered: Sequence[Estimate], course: Course) -> Iterator[Estimate]:
        return with_course(self, filtered, course)


class FusedEstimator(ObserverEstimator):
    def _revised(self, filtered: Sequence[Estimate], course: Course) -> Iterator[Estimate]:
        omega = self.observer.weights.header.omega
        band = blend(self.process.plant, band_from(self, filtered), course.band, omega)
        return with_band(self, filtered, band)


class PinnEstimator(Estimator):
    """One window after another, each with the filter's belief at its start for a prior."""

    def __init__(self, config: PlantFile, variant: Variant | None = None) -> None:
        require_pinn(config, variant)
        super().__init__(config, variant)

    def run(
        self, batches: Iterable[Batch], belief: Belief | None = None
    ) -> Iterator[tuple[Belief, Estimate]]:
        known = list[Batch]()
        filtered = super().run(_noted(batches, known), belief)
        steps, done = list(islice(filtered, 1 + window_steps(self.config))), 0
        while len(steps) > done:
            beliefs, estimates = zip(*steps, strict=True)
            try:
                course = fit_window(self, beliefs, known[1:]).at(np.arange(len(steps)))
            except NumericalError as error:
                yield from _stood_in(steps[done:], "pinn_failed", str(error))
            else:
                yield from list(zip(beliefs, with_course(self, estimates, course), strict=True))[
                    done:
                ]
            del known[:-1]
            steps, done = [steps[-1], *islice(filtered, window_steps(self.config))], 1


def _noted(batches: Iterable[Batch], known: list[Batch]) -> Iterator[Batch]:
    for batch in batches:
        known.append(batch)
        yield batch


def _stood_in(
    steps: Iterable[tuple[Belief, Estimate]], flag: str, reason: str
) -> Iterator[tuple[Belief, Estimate]]:
    for number, (belief, estimate) in enumerate(steps):
        if number == 0:
            log = structlog.get_logger()
            log.warning("the UKF stands in", since=rfc3339(estimate.t_ms), flag=flag, why=reason)
        yield belief, replace(estimate, flags=(*estimate.flags, flag))
