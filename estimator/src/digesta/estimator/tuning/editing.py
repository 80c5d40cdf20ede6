"""Changes values in the text of a plant file, and keeps its comments and layout."""

import tomllib
from collections.abc import MutableMapping
from pathlib import Path
from typing import Any, TypeAlias

import tomlkit
from tomlkit.items import AoT, Table

from digesta.formats.plant_file import PlantFile, parse_plant

Key: TypeAlias = tuple[str | int, ...]
"""The way to a value, such as ("sensors", 0, "std")."""


def put(tables: MutableMapping[str, Any], key: Key, value: object, new_table: Any = dict) -> None:
    """Set a value among a plant file's tables, making those on the way that are missing."""
    table: Any = tables
    for depth, part in enumerate(key[:-1]):
        if isinstance(part, str) and part not in table:
            table[part] = new_table() if depth else {}
        table = table[part]
    table[key[-1]] = value


def with_values(text: str, source: str | Path, values: dict[Key, float]) -> PlantFile:
    tables = tomllib.loads(text)
    for key, value in values.items():
        put(tables, key, value)
    return parse_plant(tables, source)


def rewritten(text: str, values: dict[Key, float]) -> str:
    document = tomlkit.parse(text)
    # To tomlkit, the comments above a table end the one before it. New keys go in front of them.
    tables = [table for key in ("tanks", "feeds", "filter") for table in _tables_at(document, key)]
    tails = [_cut_comments(table) for table in tables]
    for key, value in values.items():
        put(document, key, value, tomlkit.inline_table)
    for table, tail in zip(tables, tails, strict=True):
        table.value.body.extend(tail)
    return tomlkit.dumps(document)


def _tables_at(document: tomlkit.TOMLDocument, key: str) -> list[Table]:
    found = document.get(key)
    return [
        item for item in (found if isinstance(found, AoT) else [found]) if isinstance(item, Table)
    ]


def _cut_comments(table: Table) -> list[Any]:
    """Take away the comments and blank lines after a table's last key."""
    body = table.value.body
    tail: list[Any] = []
    while body and body[-1][0] is None:
        tail.insert(0, body.pop())
    return tail
