"""A summary's figures as rows of text, for the page and for the terminal alike."""

import math
from collections.abc import Mapping
from functools import reduce
from operator import getitem
from typing import Any, TypeAlias

from digesta.twin.blocks import BLOCKS
from digesta.twin.scores import Summary

Rows: TypeAlias = list[list[str]]

_BLOCK_COLUMNS = {
    "coverage_percent": "coverage, %",
    "band_percent": "band (2σ), %",
    "error_percent": "error, %",
    "open_loop_error_percent": "error without sensors, %",
}
_OVERALL = {
    "FOS/TAC coverage, %": (".1f", "fos_tac", "coverage_percent"),
    "FOS/TAC band (2σ)": (".4f", "fos_tac", "band"),
    "FOS/TAC RMSE": (".4f", "fos_tac", "rmse"),
    "FOS/TAC RMSE without sensors": (".4f", "fos_tac", "open_loop_rmse"),
    "error of the biogas produced, %": ("+.2f", "cumulative_error_percent", "q_gas", "estimate"),
    "error of the methane produced, %": ("+.2f", "cumulative_error_percent", "q_ch4", "estimate"),
}


def figure(summary: Summary, form: str, *path: str, spread: bool = True) -> str:
    """One figure; that of a campaign with the range of the middle 90 % of its seeds."""

    def text(tree: Any) -> str:
        value = reduce(getitem, path, tree)
        return "–" if math.isnan(value) else format(value, form)

    if spread and "spread" in summary:
        return (
            f"{text(summary)} ({text(summary['spread']['p5'])} to {text(summary['spread']['p95'])})"
        )
    return text(summary)


def block_rows(summary: Summary, titles: bool = False) -> Rows:
    rows = [["block", "pass mark, %", *_BLOCK_COLUMNS.values()]]
    for block in BLOCKS:
        name = f"{block.title} ({block.name})" if titles else block.name
        figures = (
            figure(summary, ".1f", "blocks", block.name, key, spread=key == "coverage_percent")
            for key in _BLOCK_COLUMNS
        )
        rows.append([name, f"{block.least_coverage_percent:g}", *figures])
    return rows


def nis_rows(summaries: Mapping[str, Summary]) -> Rows:
    runs = summaries.values()
    rows = [
        ["NIS per degree of freedom", *summaries],
        ["all channels", *(figure(run, ".2f", "nis_per_dof") for run in runs)],
    ]
    for name in next(iter(runs))["nis_by_channel"]:
        cells = (
            figure(run, ".2f", "nis_by_channel", name) if name in run["nis_by_channel"] else "–"
            for run in runs
        )
        rows.append([name, *cells])
    return rows


def overall_rows(summaries: Mapping[str, Summary]) -> Rows:
    return [
        ["figure", *summaries],
        *(
            [name, *(figure(run, *key) for run in summaries.values())]
            for name, key in _OVERALL.items()
        ),
    ]
