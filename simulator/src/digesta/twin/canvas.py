"""The look that every plot shares, and the marks that several of them draw."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from digesta.base.arrays import Array
from digesta.base.times import MS_PER_DAY
from digesta.formats.plant_file import PlantFile
from digesta.twin.track import Track, Truth

INK, GREY, RED, GREEN, AMBER = "#1b2430", "#7d8896", "#c9372c", "#1f845a", "#e08a1e"
COLOURS = ("#1668c1", "#8e44ad", "#1f845a", "#c2410c", "#0e8f9b", "#a16207")
STYLE: dict[Any, Any] = {
    "figure.dpi": 130,
    "font.size": 9.5,
    "text.color": INK,
    "axes.titlesize": 10.5,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.titlepad": 7,
    "axes.labelcolor": "#4a5565",
    "axes.edgecolor": "#b9c0ca",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.xmargin": 0,
    "axes.formatter.useoffset": False,
    "grid.color": "#eceff3",
    "xtick.color": "#4a5565",
    "ytick.color": "#4a5565",
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "ytick.minor.size": 0,
    "lines.linewidth": 1.5,
    "legend.frameon": False,
    "agg.path.chunksize": 5000,
}
WIDTH_IN = 12.0
_MOST_BAND_POINTS = 1500


def panels(
    count: int,
    columns: int,
    height_in: float = 2.3,
    left_in: float = 0.85,
    gap_in: float = 0.8,
    rows: int = 1,
) -> tuple[Figure, list[Axes]]:
    """Margins are fixed in inches, because an automatic layout draws everything twice."""
    rows = max(-(-count // columns), rows)
    total_in = 0.85 + rows * height_in + (rows - 1) * gap_in + 0.55
    figure = Figure((WIDTH_IN, total_in))
    grid = figure.add_gridspec(
        rows,
        columns,
        left=left_in / WIDTH_IN,
        right=1 - 0.25 / WIDTH_IN,
        top=1 - 0.85 / total_in,
        bottom=0.55 / total_in,
        wspace=0.105 * columns,
        hspace=gap_in / height_in,
    )
    return figure, [figure.add_subplot(grid[index]) for index in range(count)]


def with_legend(figure: Figure) -> Figure:
    """One legend above all panels, with each label once."""
    pairs = (zip(*axes.get_legend_handles_labels(), strict=True) for axes in figure.axes)
    marks = {label: handle for pair in pairs for handle, label in pair}
    if marks:
        figure.legend(marks.values(), marks, loc="upper center", ncols=7, markerscale=1.8)
    return figure


def colour_of(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


@dataclass(frozen=True)
class Scene:
    """What the plots of one run show. A simulation's time is in days, and a record's in dates."""

    config: PlantFile
    tracks: Sequence[Track]
    truth: Truth | None = None
    from_day: float = 0.0

    @property
    def first(self) -> Track:
        return self.tracks[0]

    @property
    def style(self) -> dict[Any, Any]:
        """Thick lines would run together on a long record."""
        return STYLE | ({"lines.linewidth": 0.7} if len(self.first.t_ms) > 1000 else {})

    def xy(self, t_ms: Array, *columns: Array) -> list[Array]:
        """The times as the axis has them, and the columns, from the first day that is shown."""
        days = (t_ms - self.first.t_ms[0]) / MS_PER_DAY
        shown = days >= min(self.from_day, self._last_day) - 1e-9
        x = days if self.truth else t_ms / MS_PER_DAY
        return [values[shown] for values in (x, *columns)]

    def frame(self, axes: Axes, title: str, unit: str) -> None:
        axes.set_title(title)
        axes.set_ylabel(unit.replace("m3", "m³"))
        axes.set_xlabel("day" if self.truth else "UTC", labelpad=2)
        (x,) = self.xy(self.first.t_ms)
        axes.set_xlim(x[0], max(x[-1], x[0] + self.config.step_ms / MS_PER_DAY))
        if self.truth:
            axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        else:
            locator = AutoDateLocator(minticks=2, maxticks=6)  # type: ignore[no-untyped-call]
            axes.xaxis.set_major_locator(locator)
            axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]

    def line(self, axes: Axes, values: Array, **style: Any) -> None:
        axes.plot(*self.xy(self.first.t_ms, values), **style)

    def true_line(self, axes: Axes, values: Array) -> None:
        self.line(axes, values, color=INK, linewidth=1.1, label="truth", zorder=4)

    def dots(self, axes: Axes, t_ms: Array, values: Array, **style: Any) -> None:
        size, alpha = (
            (6, 0.9) if len(values) < 40 else (3.5, 0.7) if len(values) < 3000 else (2, 0.3)
        )
        style = {"marker": "o", "color": AMBER, "label": "reading", "mew": 0, "zorder": 2, **style}
        axes.plot(*self.xy(t_ms, values), linestyle="", markersize=size, alpha=alpha, **style)

    def band(self, axes: Axes, t_ms: Array, low: Array, high: Array, **style: Any) -> None:
        """A long run is drawn as the envelope of groups of steps, which looks the same."""
        x, low, high = self.xy(t_ms, low, high)
        if len(x):
            starts = np.arange(0, len(x), len(x) // _MOST_BAND_POINTS + 1)
            low, high = np.minimum.reduceat(low, starts), np.maximum.reduceat(high, starts)
            axes.fill_between(x[starts], low, high, alpha=0.17, linewidth=0, **style)

    def quantity(self, axes: Axes, name: str, title: str, unit: str) -> None:
        """Each estimate with its band, beside the truth. No quantity can be below 0."""
        for index, track in enumerate(self.tracks):
            mean, width, colour = track.mean[name], 2 * track.std[name], colour_of(index)
            axes.plot(*self.xy(track.t_ms, mean), color=colour, label=track.label, zorder=3)
            low, label = np.maximum(mean - width, 0), None if index else "± 2σ"
            self.band(axes, track.t_ms, low, mean + width, color=colour, label=label)
        if self.truth:
            self.true_line(axes, self.truth.values[name])
        self.frame(axes, title, unit)

    @property
    def _last_day(self) -> float:
        return float(self.first.t_ms[-1] - self.first.t_ms[0]) / MS_PER_DAY
