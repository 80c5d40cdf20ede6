"""One run over time, and the marks that its plots draw."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import MaxNLocator

from digesta.base.arrays import Array
from digesta.base.times import MS_PER_DAY
from digesta.formats.plant_file import PlantFile
from digesta.twin.canvas import AMBER, INK, STYLE, colour_of
from digesta.twin.track import Track, Truth

_MOST_BAND_POINTS = 1500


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
