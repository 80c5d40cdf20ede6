"""The demo as it runs: a live table on a terminal, and plain lines anywhere else."""

from collections import defaultdict
from typing import NamedTuple, Self

from rich import box
from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from digesta.base.times import MS_PER_DAY
from digesta.estimator import Estimate
from digesta.formats.plant_file import PlantFile
from digesta.plant import OUTPUT, STATE
from digesta.simulator.truth import START_MS, Moment
from digesta.twin.experiment import Experiment

HIDDEN = {"S_ac": "acetate", "S_pro": "propionate", "X_ac": "acetate degraders"}
PLAIN_LINES = 24
_BARS = "▁▂▃▄▅▆▇█"
_TREND_WIDTH = 20


class Row(NamedTuple):
    title: str
    true: float
    mean: float
    std: float


class View:
    def __init__(self, config: PlantFile, experiment: Experiment, metrics_url: str) -> None:
        self._limit, self._experiment = config.limits.fos_tac, experiment
        self._chain = f"simulator → MQTT at {config.bus.broker} → estimator node"
        self._metrics = f"metrics at {metrics_url}"
        self._console = Console(highlight=False)
        self._live = Live(console=self._console, auto_refresh=False)
        self._trends: dict[str, list[float]] = defaultdict(list)
        self._steps, self._nis, self._dof = 0, 0.0, 0

    def __enter__(self) -> Self:
        print(f"{self._chain}\n{self._metrics}", flush=True)
        if self._console.is_interactive:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def show(self, moment: Moment, estimate: Estimate) -> None:
        day, last = (estimate.t_ms - START_MS) / MS_PER_DAY, self._experiment.steps - 1
        self._nis, self._dof = self._nis + estimate.nis, self._dof + estimate.dof
        rows = [
            Row(title, moment.states[0, STATE[n]], estimate.mean[STATE[n]], estimate.std[STATE[n]])
            for n, title in HIDDEN.items()
        ]
        rows.append(
            Row("FOS/TAC", moment.outputs[0, OUTPUT["fos_tac"]], *estimate.derived["fos_tac"])
        )
        if self._steps * _TREND_WIDTH >= len(self._trends["FOS/TAC"]) * (last + 1):
            for row in rows:
                self._trends[row.title].append(row.mean)

        def is_due(times: int) -> bool:
            return self._steps % max(last // times, 1) == 0 or self._steps == last

        if not self._console.is_interactive:
            if is_due(PLAIN_LINES):
                print(self._line(day, moment, [rows[0], rows[-1]]), flush=True)
        elif is_due(150):
            self._live.update(self._panel(day, moment, estimate, rows), refresh=True)
        self._steps += 1

    @property
    def _nis_per_dof(self) -> float:
        return self._nis / max(self._dof, 1)

    def _line(self, day: float, moment: Moment, rows: list[Row]) -> str:
        figures = (f"{r.title} {r.mean:.2f} ± {2 * r.std:.2f} (true {r.true:.2f})" for r in rows)
        start = f"day {day:5.2f}  feed {moment.feed_t_per_d.sum():2.0f} t/d"
        return "  ".join([start, *figures, f"NIS/dof {self._nis_per_dof:.2f}"])

    def _panel(self, day: float, moment: Moment, estimate: Estimate, rows: list[Row]) -> Group:
        days, chance = self._experiment.duration_days, estimate.probabilities["p_above_limit"]
        read = {seen.channel: seen.value for seen in estimate.innovations}
        measured = Text.assemble(
            (f"\nDay {day:4.1f} of {days:g}", "bold"),
            f"   feed {moment.feed_t_per_d.sum():2.0f} t/d",
            f"   biogas {read.get('q_gas', float('nan')):,.0f} m³/d",
            f"   pH {read.get('ph', float('nan')):.2f}",
            ("   OVERFEEDING" if self._experiment.load_on(day) > 1 else "", "bold yellow"),
        )
        risk = Text(f"Chance that FOS/TAC is above its limit of {self._limit:g}: ")
        risk.append(f"{chance:.0%}", "bold red" if chance > 0.5 else "bold green")
        nis = f"NIS per degree of freedom: {self._nis_per_dof:.2f} (1 if the bands are honest)"
        return Group(measured, ProgressBar(days, day, width=76), self._table(rows), risk, nis)

    def _table(self, rows: list[Row]) -> Table:
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
        table.add_column("no sensor sees")
        for title in ("truth", "estimate ± 2σ"):
            table.add_column(title, justify="right")
        table.add_column("")
        table.add_column("trend", width=_TREND_WIDTH, style="blue")
        for row in rows:
            colour = "green" if abs(row.mean - row.true) <= 2 * row.std else "yellow"
            band = Text(f"{row.mean:.2f} ± {2 * row.std:.2f}", colour)
            unit = "" if row.title == "FOS/TAC" else "kg COD/m³"
            table.add_row(row.title, f"{row.true:.2f}", band, unit, _trend(self._trends[row.title]))
        return table


def _trend(values: list[float]) -> str:
    return "".join(_BARS[round((len(_BARS) - 1) * value / max(values))] for value in values)
