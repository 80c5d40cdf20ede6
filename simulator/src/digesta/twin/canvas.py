"""The look that every plot shares."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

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
