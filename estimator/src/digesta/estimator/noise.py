"""Each step's process noise."""

from collections.abc import Sequence

from digesta.base.times import MS_PER_DAY, MS_PER_HOUR
from digesta.estimator.layout import Layout
from digesta.filtering.unscented import Noise

_SLOW_EVERY_MS = 6 * MS_PER_HOUR
"""States and kinetics wander by thousandths in this time. Adding that at once spares most QRs."""


class StepNoise:
    def __init__(self, layout: Layout, step_ms: int) -> None:
        self._layout, self._step_ms = layout, step_ms
        self._steps, days = max(_SLOW_EVERY_MS // step_ms, 1), step_ms / MS_PER_DAY
        self._usual, self._with_slow = layout.noise(days, 0), layout.noise(days, self._steps * days)

    def at(self, t_ms: int, reopened: Sequence[str] = ()) -> Noise:
        """For the step that ends now. Each of these coordinates starts again from its prior."""
        noise = self._usual if t_ms // self._step_ms % self._steps else self._with_slow
        index, prior_std = self._layout.index, self._layout.prior_std
        for row in [index[name] for name in reopened if name in index]:
            decay, columns = noise.decay.copy(), noise.columns.copy()
            decay[row], columns[row, columns[row].argmax()] = 0.0, prior_std[row]
            noise = Noise(decay, columns)
        return noise
