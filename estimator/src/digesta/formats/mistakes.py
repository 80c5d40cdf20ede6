"""Turns what pydantic finds in a file into messages that name the key, the value and the remedy."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from digesta.base.errors import InputError

Model = TypeVar("Model", bound=BaseModel)


def checked(
    model: type[Model], tables: Mapping[str, Any], source: str | Path, **context: Any
) -> Model:
    try:
        return model.model_validate(tables, context=context)
    except ValidationError as error:
        mistakes = error.errors()
    # A list that lost its only entry to a mistake is not a second mistake.
    causes = [mistake for mistake in mistakes if mistake["type"] != "too_short"] or mistakes
    raise InputError("\n".join(f"{source}: {_describe(cause, tables)}" for cause in causes[:10]))


def _describe(mistake: Mapping[str, Any], tables: Mapping[str, Any]) -> str:
    key, value = _key(mistake["loc"], tables), mistake["input"]
    message = mistake["msg"].removeprefix("Value error, ").rstrip(".")
    if mistake["type"] == "missing":
        return f"{key} is missing. Add it."
    if mistake["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        # The value stays unsaid, since it may be a password.
        return f"{key} is not a known key. Check its spelling and its table, or remove it."
    if key == "version" and isinstance(value, int):
        return f"version is {value!r}, but this digesta reads version 1. Upgrade digesta."
    if mistake["type"] == "string_pattern_mismatch" and key.endswith("name"):
        return f"{key} is {value!r:.80}. Use up to 64 letters, digits, and the signs _ . -"
    if isinstance(value, Mapping) or key.startswith("bus.broker"):
        return f"{key}: {message}." if key else f"{message}."
    return f"{key} is {value!r:.80}: {message.replace('Input should', 'it should')}."


def _key(location: Sequence[int | str], node: Any) -> str:
    """The key as a user would find it: an entry of a list by its name, or counted from 1."""
    key = ""
    for part in location:
        if isinstance(part, int):
            node = node[part] if isinstance(node, list) and part < len(node) else None
            key += f"[{node.get('name', part + 1) if isinstance(node, Mapping) else part + 1}]"
        else:
            node = node.get(part) if isinstance(node, Mapping) else None
            key += f".{part}" if key else part
    return key
