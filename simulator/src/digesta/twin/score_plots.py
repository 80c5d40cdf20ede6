"""Plots of figures: coverage by block, and its spread over a campaign."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from digesta.twin.acceptance import NIS_RANGE
from digesta.twin.blocks import BLOCKS
from digesta.twin.canvas import GREEN, GREY, INK, RED, colour_of, panels, with_legend
from digesta.twin.scores import Summary

_MARKS = np.array([block.least_coverage_percent for block in BLOCKS])


def coverage_summary(summaries: Mapping[str, Summary]) -> Figure:
    figure, (axes,) = panels(1, 1, 3.4, left_in=2.1)
    height = 0.7 / len(summaries)
    for index, (label, summary) in enumerate(summaries.items()):
        coverage = np.array(_coverages(summary))
        rows = np.arange(len(BLOCKS)) - 0.35 + (index + 0.5) * height
        axes.barh(rows, coverage, height, color=colour_of(index), alpha=0.85, label=label)
        if index == 0 and (missed := coverage < _MARKS).any():
            axes.barh(rows[missed], coverage[missed], height, color=RED, label="below its mark")
        for row, percent in zip(rows, coverage, strict=True):
            axes.text(106.5, row, f"{percent:.1f}", ha="right", va="center", size=9)
    for mark in set(_MARKS):
        axes.axvline(mark, color=GREY, linewidth=0.9, dashes=(4, 3), zorder=0.9)
    _frame_blocks(axes)
    return with_legend(figure)


def campaign_coverage(summaries: Mapping[str, Summary]) -> Figure:
    figure, (axes,) = panels(1, 1, 3.4, left_in=2.1)
    for index, (label, summary) in enumerate(summaries.items()):
        seeds = [_coverages(run) for run in summary["by_seed"].values()]
        _strips(axes, seeds, _coverages(summary), label, index, len(summaries))
    _frame_blocks(axes)
    return with_legend(figure)


def campaign_nis(summaries: Mapping[str, Summary]) -> Figure:
    channels = list(next(iter(summaries.values()))["nis_by_channel"])
    figure, (axes,) = panels(1, 1, 0.38 * (len(channels) + 1), left_in=2.1)

    def figures(run: Summary) -> list[float]:
        return [run["nis_per_dof"], *(run["nis_by_channel"].get(name, np.nan) for name in channels)]

    for index, (label, summary) in enumerate(summaries.items()):
        seeds = [figures(run) for run in summary["by_seed"].values()]
        _strips(axes, seeds, figures(summary), label, index, len(summaries))
    axes.axvspan(*NIS_RANGE, color=GREEN, alpha=0.09, linewidth=0, label="accepted range")
    axes.set_xscale("log")
    low, high = axes.get_xlim()
    low, high = min(low, NIS_RANGE[0]) / 1.2, max(high, NIS_RANGE[1]) * 1.2
    ticks = [0.01, 0.1, 0.25, 0.5, 1, 2, 5, 10, 100, 1000]
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xlim(low, high)
    _frame(axes, ["all together", *channels], "NIS per degree of freedom", "1 is ideal")
    return with_legend(figure)


def _coverages(summary: Summary) -> list[float]:
    return [summary["blocks"][block.name]["coverage_percent"] for block in BLOCKS]


def _strips(
    axes: Axes, seeds: list[list[float]], pooled: list[float], label: str, index: int, count: int
) -> None:
    """A dot for each seed in each row, and a diamond for them all."""
    height, colour = 0.7 / count, colour_of(index)
    rows = np.arange(len(pooled)) - 0.35 + (index + 0.5) * height
    spread = rows + 0.8 * height * np.linspace(-0.5, 0.5, len(seeds))[:, None]
    label = "one seed" if count == 1 else label
    axes.plot(
        np.ravel(seeds), spread.ravel(), "o", color=colour, ms=4, mew=0, alpha=0.4, label=label
    )
    axes.plot(pooled, rows, "D", color="white", mec=INK, mew=1.3, ms=5.5, label="all seeds")


def _frame_blocks(axes: Axes) -> None:
    rows = np.arange(len(BLOCKS))
    axes.vlines(_MARKS, rows - 0.45, rows + 0.45, color=INK, linewidth=2.2, label="pass mark")
    axes.set_xlim(0, 107)
    title = "How often the truth lay within the ± 2σ band"
    _frame(axes, [block.name for block in BLOCKS], title, "coverage, %")


def _frame(axes: Axes, rows: Sequence[str], title: str, unit: str) -> None:
    axes.set_yticks(range(len(rows)), rows)
    axes.set_ylim(len(rows) - 0.45, -0.55)
    axes.grid(False, axis="y")
    axes.set_title(title)
    axes.set_xlabel(unit)
