"""Results as JSON, and tables as plain text."""

import json
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from digesta.base.errors import InputError

FORMAT_VERSION = 1


def results_folder(folder: Path, flag: str = "--out") -> Path:
    """Made before the work starts, so that no long run ends with nowhere to write."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"{flag} is {folder}, which cannot be a folder: {error.strerror}."
        ) from None
    return folder


def write_summary(folder: Path, summary: Mapping[str, Any]) -> None:
    text = json.dumps(_with_nulls({"version": FORMAT_VERSION, **summary}), indent=2)
    (folder / "summary.json").write_text(text + "\n", encoding="utf-8")


def _with_nulls(value: Any) -> Any:
    """JSON has no NaN: a figure that does not exist is null."""
    if isinstance(value, Mapping):
        return {key: _with_nulls(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_with_nulls(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def text_table(rows: Sequence[Sequence[str]]) -> str:
    """Names to the left, figures to the right."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "   ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows
    )
