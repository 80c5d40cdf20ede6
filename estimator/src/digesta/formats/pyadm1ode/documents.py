"""A small JSON, YAML, TOML or XML file as a dictionary."""

import json
import re
import tomllib
import unicodedata
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import yaml

from digesta.base.errors import InputError

MAX_BYTES = 1 << 20


def read_document(path: Path) -> dict[str, Any]:
    parsers: dict[str, Callable[[str], Any]] = {
        ".json": partial(json.loads, object_pairs_hook=_distinct),
        ".toml": tomllib.loads,
        **dict.fromkeys((".yaml", ".yml"), partial(yaml.load, Loader=_Loader)),
    }
    suffix = path.suffix.lower()
    if suffix not in (*parsers, ".xml"):
        raise InputError(f"{path}: PyADM1ODE's files end in {', '.join(parsers)} or .xml.")
    if not path.is_file():
        raise InputError(f"{path}: there is no such file.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than 1 MiB, so it is none of PyADM1ODE's files.")
    try:
        document = _xml(path) if suffix == ".xml" else parsers[suffix](path.read_text("utf-8-sig"))
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, RecursionError, yaml.YAMLError, ElementTree.ParseError) as error:
        raise InputError(f"{path} cannot be read: {' '.join(str(error).split())}") from None
    if not isinstance(document, dict):
        raise InputError(f"{path} holds no keys with values.")
    return document


def as_name(text: str) -> str:
    """An id or a file's stem, as a plant file may have it."""
    letters = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return re.sub(r"[^A-Za-z0-9_.-]+", "-", letters).strip("-")[:58]


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        _distinct((str(key.value), value) for key, value in node.value)
        return super().construct_mapping(node, deep)


def _xml(path: Path) -> dict[str, Any]:
    root = ElementTree.parse(path).getroot()
    if (tag := root.tag.rpartition("}")[2]) != "substrate":
        raise ValueError(
            f"its root is <{tag}>, not <substrate>. The older library format has other units; "
            "save each substrate in a file of its own."
        )
    params = root.iterfind("{*}param")
    return _distinct((item.get("name", "").strip(), item.get("value")) for item in params)


def _distinct(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """The parsers would let the second of two equal keys win without a word."""
    table = {}
    for key, value in pairs:
        if key in table:
            raise ValueError(f"{key} is given twice. Keep one.")
        table[key] = value
    return table
