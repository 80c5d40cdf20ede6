"""FOS as a plant's own laboratory reads it."""

import numpy as np

from digesta.base.arrays import Array
from digesta.plant import OUTPUT

TITRATED = ("fos_titrated", "fos_tac_titrated")
_FOS, _RATIO, _VFA = (OUTPUT[name] for name in (*TITRATED, "vfa"))
_FOS_PER_VFA = 0.916
"""What Nordmann's formula finds of a gram of acetic acid."""


def as_titrated(outputs: Array, fos_gain: Array) -> Array:
    """The (tanks, outputs, points), with the gain on what FOS counts beside the acids.

    That background is bicarbonate, and buffers that the model lacks, and it differs from plant to
    plant. A gain on the whole would be learnt in calm times, and then overstate every souring.
    """
    fos, read = outputs[:, _FOS], outputs.copy()
    background = np.maximum(fos - _FOS_PER_VFA * outputs[:, _VFA], 0.0)
    read[:, [_FOS, _RATIO]] *= (1 + (fos_gain - 1) * background / (fos + 1e-12))[:, None]
    return read
