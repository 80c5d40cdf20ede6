"""Between tables and the estimator: a log becomes batches, and estimates become rows."""

import csv
import warnings
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise
from math import nan
from typing import TextIO

import numpy as np
import pandas as pd
from pydantic_core import to_json

from digesta.base.times import rfc3339
from digesta.estimator import smoothing
from digesta.estimator.estimate import Estimate
from digesta.estimator.estimator import Estimator
from digesta.estimator.layout import Layout
from digesta.estimator.readings import Batch, Reading, group_steps
from digesta.estimator.tally import Tally
from digesta.formats.logs.reader import LogSource, PlantLog, read_logs
from digesta.formats.plant_file import PlantFile
from digesta.formats.yields import require_possible_gas
from digesta.plant import N_STATES

_WINDOW = 1024
"""Readings are made for at most this many values of each channel at a time."""
_ROWS_AT_A_TIME = 64
_WORDS = ("flags", "alarms")


def estimate_plant(config: PlantFile, *logs: LogSource, smooth: bool = False) -> pd.DataFrame:
    """What `digesta replay` gives, from data frames or files. Its notes become warnings."""
    log, estimator, tally = read_logs(logs, config), Estimator(config), Tally()
    require_possible_gas(log, config)
    batches = log_batches(log, config.step_ms)
    filtered = (estimate for _, estimate in estimator.run(batches))
    estimates = smoothing.smooth(config, batches) if smooth else filtered
    sensors = [sensor.name for sensor in config.sensors]
    table = estimates_table(estimator.layout, tally.counting(estimates), sensors)
    for note in (*log.notes, *tally.doubts()):
        warnings.warn(note, stacklevel=2)
    return table


def log_batches(log: PlantLog, step_ms: int) -> Iterator[Batch]:
    """A batch for each step from the log's first time to its last."""
    return group_steps(log_readings(log), step_ms, log.first_ms, log.last_ms)


def log_readings(log: PlantLog) -> Iterator[Reading]:
    """Every value of the log in time order, made only as it is asked for."""
    names, series = np.array(list(log.series), object), list(log.series.values())
    starts = np.unique(np.concatenate([item.t_ms[::_WINDOW] for item in series]))
    for window in pairwise([*starts, np.inf]):
        spans = [(item, slice(*np.searchsorted(item.t_ms, window))) for item in series]
        t_ms = np.concatenate([item.t_ms[span] for item, span in spans]).astype(np.int64)
        values = np.concatenate([item.values[span] for item, span in spans])
        channels = np.repeat(names, [span.stop - span.start for _, span in spans])
        order = np.argsort(t_ms, kind="stable")
        order = order[~np.isnan(values[order])]
        yield from [*map(Reading, *(column[order].tolist() for column in (t_ms, channels, values)))]


def estimates_table(
    layout: Layout, estimates: Iterable[Estimate], sensors: Sequence[str] = ()
) -> pd.DataFrame:
    """A row for each estimate. Each of `sensors` adds its prediction and its NIS."""
    columns, estimates = _Columns.of(layout, estimates, sensors)
    t_ms, numbers, words = [], [], []
    for estimate in estimates:
        t_ms.append(estimate.t_ms)
        numbers.append(np.array(columns.numbers(estimate)))
        words.append(_words(estimate))
    table = pd.DataFrame(np.reshape(numbers, (-1, len(columns.names))), columns=columns.names)
    times = pd.DataFrame({"time": pd.to_datetime(t_ms, unit="ms", utc=True)})
    parts = [times, table.astype({"dof": np.int64}), pd.DataFrame(words, columns=_WORDS)]
    return pd.concat(parts, axis="columns")


def write_estimates(
    text: TextIO, layout: Layout, estimates: Iterable[Estimate], sensors: Sequence[str] = ()
) -> None:
    """The same table as CSV, row by row, with every digit. A missing number is an empty cell."""
    columns, estimates = _Columns.of(layout, estimates, sensors)
    csv.writer(text, lineterminator="\n").writerow(["time", *columns.names, *_WORDS])
    # Rows are made a few at a time: between two steps, this code would leave the processor's cache.
    while some := list(islice(estimates, _ROWS_AT_A_TIME)):
        text.write("".join([_line(estimate, columns) for estimate in some]))


def _line(estimate: Estimate, columns: "_Columns") -> str:
    # A JSON list has the same shortest exact digits as repr, and is made several times as fast.
    listed = to_json(columns.numbers(estimate), inf_nan_mode="null", fallback=float)
    numbers = listed[1:-1].replace(b"null", b"").decode()
    return ",".join([rfc3339(estimate.t_ms), numbers, *_words(estimate)]) + "\n"


def _words(estimate: Estimate) -> tuple[str, str]:
    return " ".join(estimate.flags), " ".join(estimate.alarms)


class _Columns:
    """The numbers of a row. Scripts rely on their order up to `dof`."""

    def __init__(self, layout: Layout, events: Sequence[str], sensors: Sequence[str]) -> None:
        self._events, self._sensors = events, sensors
        self._outputs = [name for name in layout.derived_names if name != "fos_tac"]
        states, others = layout.names[:N_STATES], layout.names[N_STATES:]
        self.names = [
            *(*states, *(f"{name}_std" for name in states)),
            *("fos_tac", "fos_tac_std", "nis", "dof", *events),
            *(name + part for name in self._outputs for part in ("", "_std")),
            *(*others, *(f"{name}_std" for name in others)),
            *(name + part for name in sensors for part in ("_predicted", "_nis")),
        ]

    @classmethod
    def of(
        cls, layout: Layout, estimates: Iterable[Estimate], sensors: Sequence[str]
    ) -> tuple["_Columns", Iterator[Estimate]]:
        """The first estimate tells which probabilities there are, and is put back."""
        estimates = iter(estimates)
        if (first := next(estimates, None)) is None:
            return cls(layout, (), sensors), estimates
        return cls(layout, list(first.probabilities), sensors), chain([first], estimates)

    def numbers(self, estimate: Estimate) -> list[float]:
        mean, std = estimate.mean.tolist(), estimate.std.tolist()
        derived, missing = estimate.derived, (nan, nan)
        latest = {item.channel: (item.predicted, item.nis) for item in estimate.innovations}
        return [
            *(*mean[:N_STATES], *std[:N_STATES]),
            *(*derived["fos_tac"], estimate.nis, estimate.dof),
            *(estimate.probabilities.get(event, nan) for event in self._events),
            *chain.from_iterable(derived.get(name, missing) for name in self._outputs),
            *(*mean[N_STATES:], *std[N_STATES:]),
            *chain.from_iterable(latest.get(name, missing) for name in self._sensors),
        ]
