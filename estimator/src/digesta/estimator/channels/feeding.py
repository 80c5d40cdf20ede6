"""How much of each feed went in, from rates, doses, daily totals or a totaliser."""

from collections.abc import Sequence
from datetime import datetime, time, timedelta
from math import exp, inf
from zoneinfo import ZoneInfo

from digesta.base.times import MS_PER_DAY, MS_PER_HOUR
from digesta.estimator.channels.counters import Counter
from digesta.estimator.channels.flows import (
    GUESS_ERROR,
    Flow,
    Held,
    Report,
    Row,
    Supply,
    mean_rate,
    spread,
)
from digesta.estimator.channels.screening import Bounds
from digesta.estimator.channels.step import Step
from digesta.estimator.pieces import Memory
from digesta.estimator.readings import Dose, Reading
from digesta.formats.channels import Feed
from digesta.formats.plant_file import PlantFile

RECENT_DAYS = 14.0
"""The recent mean forgets over this time, so it is as old as a mean over 28 days."""
LONGEST_DOSE_MS = 31 * MS_PER_DAY
_STROKE_FACTOR = 4
"""A rate of this many times the whole nominal feed is a running feeder's, and not a day's."""
_PUMP_FACTOR = 100
"""While it runs, a pump may be this much faster than any day's feed."""


def recent_t_per_d(feed: Feed, memory: Memory) -> float:
    """The mean of what was reported lately, or the nominal rate if nothing was."""
    mass, weight = memory.get(f"{feed.name}:recent", (0.0, 0.0))
    return float(mass / weight) if weight else feed.nominal_t_per_d


class Feeder:
    """The channel of one reported feed."""

    def __init__(self, config: PlantFile, feed: Feed) -> None:
        self.feed, self._zone = feed, ZoneInfo(config.log.zone or "UTC")
        density_kg_m3 = config.substrate(feed).density_kg_m3
        self._tonnes = feed.tonnes_per_unit(density_kg_m3)
        self._highest_t = sum(t.liquid_volume_m3 for t in config.tanks) * density_kg_m3 / 1000
        highest = self._highest_t / self._tonnes
        high = {"rate": highest * _PUMP_FACTOR, "totaliser": inf}.get(feed.reports, highest)
        low, high = feed.range or (0.0, high)
        self._bounds = Bounds(max(low, 0.0), high, feed.range is not None, zero_is_true=True)
        self._counter = Counter(feed.name, feed.modulus, highest)
        self._stroke_t_per_d = _STROKE_FACTOR * float(config.nominal_t_per_d.sum())
        self._is_rate, self._error = feed.reports == "rate", feed.error_relative
        self._stale_ms = round(feed.stale_after_hours * MS_PER_HOUR)
        self._kept = exp(-config.step_ms / MS_PER_DAY / RECENT_DAYS)
        self._key, self._recent_key, self._dosed_key, self._day_key, self._guessed_key = (
            f"{feed.name}:{part}" for part in ("feed", "recent", "dosed", "day", "guessed")
        )

    def steady(self, step: Step, readings: Sequence[Reading]) -> Row | None:
        """The usual step, by a short cut: one rate holds, and at most its end has news."""
        memory = step.memory
        rate, until_ms, carried = memory.get(self._key, (None, 0, ()))
        if rate is None or carried or until_ms < step.end_ms or not self._is_rate:
            return None
        for t_ms, _, value, _ in readings:
            if len(readings) > 1 or t_ms != step.end_ms or not self._bounds.holds(value):
                return None
            memory[self._key] = [value * self._tonnes, max(t_ms + self._stale_ms, until_ms), []]
        self._add_to_recent(memory, rate, 1.0)
        return rate, rate * self._error, 0.0

    def screen(
        self, step: Step, readings: list[Reading], doses: list[Dose]
    ) -> tuple[list[Reading], list[Dose]]:
        """What passes, with the readings that are doses among those."""
        readings, kept = self._bounds.within(step, readings), []
        for dose in doses:
            if 0 <= dose.mass_t <= self._highest_t and dose.end_ms - dose.t_ms <= LONGEST_DOSE_MS:
                kept.append(dose)
            else:
                step.drop([dose], "out_of_range")
        if self.feed.reports != "doses":
            return readings, kept
        return [], kept + [Dose(t, name, v * self._tonnes, t) for t, name, v, _ in readings]

    def supply(
        self, step: Step, readings: list[Reading], doses: list[Dose], dose_times: list[int]
    ) -> Supply:
        """A dose of any feed shows that doses are being reported, so `dose_times` has them all."""
        memory = step.memory
        unheard = 0.0 if self.feed.reports == "doses" else None, step.end_ms + self._stale_ms, ()
        rate, until_ms, carried = memory.get(self._key, unheard)
        reports, flows = self._reports(step, readings)
        flows += carried
        if doses:
            memory[self._dosed_key] = True
            flows += [spread(dose.mass_t, dose.t_ms, dose.end_ms) for dose in doses]
            reports += [Report(d.t_ms, max(d.t_ms, d.end_ms) + self._stale_ms) for d in doses]
        if dose_times and not rate and (self.feed.reports == "doses" or self._dosed_key in memory):
            reports += [Report(t_ms, t_ms + self._stale_ms) for t_ms in dose_times]
        if dose_times:
            reports.sort(key=lambda report: report.t_ms)
        pending = [flow for flow in flows if flow[1] > step.end_ms] if flows else []

        held = Held(step.start_ms, rate, until_ms, flows)
        for report in reports:
            held.take(report)
        held.go_on_to(step.end_ms)
        memory[self._key] = [held.rate_t_per_d, held.until_ms, pending]
        if step.first:
            return self._usual(step, held.rate_t_per_d, pending)
        guesses = [(*gap, self._guess(memory)) for gap in held.gaps] if held.gaps else ()
        self._remember(step, flows, guesses)
        return Supply(flows, guesses, self._error, held.stale)

    def _reports(self, step: Step, readings: list[Reading]) -> tuple[list[Report], list[Flow]]:
        if self.feed.reports == "daily_total":
            return self._daily_totals(step, readings)
        if self.feed.reports == "totaliser":
            reports = [Report(item.t_ms, item.t_ms + self._stale_ms) for item in readings]
            return reports, self._counted(step, readings)
        return [Report(t, t + self._stale_ms, v * self._tonnes) for t, _, v, _ in readings], []

    def _daily_totals(self, step: Step, readings: list[Reading]) -> tuple[list[Report], list[Flow]]:
        """Each lasts one local day from its stamp. After it, the next is due on the next date."""
        reports, flows = [], []
        for reading in readings:
            start = datetime.fromtimestamp(reading.t_ms / 1000, self._zone)
            if step.memory.get(self._day_key) == start.toordinal():
                step.drop([reading], "repeated")
                continue
            step.memory[self._day_key] = start.toordinal()
            end = start + timedelta(days=1)
            due = datetime.combine(end + timedelta(days=1, milliseconds=-1), time(), self._zone)
            end_ms, due_ms = (round(moment.timestamp() * 1000) for moment in (end, due))
            reports.append(Report(reading.t_ms, due_ms))
            flows.append(spread(reading.value * self._tonnes, reading.t_ms, end_ms))
        return reports, flows

    def _counted(self, step: Step, readings: list[Reading]) -> list[Flow]:
        """What belongs to steps that are closed is made up now, less what was guessed for them."""
        flows = []
        for since_ms, t_ms, amount in self._counter.rises(step, readings):
            missed_ms = 0 if step.first else max(step.start_ms - since_ms, 0)
            mass_t = max(amount * self._tonnes - step.memory.pop(self._guessed_key, 0.0), 0.0)
            # From where the feed went stale, the guess goes on up to this reading.
            if t_ms - since_ms > self._stale_ms:
                late_ms = t_ms - max(since_ms + self._stale_ms, step.start_ms)
                mass_t = max(mass_t - self._guess(step.memory) * late_ms / MS_PER_DAY, 0.0)
            missed_t = mass_t * missed_ms / (t_ms - since_ms)
            flows.append(spread(mass_t - missed_t, since_ms + missed_ms, t_ms))
            if missed_t:
                flows.append(spread(missed_t, t_ms, t_ms + min(missed_ms, self._stale_ms)))
        return flows

    def _guess(self, memory: Memory) -> float:
        if self.feed.when_stale == "recent_mean":
            return recent_t_per_d(self.feed, memory)
        return self.feed.nominal_t_per_d if self.feed.when_stale == "nominal" else 0.0

    def _usual(self, step: Step, rate: float | None, pending: list[Flow]) -> Supply:
        """The feed to warm a run's prior up on. A dose, count or pump stroke says nothing."""
        is_daily = self.feed.unit.endswith("/d") and self._dosed_key not in step.memory
        if self.feed.reports == "daily_total" and pending:
            rate = pending[-1][2]
        elif not is_daily or (rate or 0) > self._stroke_t_per_d:
            rate = None
        flows = [(step.start_ms, step.end_ms, self.feed.nominal_t_per_d if rate is None else rate)]
        return Supply(flows, (), GUESS_ERROR if rate is None else self._error)

    def _remember(self, step: Step, flows: Sequence[Flow], guesses: Sequence[Flow]) -> None:
        step_ms, known = step.end_ms - step.start_ms, 1.0
        for since_ms, until_ms, rate in guesses:
            known -= (until_ms - since_ms) / step_ms
            if self.feed.reports == "totaliser" and self._counter.last_ms(step) <= since_ms:
                mass_t = rate * (until_ms - since_ms) / MS_PER_DAY
                step.memory[self._guessed_key] = step.memory.get(self._guessed_key, 0.0) + mass_t
        if known > 1e-9:
            self._add_to_recent(step.memory, mean_rate(flows, step.start_ms, step.end_ms), known)

    def _add_to_recent(self, memory: Memory, mean_t_per_d: float, known: float) -> None:
        mass, weight = memory.get(self._recent_key, (0.0, 0.0))
        memory[self._recent_key] = [mass * self._kept + mean_t_per_d, weight * self._kept + known]
