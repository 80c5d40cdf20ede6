"""The table of NIS thresholds, and the node's own alarm, which applies it in plant time.

The Prometheus rules come from the same table. With S and D the NIS and the degrees of freedom
summed over a window, r = S/D says whether an excess matters and z whether it is real.
"""

import math
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from typing import Literal, NamedTuple, TypedDict

from digesta.base.times import MS_PER_DAY, MS_PER_HOUR, MS_PER_MINUTE
from digesta.estimator.estimate import Estimate

TABLE_STEP_MS = 5 * MS_PER_MINUTE
CAP_TAIL = 1e-4
MARKS_PER_WINDOW = 24
WHOLE_STEP = ""
"""The key of a step's joint NIS among those of its channels. No channel has an empty name."""

Sums = Mapping[str, Sequence[float]]
"""(NIS, dof) by channel, and under `WHOLE_STEP`."""


class NisRule(NamedTuple):
    """Fires once z and r have both been past their thresholds for `hold_ms`."""

    name: str
    watches: Literal["step", "online", "lab"]
    window_ms: int
    hold_ms: int
    z: float
    """Negative for a rule that fires below its thresholds."""
    ratio: float
    least_dof: int = 12

    def passed(self, nis: float, dof: float) -> bool:
        if dof < self.least_dof:
            return False
        if self.z < 0:
            return nis / dof < self.ratio and z_score(nis, dof) < self.z
        return nis / dof > self.ratio and z_score(nis, dof) > self.z


NIS_RULES = (
    NisRule("NisDrift", "step", 6 * MS_PER_HOUR, 30 * MS_PER_MINUTE, z=4, ratio=1.5),
    NisRule("NisBurst", "step", MS_PER_HOUR, 15 * MS_PER_MINUTE, z=5, ratio=3),
    NisRule("NisChannel", "online", 6 * MS_PER_HOUR, 30 * MS_PER_MINUTE, z=5, ratio=3),
    NisRule("NisLab", "lab", 14 * MS_PER_DAY, 0, z=3, ratio=3, least_dof=2),
    NisRule("NisLow", "step", MS_PER_DAY, MS_PER_HOUR, z=-4, ratio=0.5),
)


def stretched_ms(table_ms: int, step_ms: int) -> int:
    """A time of the table, made to hold as many long steps as it does five-minute ones."""
    return table_ms * max(step_ms, TABLE_STEP_MS) // TABLE_STEP_MS


@cache
def nis_rules(step_ms: int) -> tuple[NisRule, ...]:
    """The table for this step length. A laboratory keeps its pace whatever the step."""
    return tuple(
        rule
        if rule.watches == "lab"
        else rule._replace(
            window_ms=stretched_ms(rule.window_ms, step_ms),
            hold_ms=stretched_ms(rule.hold_ms, step_ms),
        )
        for rule in NIS_RULES
    )


def z_score(nis: float, dof: float) -> float:
    """Wilson and Hilferty's cube root, which makes a χ² sum about standard normal."""
    variance = 2 / (9 * dof)
    return (math.cbrt(nis / dof) - 1 + variance) / math.sqrt(variance)


def nis_terms(estimate: Estimate, counted: Collection[str] = ()) -> Sums:
    """What one run of a step adds to the counters, less the keys that earlier runs of it added.

    Gated readings count, or the gate would hide a drift. Each term is capped, so that one wild
    reading cannot fill a window.
    """
    terms = {WHOLE_STEP: (estimate.nis, estimate.dof)}
    for innovation in estimate.innovations:
        nis, dof = terms.get(innovation.channel, (0.0, 0))
        terms[innovation.channel] = (nis + innovation.nis, dof + 1)
    return {
        key: (float(min(nis, _cap(dof))), int(dof))
        for key, (nis, dof) in terms.items()
        if dof > 0 and key not in counted and not math.isnan(nis)
    }


@cache
def _cap(dof: int) -> float:
    from scipy.special import chdtri

    return float(chdtri(dof, CAP_TAIL))


class Mark(TypedDict):
    t_ms: int
    totals: Sums


class Window(TypedDict):
    marks: list[Mark]
    """The totals at a few times within the window, oldest first."""
    passed_since_ms: dict[str, int]
    firing: list[str]


class Tally(TypedDict):
    """The running totals and each rule's window, as plain data that msgpack round-trips."""

    totals: Sums
    windows: dict[str, Window]


def new_tally() -> Tally:
    return {"totals": {}, "windows": {}}


def count(tally: Tally, terms: Sums, head_ms: int, step_ms: int, kinds: Mapping[str, str]) -> Tally:
    """The tally with these terms added, judged at the newest step's time, `head_ms`.

    Terms of a step that ran again count at the head, as they do in Prometheus. `kinds` maps each
    sensor to `online` or `lab`. The tally passed in is left as it was.
    """
    totals = dict(tally["totals"])
    for key, (nis, dof) in terms.items():
        nis_before, dof_before = totals.get(key, (0.0, 0))
        totals[key] = [nis_before + nis, dof_before + dof]
    watched: dict[str, list[str]] = {"step": [], "online": [], "lab": []}
    for key in totals:
        if kind := "step" if key == WHOLE_STEP else kinds.get(key):
            watched[kind].append(key)
    windows = {}
    for rule in nis_rules(step_ms):
        keys = watched[rule.watches]
        old = tally["windows"].get(rule.name) or Window(marks=[], passed_since_ms={}, firing=[])
        before = {key: tally["totals"][key] for key in keys if key in tally["totals"]}
        marks = _slide(old["marks"], Mark(t_ms=head_ms - step_ms, totals=before), rule, head_ms)
        windows[rule.name] = _judge(rule, marks, old["passed_since_ms"], head_ms, totals, keys)
    return {"totals": totals, "windows": windows}


def _slide(marks: list[Mark], newest: Mark, rule: NisRule, head_ms: int) -> list[Mark]:
    """Keeping a few marks, not every step, shortens a window by at most one part in 24."""
    marks = [mark for mark in marks if mark["t_ms"] >= head_ms - rule.window_ms]
    if not marks or newest["t_ms"] - marks[-1]["t_ms"] >= rule.window_ms / MARKS_PER_WINDOW:
        marks.append(newest)
    return marks


def _judge(
    rule: NisRule,
    marks: list[Mark],
    since_ms: Mapping[str, int],
    head_ms: int,
    totals: Sums,
    keys: list[str],
) -> Window:
    passed_since_ms = {}
    for key in keys:
        (nis, dof), (old_nis, old_dof) = totals[key], marks[0]["totals"].get(key, (0.0, 0))
        if rule.passed(nis - old_nis, dof - old_dof):
            passed_since_ms[key] = since_ms.get(key, head_ms)
    firing = [key for key, t_ms in passed_since_ms.items() if head_ms - t_ms >= rule.hold_ms]
    return {"marks": marks, "passed_since_ms": passed_since_ms, "firing": firing}


def firing(tally: Tally) -> dict[str, list[str]]:
    """The rules that fire, each with its channels, or with `WHOLE_STEP`."""
    return {name: window["firing"] for name, window in tally["windows"].items() if window["firing"]}
