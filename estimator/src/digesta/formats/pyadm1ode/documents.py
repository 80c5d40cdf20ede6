"""A small JSON, YAML, TOML or XML file as a dictionary, and a dictionary as a checked model."""

import json
import re
import tomllib
import unicodedata
from pathlib import Path
from typing import Any, TypeVar
from xml.etree import ElementTree

import yaml
from pydantic import BaseModel, ValidationError

from digesta.base.errors import InputError
from digesta.formats.mistakes import explain

MAX_BYTES = 1 << 20
Model = TypeVar("Model", bound=BaseModel)


def read_document(path: Path) -> dict[str, Any]:
    parsers = {".json": json.loads, ".toml": tomllib.loads, ".yaml": _yaml, ".yml": _yaml}
    suffix = path.suffix.lower()
    if suffix not in (*parsers, ".xml"):
        raise InputError(f"{path}: PyADM1ODE's files end in {', '.join(parsers)} or .xml.")
    if not path.is_file():
        raise InputError(f"{path}: there is no such file.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than 1 MiB, so it is none of PyADM1ODE's files.")
    try:
        document = _xml(path) if suffix == ".xml" else parsers[suffix](path.read_text("utf-8-sig"))  # type: ignore[operator]
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, RecursionError, yaml.YAMLError, ElementTree.ParseError) as error:
        raise InputError(f"{path} cannot be read: {' '.join(str(error).split())}") from None
    if not isinstance(document, dict):
        raise InputError(f"{path} holds no keys with values.")
    return document


def checked(model: type[Model], document: dict[str, Any], place: Path | str) -> Model:
    try:
        return model.model_validate(document)
    except ValidationError as error:
        raise InputError(explain(error, document, str(place))) from None


def as_name(text: str) -> str:
    """An id or a file's stem, as a plant file may have it."""
    letters = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return re.sub(r"[^A-Za-z0-9_.-]+", "-", letters).strip("-")[:58]


class _Loader(yaml.SafeLoader):
    """YAML would let the second of two equal keys win without a word."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        _require_distinct([str(key.value) for key, _ in node.value])
        return super().construct_mapping(node, deep)


def _yaml(text: str) -> Any:
    return yaml.load(text, _Loader)


def _xml(path: Path) -> dict[str, Any]:
    root = ElementTree.parse(path).getroot()
    if (tag := root.tag.rpartition("}")[2]) != "substrate":
        raise ValueError(
            f"its root is <{tag}>, not <substrate>. The older library format has other units; "
            "save each substrate in a file of its own."
        )
    params = [
        (item.get("name", "").strip(), item.get("value")) for item in root.iterfind("{*}param")
    ]
    _require_distinct([name for name, _ in params])
    return dict(params)


def _require_distinct(keys: list[str]) -> None:
    seen = set()
    for key in keys:
        if key in seen:
            raise ValueError(f"{key} is given twice. Keep one.")
        seen.add(key)
