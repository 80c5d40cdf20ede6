"""The PINN behind the filter's interface. Only `run` differs from the filter."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from digesta.base.errors import NumericalError
from digesta.estimator import Batch, Belief, Estimate, Estimator
from digesta.estimator.variants import Variant
from digesta.formats.plant_file import PlantFile
from digesta.neural.estimates import noted, stood_in, with_course
from digesta.neural.pinn.smoother import fit_window, require_pinn, window_steps


class PinnEstimator(Estimator):
    """One window after another, each with the filter's belief at its start for a prior."""

    def __init__(self, config: PlantFile, variant: Variant | None = None) -> None:
        require_pinn(config, variant)
        super().__init__(config, variant)

    def run(
        self, batches: Iterable[Batch], belief: Belief | None = None
    ) -> Iterator[tuple[Belief, Estimate]]:
        known = list[Batch]()
        filtered = super().run(noted(batches, known), belief)
        steps, done = list(islice(filtered, 1 + window_steps(self.config))), 0
        while len(steps) > done:
            beliefs, estimates = zip(*steps, strict=True)
            try:
                course = fit_window(self, beliefs, known[1:]).at(np.arange(len(steps)))
            except NumericalError as error:
                yield from stood_in(steps[done:], "pinn_failed", str(error))
            else:
                revised = zip(beliefs, with_course(self, estimates, course), strict=True)
                yield from islice(revised, done, None)
            del known[:-1]
            steps, done = [steps[-1], *islice(filtered, window_steps(self.config))], 1
