"""A new plant's tables, written as a plant file with a comment on each part."""

import textwrap
from collections.abc import Mapping
from importlib.resources import files
from string import Template
from typing import Any

import tomlkit

from digesta.formats.substrates import library_names

_HISTORY_EXAMPLES = {"ph": 7.6, "fos_mg_l": 2500, "tac_mg_l": 11000, "nh4_n_mg_l": 2400}


def plant_text(tables: Mapping[str, Any]) -> str:
    template = files("digesta.formats").joinpath("plant_template.toml").read_text("utf-8")
    history, indent = tables["history"], "#   "
    text = Template(template).substitute(
        name=_value(tables["name"]),
        step_minutes=_value(tables["step_minutes"]),
        tanks=tomlkit.dumps({"tanks": tables["tanks"]}),
        tank_names=_value([tank["name"] for tank in tables["tanks"]]),
        feeds=tomlkit.dumps({"feeds": tables["feeds"]}),
        library=textwrap.indent(textwrap.fill(", ".join(library_names()), 94), indent),
        substrates=_tables("substrates", tables["substrates"]),
        history=_keys(history, _HISTORY_EXAMPLES),
        log=_keys(tables["log"], {"zone": "Europe/Berlin"}).rstrip(),
        states=_tables("history", {"states": history["states"]} if history.get("states") else {}),
    )
    return text.rstrip() + "\n"


def _value(value: Any) -> str:
    return str(tomlkit.item(value).as_string())


def _tables(key: str, tables: Mapping[str, Any]) -> str:
    return "\n" + tomlkit.dumps({key: tables}) if tables else ""


def _keys(table: Mapping[str, Any], examples: Mapping[str, Any]) -> str:
    """A key that has no value is shown as a comment."""
    return "".join(
        f"{key} = {_value(table[key])}\n" if key in table else f"# {key} = {_value(example)}\n"
        for key, example in examples.items()
    )
