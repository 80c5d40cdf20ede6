"""The results of a run or a campaign: plots, summary.json and report.html."""

from collections.abc import Mapping, Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure

from digesta.base.times import MS_PER_DAY, rfc3339
from digesta.formats.plant_file import PlantFile
from digesta.twin import plots, score_plots, tables, wording
from digesta.twin.acceptance import judged
from digesta.twin.blocks import over_states
from digesta.twin.canvas import STYLE
from digesta.twin.page import Page
from digesta.twin.results import write_summary
from digesta.twin.scene import Scene
from digesta.twin.scores import Summary, score
from digesta.twin.track import Track, Truth

Summaries = Mapping[str, Summary]
"""By each estimator's label. The first is the one that is judged."""


def write_report(
    folder: Path,
    config: PlantFile,
    tracks: Sequence[Track],
    truth: Truth | None = None,
    *,
    title: str,
    settings: Mapping[str, Any] | None = None,
    plot_from_day: float = 0.0,
) -> Summaries:
    """Of one run, with its estimators side by side. A plant's own record has no truth."""
    summaries = {track.label: judged(score(config, track, truth)) for track in tracks}
    scene = Scene(config, tracks, truth, plot_from_day)
    report = _Report(folder, config, title, _extent(scene), summaries)
    report.page.tiles(_run_tiles(scene, report.summary))
    with mpl.rc_context(scene.style):
        report.plot("overview", plots.overview(scene))
        if truth:
            report.plot("coverage_summary", score_plots.coverage_summary(summaries))
            report.accuracy_tables()
        report.plot("nis", plots.nis(scene))
        report.page.table(tables.nis_rows(summaries))
        report.plot("observations", plots.observations(scene))
        report.plot("production_estimate", plots.production_estimate(scene))
        report.plot("trajectories_strong", plots.trajectories_strong(scene))
        report.plot("trajectories_weak", plots.trajectories_weak(scene))
    report.finish(settings or {})
    return summaries


def write_campaign_report(
    folder: Path, config: PlantFile, summaries: Summaries, settings: Mapping[str, Any]
) -> None:
    summary = next(iter(summaries.values()))
    extent = f"{summary['seeds']} seeds of {summary['steps']:,} steps each. {wording.SPREAD}"
    report = _Report(folder, config, "Twin campaign", extent, summaries)
    accepted = (f"{summary['seeds_accepted']} of {summary['seeds']}", "seeds accepted on their own")
    report.page.tiles([accepted, *_score_tiles(summary)])
    with mpl.rc_context(STYLE):
        report.plot("coverage_summary", score_plots.campaign_coverage(summaries))
        report.accuracy_tables()
        report.plot("nis", score_plots.campaign_nis(summaries))
        report.page.table(tables.nis_rows(summaries))
    report.finish(settings)


class _Report:
    def __init__(
        self, folder: Path, config: PlantFile, title: str, extent: str, summaries: Summaries
    ) -> None:
        self._folder, self._config, self._summaries = folder, config, summaries
        self.summary = next(iter(summaries.values()))
        self.page = Page(f"{title}: {config.name}", extent)
        self.page.verdict(self.summary["accepted"], *wording.verdict(self.summary))

    def plot(self, name: str, figure: Figure) -> None:
        png, (heading, text) = BytesIO(), wording.PLOTS[name]
        figure.savefig(png, format="png")
        (self._folder / f"{name}.png").write_bytes(png.getvalue())
        self.page.section(heading, text)
        self.page.image(png.getvalue(), heading)

    def accuracy_tables(self) -> None:
        for label, summary in self._summaries.items():
            rows = tables.block_rows(summary, titles=True)
            rows[0][0] = label if len(self._summaries) > 1 else rows[0][0]
            self.page.table(rows)
        self.page.table(tables.overall_rows(self._summaries))

    def finish(self, settings: Mapping[str, Any]) -> None:
        if settings:
            self.page.section("Settings", "The same settings give the same run.")
            rows = ([name.replace("_", " "), _setting(value)] for name, value in settings.items())
            self.page.table([["setting", "value"], *rows])
        (self._folder / "report.html").write_text(self.page.html(), encoding="utf-8")
        others = dict(list(self._summaries.items())[1:])
        about = {"plant": self._config.name, "settings": settings}
        write_summary(self._folder, about | self.summary | ({"others": others} if others else {}))


def _setting(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(value) or "none"
    return f"{value:g}" if isinstance(value, float) else "–" if value is None else str(value)


def _extent(scene: Scene) -> str:
    t_ms, minutes = scene.first.t_ms, scene.config.step_minutes
    days = f"{(t_ms[-1] - t_ms[0]) / MS_PER_DAY:.4g} simulated days"
    span = days if scene.truth else f"From {rfc3339(int(t_ms[0]))} to {rfc3339(int(t_ms[-1]))}"
    tank = scene.config.tanks[0].name
    return (
        f"{span}, in {len(t_ms):,} steps of {minutes:g} min. States are those of the tank {tank}."
    )


def _run_tiles(scene: Scene, summary: Summary) -> list[tuple[str, str]]:
    track, limits = scene.first, scene.config.limits
    mean, std = track.mean[limits.ratio][-1], track.std[limits.ratio][-1]
    chance = f"chance that it is above the limit of {limits.fos_tac:g}"
    return [
        (f"{mean:.2f} ± {2 * std:.2f}", "FOS/TAC at the end, ± 2σ"),
        (f"{100 * track.p_above_limit[-1]:.0f} %", chance),
        *_score_tiles(summary),
    ]


def _score_tiles(summary: Summary) -> list[tuple[str, str]]:
    nis = tables.figure(summary, ".2f", "nis_per_dof", spread=False)
    tiles = [(nis, "NIS per degree of freedom; 1 is ideal")]
    if "blocks" in summary:
        coverage = over_states(summary, "coverage_percent")
        tiles.append((f"{coverage:.0f} %", "of true states within ± 2σ"))
    return tiles
