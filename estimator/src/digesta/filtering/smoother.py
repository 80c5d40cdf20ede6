"""The unscented Rauch-Tung-Striebel smoother, in square-root form.

It works on u, where x = mean + chol · u under the filter's belief. Going back a step then only
ever shrinks u, and nothing is inverted, so a covariance that is singular does no harm.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from digesta.base.arrays import Array
from digesta.filtering.gaussian import Gaussian, Spread, widen
from digesta.filtering.sigma_points import Rule
from digesta.filtering.unscented import Noise, read_finite, update


class Step(NamedTuple):
    """All that went into one predict and update of the filter with its noise first."""

    before: Gaussian
    move: Callable[[Array], Array]
    noise: Noise
    readings: Array
    readings_noise: Array


class Smoothed(NamedTuple):
    """A filter's belief, and what later readings say about its u."""

    filtered: Gaussian
    u: Gaussian

    @classmethod
    def last(cls, filtered: Gaussian) -> "Smoothed":
        """Where there are no later readings."""
        size = len(filtered.mean)
        return cls(filtered, Gaussian(np.zeros(size), np.eye(size)))

    def gaussian(self) -> Gaussian:
        mean, chol = self.filtered
        return Gaussian(mean + chol @ self.u.mean, chol @ self.u.chol)

    def before(self, step: Step, rule: Rule) -> "Smoothed":
        """The same for the belief that `step` started from."""
        size = len(step.before.mean)
        # Rows for u stand below the filter's own, which go through the same QRs as they did.
        stacked = np.zeros((2 * size, 2 * size))
        stacked[:size, :size] = step.noise.decay[:, None] * step.before.chol
        stacked[size:, :size] = np.eye(size)
        stacked = widen(stacked, np.vstack([step.noise.columns, 0 * step.noise.columns]))
        noisy = Gaussian(step.noise.decay * step.before.mean, stacked[:size, :size].copy())
        u_cloud = rule.draw(Gaussian(np.zeros(size), stacked[size:, :size].copy()))
        joint = read_finite(np.vstack([step.move(rule.draw(noisy)), u_cloud]), rule)
        (mean, chol), _ = update(joint, step.readings, step.readings_noise)

        later = self.onto(Gaussian(mean[:size], chol[:size, :size])).u
        gain = chol[size:, :size]
        columns = np.hstack([gain @ later.chol, stacked[size:, size:]])
        u = Gaussian(mean[size:] + gain @ later.mean, widen(chol[size:, size:].copy(), columns))
        return Smoothed(step.before, u)

    def onto(self, earlier: Gaussian) -> "Smoothed":
        """The same for a belief that became this one by other means: a merge, or a jump.

        The change counts as noise. Where it made the belief narrower, u is handed on as it is.
        """
        if all(map(np.array_equal, earlier, self.filtered)):
            return Smoothed(earlier, self.u)
        scale = np.maximum(self.filtered.std, 1e-300)[:, None]
        ratio = np.linalg.lstsq(self.filtered.chol / scale, earlier.chol / scale, rcond=1e-10)[0]
        left, values, right = np.linalg.svd(ratio.T)
        values = np.minimum(values, 1.0)
        gain = left * values @ right
        columns = np.hstack([gain @ self.u.chol, left * np.sqrt(1 - values**2)])
        return Smoothed(earlier, Spread(gain @ self.u.mean, columns).gaussian())
