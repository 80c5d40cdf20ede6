"""The plot of `digesta forecast`."""

from typing import BinaryIO

import matplotlib as mpl
import numpy as np
from matplotlib.ticker import MaxNLocator

from digesta.base.times import MS_PER_DAY, rfc3339
from digesta.estimator.advice import Advice
from digesta.estimator.forecast import BAND, Forecast
from digesta.estimator.forecast_text import advice_lines
from digesta.formats.plant_file import PlantFile
from digesta.twin.canvas import GREEN, GREY, RED, STYLE, colour_of, panels
from digesta.twin.track import output_name


@mpl.rc_context(STYLE)
def plot_forecast(
    file: BinaryIO, form: str, config: PlantFile, result: Forecast, advice: Advice
) -> None:
    figure, (feed, gas, ph, ratio) = panels(4, 2)
    days, totals = np.arange(1, len(result.t_ms) + 1), result.feed_t_per_d.sum(axis=1)
    edges = np.arange(len(days) + 1) + 0.5
    feed.stairs(totals, edges, fill=True, color=GREY, alpha=0.4, label="plan")
    if (advised := advice["feed_t_per_d"]) is not None:
        most = totals * (advice["factor"] or 0) if totals.any() else totals + sum(advised.values())
        label = "the most advised" if advice["verdict"] == "limited" else "the most tried"
        feed.stairs(most, edges, baseline=None, color=GREEN, linewidth=2, label=label)
    feed.legend(loc="lower right")

    lines = [(gas, "q_gas", 0, "")]
    for index, tank in enumerate(config.tanks):
        lines.append((ph, output_name(config, tank.name, "ph"), index, ""))
        lines.append((ratio, output_name(config, tank.name, advice["ratio"]), index, tank.name))
    for axes, name, index, tank_name in lines:
        low, median, high = result.bands[name]
        axes.plot(days, median, ".-", color=colour_of(index), label=tank_name)
        axes.fill_between(days, low, high, color=colour_of(index), alpha=0.17, linewidth=0)
    ratio.axhline(advice["limit"], color=RED, linestyle="--", label="limit")
    # A soured tank's ratio has no meaning, and would flatten all else.
    ratio.set_ylim(0, min(ratio.get_ylim()[1], 3 * advice["limit"]))
    ratio.legend(loc="lower right", ncols=4)

    band = f", with {BAND:.0%} band"
    titles = "Feed, t/d", f"Gas, m³/d{band}", f"pH{band}", f"FOS/TAC{band}"
    for axes, title in zip(figure.axes, titles, strict=True):
        axes.set(title=title, xlim=edges[[0, -1]])
        axes.xaxis.set_major_locator(MaxNLocator(7, integer=True, min_n_ticks=1))
    for axes in (ph, ratio):
        axes.set_xlabel(f"days after {rfc3339(result.t_ms[0] - MS_PER_DAY)}")
    figure.text(0.5, 0.985, "\n".join(advice_lines(advice)), ha="center", va="top", size=10.5)
    figure.savefig(file, format=form, dpi=100)
