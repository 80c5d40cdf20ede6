"""Results that appear whole or not at all, and never in the place of an input."""

import gzip
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from digesta.base.errors import InputError


@contextmanager
def result_file(path: Path | None, inputs: Iterable[Path | None] = ()) -> Iterator[TextIO]:
    """Standard output without a path, and packed if the name ends in .gz."""
    if path is None:
        yield sys.stdout
        return
    _require_writable(path, inputs)
    if path.exists() and not path.is_file():
        with path.open("w", encoding="utf-8", newline="") as pipe_or_device:
            yield pipe_or_device
        return
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        with _opened(draft, packed=path.suffix.lower() == ".gz") as text:
            if target.exists():
                shutil.copymode(target, draft)
            yield text
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _require_writable(path: Path, inputs: Iterable[Path | None]) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file in it.")
    if not path.parent.is_dir():
        raise InputError(f"{path}: there is no folder {path.parent}. Create it first.")
    for source in filter(None, inputs):
        if path.is_file() and source.exists() and path.samefile(source):
            raise InputError(f"{path} is also an input. Give the result another name.")


def _opened(path: Path, packed: bool) -> TextIO:
    if packed:
        return gzip.open(path, "wt", compresslevel=1, encoding="utf-8", newline="")
    return path.open("w", encoding="utf-8", newline="")
