"""The model as fast code: generated into the cache folder on first use, and loaded from there."""

import importlib.util
import os
import sys
from functools import cache
from types import ModuleType

import structlog

from digesta.base.compiling import kernel_folder


@cache
def kernels() -> ModuleType:
    """The generated module."""
    name = "digesta_kernels"
    path = kernel_folder() / f"{name}.py"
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
