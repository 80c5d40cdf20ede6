"""Compilation with numba, and the folder in which its results are kept."""

import atexit
import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import structlog

Function = TypeVar("Function", bound=Callable[..., Any])

CACHE_VARIABLE = "DIGESTA_CACHE_DIR"
# Sums may be reordered and fused, so that loops vectorise. NaN and infinity keep their meaning.
VECTORISED = {"fastmath": {"contract", "reassoc"}, "error_model": "numpy"}
ORDERED = {"fastmath": {"contract"}, "error_model": "numpy"}


@cache
def cache_folder() -> Path:
    """The user's cache folder or, if that cannot be written, one that lasts as long as this run."""
    user_cache = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    folder = Path(os.environ.get(CACHE_VARIABLE) or Path(user_cache, "digesta"))
    try:
        folder = folder.expanduser()
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except (OSError, RuntimeError) as error:
        structlog.get_logger().warning(
            "cache folder cannot be written, so every start compiles",
            cause=str(error),
            remedy=f"set {CACHE_VARIABLE} to a folder that can be written",
        )
        folder = Path(tempfile.mkdtemp(prefix="digesta-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        os.environ[CACHE_VARIABLE] = str(folder)  # workers share it
    return folder


@cache
def kernel_folder() -> Path:
    """Where this version's compiled code is kept.

    numba notices a change only in a function's own file, and not in what it takes from others. So
    the folder is named by a hash of the model and of every file that has compiled code.
    """
    package, digest = Path(__file__).parents[1], hashlib.sha256()
    for path in sorted(package.glob("*/*.py")):
        text = path.read_bytes()
        if path.parent.name in ("base", "plant") or b"base.compiling" in text:
            digest.update(text)
    folder = cache_folder() / digest.hexdigest()[:16]
    folder.mkdir(exist_ok=True)
    return folder


def compiled(options: dict[str, Any]) -> Callable[[Function], Function]:
    """Compile a function on its first call, and keep the result in the cache folder."""

    def decorate(function: Function) -> Function:
        # numba reads its folder when it decorates; the user's own functions keep theirs.
        config: Any = numba.config
        previous, config.CACHE_DIR = config.CACHE_DIR, str(kernel_folder())
        try:
            return cast(Function, numba.njit(cache=True, nogil=True, **options)(function))
        finally:
            config.CACHE_DIR = previous

    return decorate


def inlined(function: Function) -> Function:
    """A part of a compiled function, which takes on its caller's options."""
    return cast(Function, numba.njit(inline="always")(function))
