"""The plots of one run over time."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter

from digesta.base.arrays import Array
from digesta.formats.channels import Sensor
from digesta.plant import OUTPUT_UNITS, STATE, STATE_UNITS
from digesta.twin.canvas import GREEN, GREY, INK, RED, colour_of, panels, with_legend
from digesta.twin.production import GASES, Meter, cumulative_m3, end_error_percent, running_mean
from digesta.twin.scene import Scene

STRONG = {
    "S_ac": "Acetate",
    "S_ch4": "Dissolved methane",
    "X_ac": "Acetate degraders",
    "S_hco3_ion": "Bicarbonate",
    "p_gas_ch4": "Methane pressure",
    "pTOTAL": "Dry gas pressure",
}
WEAK = {
    "S_su": "Sugars",
    "X_S_ch": "Carbohydrate",
    "X_PS_ch": "Slow fibre",
    "X_su": "Sugar degraders",
    "S_nh4": "Ammonium",
    "S_I": "Soluble inerts",
}
GAS_TITLES = {"q_gas": "Biogas", "q_ch4": "Methane"}
MOST_SENSORS = 24


def overview(scene: Scene) -> Figure:
    """What the plant reports, above what is inferred from it."""
    figure, (feed, gas, ph, acetate, propionate, ratio) = panels(6, 3, 2.35, 1.1, 0.8)
    for axes, text in ((feed, "MEASURED"), (acetate, "INFERRED")):
        axes.text(-0.3, 0.5, text, transform=axes.transAxes, rotation=90, va="center", size=11,
                  color=GREY, weight="bold")  # fmt: skip

    feeds = [one.name for one in scene.config.feeds]
    total = np.sum([scene.first.mean[name] for name in feeds], axis=0)
    scene.line(feed, total, color=colour_of(0))
    scene.frame(feed, "Feed", "t/d")
    feed.set_ylim(0, 1.12 * total.max() + 1e-9)
    for axes, output, title in ((gas, "q_gas", "Biogas"), (ph, "ph", "pH")):
        _measured(scene, axes, output, title)

    hidden = ((acetate, "S_ac", "Acetate"), (propionate, "S_pro", "Propionate"))
    for axes, name, title in hidden:
        scene.quantity(axes, name, title, STATE_UNITS[STATE[name]])
    limits = scene.config.limits
    titrated = " (titrated)" if limits.ratio == "fos_tac_titrated" else ""
    scene.quantity(ratio, limits.ratio, f"FOS/TAC{titrated}", "")
    if results := _measured_ratio(scene):
        scene.dots(ratio, *results, zorder=4)
    ratio.axhline(limits.fos_tac, color=RED, linewidth=1.1, dashes=(5, 3), label="plant's limit")
    for axes, name in ((acetate, "S_ac"), (propionate, "S_pro"), (ratio, limits.ratio)):
        if scene.truth:
            style = {"color": GREY, "linewidth": 1.2, "dashes": (1.2, 1.6)}
            scene.line(axes, scene.truth.open_loop[name], label="model without sensors", **style)
        axes.set_ylim(0, 1.03 * axes.get_ylim()[1])
    return with_legend(figure)


def _measured(scene: Scene, axes: Axes, output: str, title: str) -> None:
    meter = Meter.of(scene.config, output)
    if readings := meter.readings(scene.first):
        scene.dots(axes, readings.t_ms, readings.value)
    scene.line(axes, meter.sees(scene.first.mean), color=colour_of(0), zorder=3)
    scene.frame(axes, title, OUTPUT_UNITS[output])


def _measured_ratio(scene: Scene) -> tuple[Array, Array] | None:
    """The laboratory's own FOS/TAC in the first tank, from results of one time."""
    config, found = scene.config, {}
    for sensor in config.sensors:
        channel = scene.first.channels.get(sensor.name)
        if channel and config.tanks[0].name in config.tanks_of(sensor):
            found[sensor.measures] = channel.t_ms, channel.value / sensor.scale
    acids = "fos_titrated" if config.limits.ratio == "fos_tac_titrated" else "vfa"
    if acids not in found or "tac" not in found:
        return found.get(config.limits.ratio)
    (fos_ms, fos), (tac_ms, tac) = found[acids], found["tac"]
    t_ms, of_fos, of_tac = np.intersect1d(fos_ms, tac_ms, return_indices=True)
    return t_ms, fos[of_fos] / tac[of_tac]


def trajectories_strong(scene: Scene) -> Figure:
    figure, axes = panels(len(STRONG), 3)
    _states(scene, axes, STRONG)
    return with_legend(figure)


def trajectories_weak(scene: Scene) -> Figure:
    figure, axes = panels(len(WEAK), 3, rows=3)
    _states(scene, axes, WEAK)
    grid, feed = axes[0].get_gridspec(), scene.config.feeds[0].name
    if grid is not None:
        scene.quantity(figure.add_subplot(grid[2, :]), feed, f"The first feed, {feed}", "t/d")
    return with_legend(figure)


def _states(scene: Scene, axes: Sequence[Axes], titles: dict[str, str]) -> None:
    for one, (name, title) in zip(axes, titles.items(), strict=True):
        scene.quantity(one, name, f"{title}, {name}", STATE_UNITS[STATE[name]])


def observations(scene: Scene) -> Figure:
    sensors = [s for s in scene.config.sensors if s.name in scene.first.channels][:MOST_SENSORS]
    figure, axes = panels(len(sensors), 2 if len(sensors) in (2, 4) else 3)
    for one, sensor in zip(axes, sensors, strict=True):
        _observation(scene, one, sensor)
    return with_legend(figure)


def _observation(scene: Scene, axes: Axes, sensor: Sensor) -> None:
    scene.dots(axes, *scene.first.channels[sensor.name][:2])
    if scene.truth and not sensor.is_total:
        scene.true_line(axes, scene.truth.ideal[sensor.name])
    for index, track in enumerate(scene.tracks):
        if channel := track.channels.get(sensor.name):
            label = "predicted before the reading" if len(scene.tracks) == 1 else track.label
            marker = "_" if sensor.kind == "lab" and len(channel.t_ms) < 60 else ""
            points = scene.xy(channel.t_ms, channel.predicted)
            axes.plot(*points, marker, color=colour_of(index), label=label, zorder=3)
    scene.frame(axes, sensor.name, sensor.unit)


def production_estimate(scene: Scene) -> Figure:
    figure, axes = panels(4, 2, 2.6)
    for gas, rate, total in zip(GASES, axes[:2], axes[2:], strict=True):
        _production(scene, Meter.of(scene.config, gas), rate, total)
        scene.frame(rate, f"{GAS_TITLES[gas]} flow", "m³/d")
        scene.frame(total, f"{GAS_TITLES[gas]} produced", "1,000 m³")
    return with_legend(figure)


def _production(scene: Scene, meter: Meter, rate: Axes, total: Axes) -> None:
    track, t_ms = scene.first, scene.first.t_ms
    estimate = meter.sees(track.mean)
    true = None if scene.truth is None else meter.sees(scene.truth.values)
    if readings := meter.readings(track):
        scene.dots(rate, readings.t_ms, readings.value, marker="x", color=RED, mew=0.8)
        std = np.interp(t_ms, readings.t_ms, readings.std)
        scene.band(
            rate, t_ms, estimate - std, estimate + std, color=GREEN, label="± 1σ of a reading"
        )
    lines = [("sensor, smoothed", meter.smoothed(track), RED), ("model, h(x̂)", estimate, GREEN)]
    notes = []
    for label, flow, colour in [*lines, ("truth", true, INK)]:
        if flow is None:
            continue
        style = {"color": colour, **({"linewidth": 1.0} if flow is true else {})}
        produced = cumulative_m3(t_ms, flow)
        scene.line(rate, flow, label=label, **style)
        scene.line(total, produced / 1000, **style)
        error = ""
        if true is not None and flow is not true:
            error = f" ({end_error_percent(t_ms, flow, true):+.2f} %)"
        notes.append((f"{label}: {produced[-1]:,.0f} m³{error}", colour))
    for row, (note, colour) in enumerate(notes):
        total.text(0.03, 0.92 - 0.09 * row, note, color=colour, transform=total.transAxes)


def nis(scene: Scene) -> Figure:
    figure, (axes,) = panels(1, 1, 2.8)
    for index, track in enumerate(scene.tracks):
        read, colour = track.dof > 0, colour_of(index)
        label = "each step" if len(scene.tracks) == 1 else track.label
        scene.dots(axes, track.t_ms[read], track.nis[read], color=colour, label=label)
    track = scene.first
    if (read := track.dof > 0).any():
        points = scene.xy(track.t_ms[read], running_mean(track.nis[read], 12))
        axes.plot(*points, color=INK, linewidth=1.5, label="running mean", zorder=4)
        expected = scene.xy(track.t_ms[read], running_mean(track.dof[read], 12))
        axes.plot(*expected, color=GREEN, dashes=(5, 3), label="expected: the number of readings")
    axes.set_yscale("symlog", linthresh=1, linscale=0.4)
    axes.set_ylim(0, 1.5 * max(axes.get_ylim()[1], 10))
    axes.yaxis.set_major_formatter(ScalarFormatter())
    scene.frame(axes, "Normalised innovation squared (NIS)", "NIS")
    return with_legend(figure)
