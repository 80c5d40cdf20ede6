"""Whether the readings can be explained only by making the plant one that cannot exist.

Gas in m³/h that is read as m³/d is at first far from its forecast. Then the filter bends the
kinetics and the gains until the model agrees, and it shows only in how far they have had to go.
"""

from collections.abc import Sequence

import numpy as np

from digesta.base.arrays import Array, Indices
from digesta.base.compiling import ORDERED, compiled
from digesta.base.times import MS_PER_DAY
from digesta.estimator.channels.screening import LONGEST_PAUSE_MS
from digesta.estimator.estimate import Innovation
from digesta.estimator.layout import ACTIVITY, Layout
from digesta.estimator.pieces import Memory
from digesta.formats.channels import Sensor

IMPLAUSIBLE = "implausible"
MOST_SIGMAS = 5.0
MOST_JOINT_SIGMAS = 7.0
"""Of the root of the factors' summed squares. A real plant under the defaults reached 6."""
WILD_FACTOR = 4.0
REMEDY = (
    "Check each channel's `unit` and `reports`, the substrates and the tanks' volumes; "
    "`digesta check` shows how they are read."
)

_DOUBT_MS = 2 * MS_PER_DAY
"""By then a filter that has followed wild readings has bent the plant far enough to show."""
_DOUBTED = ":doubted_until"


class Plausibility:
    def __init__(self, layout: Layout, sensors: Sequence[Sensor]) -> None:
        # Feeds and the methanogens' activity do go far: that is what an upset is.
        self._rows = np.flatnonzero(
            [
                item.transform == "log" and item.prior_std > 0 and not item.name.endswith(ACTIVITY)
                for item in layout.coordinates
            ]
        )
        self._prior_std = layout.prior_std[self._rows]
        self._gas_keys = {item.name: f"{item.name}:wild" for item in sensors if item.adds_up}

    def flags(
        self, mean: Array, innovations: Sequence[Innovation], memory: Memory, t_ms: int
    ) -> tuple[str, ...]:
        """For the step that ends at `t_ms`. It keeps its doubts in that step's `memory`."""
        for item in innovations:
            if item.channel in self._gas_keys and self._stays_wild(item, memory):
                memory[_DOUBTED] = t_ms + _DOUBT_MS
        bent = _is_bent(mean, self._rows, self._prior_std)
        return (IMPLAUSIBLE,) if t_ms < memory.get(_DOUBTED, t_ms) or bent else ()

    def _stays_wild(self, item: Innovation, memory: Memory) -> bool:
        """One wild value is a meter's slip. No unit gives a zero, which a pause or a stop does."""
        key = self._gas_keys[item.channel]
        near = item.predicted / WILD_FACTOR < item.value < item.predicted * WILD_FACTOR
        if near or not item.gated or item.value <= 0:
            memory.pop(key, None)
            return False
        return bool(item.t_ms - memory.setdefault(key, item.t_ms) >= LONGEST_PAUSE_MS)


@compiled(ORDERED)
def _is_bent(mean: Array, rows: Indices, prior_std: Array) -> bool:
    """The mean is in the filter's coordinates, where each factor's prior is centred on 0."""
    squares = (mean[rows] / prior_std) ** 2
    return bool(squares.sum() > MOST_JOINT_SIGMAS**2 or (squares > MOST_SIGMAS**2).any())
