"""Whether the readings were explained only by making the plant one that cannot exist.

Gas in m³/h that is read as m³/d gives a small NIS, because the filter slows the kinetics until the
model agrees. That shows only in how far they have had to go.
"""

import numpy as np

from digesta.base.arrays import Array
from digesta.estimator.layout import ACTIVITY, Layout

IMPLAUSIBLE = "implausible"
MOST_SIGMAS = 5.0
REMEDY = (
    "Check each channel's `unit` and `reports`, the substrates and the tanks' volumes; "
    "`digesta check` shows how they are read."
)


class Plausibility:
    def __init__(self, layout: Layout) -> None:
        # Feeds and the methanogens' activity do go far: that is what an upset is.
        self._rows = np.flatnonzero(
            [
                item.transform == "log" and item.prior_std > 0 and not item.name.endswith(ACTIVITY)
                for item in layout.coordinates
            ]
        )
        self._limits = MOST_SIGMAS * layout.prior_std[self._rows]

    def flags(self, mean: Array) -> tuple[str, ...]:
        """From a mean in the filter's coordinates, where each factor's prior is centred on 0."""
        return (IMPLAUSIBLE,) if (abs(mean[self._rows]) > self._limits).any() else ()
