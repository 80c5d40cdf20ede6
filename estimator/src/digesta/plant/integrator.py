"""The fast integrator: generated into the cache folder on first use, and loaded from there."""

import hashlib
import importlib.util
import os
import sys
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

import numpy as np
import structlog

from digesta.base import compiling
from digesta.base.arrays import Array, Mask
from digesta.plant.rodas import LANES

RTOL = 1e-4
_SOURCES = (
    *("codegen", "composition", "equations", "kinetics", "outputs"),
    *("rodas", "states", "tank", "tracing"),
)


class Solution(NamedTuple):
    ends: Array
    """The states and then the tallies. Those of a point that failed are NaN."""
    failed: Mask
    steps: int
    """Steps tried, summed over the blocks."""


@cache
def kernels() -> ModuleType:
    """The generated module, named by a hash of all that it is made from."""
    sources = [Path(__file__).with_name(f"{name}.py") for name in _SOURCES]
    text = b"".join(source.read_bytes() for source in (*sources, Path(compiling.__file__)))
    name = f"digesta_kernels_{hashlib.sha256(text).hexdigest()[:16]}"
    path = compiling.cache_folder() / f"{name}.py"
    if not path.exists():
        from digesta.plant.codegen import generate_module

        structlog.get_logger().info("compiling the model; this happens once, and takes a minute")
        draft = path.with_suffix(f".{os.getpid()}.tmp")
        draft.write_text(generate_module(), encoding="utf-8")
        # numba knows a source by its time, which must not depend on which first run wrote last.
        os.utime(draft, (1e9, 1e9))
        draft.replace(path)
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise ImportError(f"cannot load {path}")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def integrate(
    states: Array, inputs: Array, constants: Array, days: float, rtol: float = RTOL
) -> Solution:
    """Move a cloud through time. `inputs` holds its kinetics, its dilution and its load.

    Points share their step size in blocks of `LANES`, so a cloud that is split at block borders
    gives the same bits as the whole.
    """
    run = kernels().integrate
    ends, failed, steps = run(np.ascontiguousarray(states), inputs, constants, float(days), rtol)
    if np.count_nonzero(failed):
        # One point fails its whole block, so try each in a block of its own.
        alone = np.flatnonzero(failed).repeat(LANES)
        cloud = states.take(alone, axis=1), inputs.take(alone, axis=1)
        second_ends, second_failed, more = run(*cloud, constants, float(days), rtol)
        ends[:, alone], failed[alone], steps = second_ends, second_failed, steps + more
    return Solution(ends, failed, steps)
