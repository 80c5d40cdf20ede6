"""Turns a step's raw inputs into pieces: each a duration, a feed and the readings at its end."""

from collections.abc import Sequence
from math import inf, isfinite

import numpy as np

from digesta.base.times import MS_PER_DAY
from digesta.estimator.channels.alarms import Alarms
from digesta.estimator.channels.conditions import Calibrations, Thermometers, analysers
from digesta.estimator.channels.feeding import Feeder
from digesta.estimator.channels.flows import Row, Supply
from digesta.estimator.channels.gas_store import GasStore
from digesta.estimator.channels.meters import Meter, meter_for
from digesta.estimator.channels.screening import SENTINELS
from digesta.estimator.channels.step import Step
from digesta.estimator.channels.unknowns import interval_meters
from digesta.estimator.pieces import Memory, Observation, Piece, StepInput
from digesta.estimator.readings import Batch, Dose, Reading
from digesta.formats.channels import Feed
from digesta.formats.plant_file import PlantFile


class Intake:
    def __init__(self, config: PlantFile) -> None:
        self._step_ms, sensors = config.step_ms, config.sensors
        self._channels = set(config.channels)
        self._feeders = {
            feed.name: (position, Feeder(config, feed))
            for position, feed in enumerate(config.feeds)
            if feed.model == "reported"
        }
        self._unreported = [_unreported(feed) for feed in config.feeds]
        self._has_dosed_feeds = any(feed.reports == "doses" for feed in config.feeds)
        self._meters = [meter_for(config, index) for index in range(len(sensors))]
        self._stores = [GasStore(config, i) for i, sensor in enumerate(sensors) if sensor.consumers]
        self._analysers, self._thermometers = analysers(config), Thermometers(config)
        self._calibrations = [Calibrations(config, sensor) for sensor in sensors if sensor.probe]
        self._alarms = Alarms(config)
        stores = {store.index: store for store in self._stores}
        self._intervals: dict[int, Meter | GasStore] = {
            index: stores.get(index, self._meters[index]) for index in interval_meters(config)
        }

    def cut(self, memory: Memory, batch: Batch, first: bool) -> StepInput:
        """A run's first step has one piece of no duration, with the feed that was last reported."""
        step = Step(batch.t_ms - self._step_ms, batch.t_ms, first, dict(memory))
        readings, doses = self._by_channel(step, batch)
        rows, supplies = self._supplies(step, readings, doses)
        reopened = [c.offset for c in self._calibrations if c.happened(step, readings)]
        seen = self._observations(step, readings)
        alarms = self._alarms.update(step, seen)
        pieces = self._pieces(step, rows, supplies, seen)
        stale = supplies and any(supply.stale for supply in supplies.values())
        flags, dropped = ("feed_stale",) if stale else (), tuple(sorted(step.dropped))
        return StepInput(pieces, step.memory, dropped, flags, alarms, tuple(reopened))

    def _by_channel(
        self, step: Step, batch: Batch
    ) -> tuple[dict[str, list[Reading]], dict[str, list[Dose]]]:
        """In an order that does not depend on the batch's."""
        readings: dict[str, list[Reading]] = {}
        doses: dict[str, list[Dose]] = {}
        for item in batch.inputs:
            _, name, value, std = item
            if value in SENTINELS or not isfinite(value):
                step.drop([item], "sentinel")
            elif isinstance(item, Reading) and name in self._channels:
                if std is not None and not 0 < std < inf:
                    item = item._replace(std=None)
                readings.setdefault(name, []).append(item)
            elif isinstance(item, Dose) and name in self._feeders:
                doses.setdefault(name, []).append(item)
            else:
                step.drop([item], "unknown_channel")
        if len(readings) < len(batch.inputs):
            for items in readings.values():
                items.sort(key=lambda item: (item.t_ms, item.value, item.std or 0.0))
            doses = {name: sorted(items) for name, items in doses.items()}
        return readings, doses

    def _supplies(
        self, step: Step, readings: dict[str, list[Reading]], doses: dict[str, list[Dose]]
    ) -> tuple[list[Row], dict[int, Supply]]:
        """The row of each feed that is constant through the step, and the supply of each other."""
        rows, changing = self._unreported.copy(), []
        may_be_steady = not (doses or self._has_dosed_feeds or step.first)
        for name, (position, feeder) in self._feeders.items():
            if may_be_steady and (row := feeder.steady(step, readings.get(name, ()))):
                rows[position] = row
            else:
                passed = feeder.screen(step, readings.get(name, []), doses.get(name, []))
                changing.append((position, feeder, passed))
        if not changing:
            return rows, {}
        dose_times = [dose.t_ms for _, _, (_, items) in changing for dose in items]
        return rows, {i: feeder.supply(step, *passed, dose_times) for i, feeder, passed in changing}

    def _observations(
        self, step: Step, readings: dict[str, list[Reading]]
    ) -> dict[int, list[Observation]]:
        meters = [m for m in self._meters if m.name in readings or m.acts_in_silence]
        for meter in meters:
            readings[meter.name] = meter.screen(step, readings.get(meter.name, []))
        for analyser in self._analysers:
            analyser.drop_air(step, readings)
        seen = {meter.index: meter.observe(step, readings.get(meter.name, [])) for meter in meters}
        for store in self._stores:
            store.balance(step, seen)
        return seen

    def _pieces(
        self,
        step: Step,
        rows: list[Row],
        supplies: dict[int, Supply],
        seen: dict[int, list[Observation]],
    ) -> tuple[Piece, ...]:
        heated = self._thermometers
        temperatures_c = heated.temperatures_c(step, seen) if heated.probes else None
        openings = [self._openings(step, index, seen.get(index, ())) for index in self._intervals]
        has_guesses = supplies and any(supply.guesses for supply in supplies.values())
        pieces, start_ms = [], step.start_ms
        for end_ms, observations in sorted(self._cuts(step, seen, openings).items()):
            for position, supply in supplies.items():
                rows[position] = supply.over(start_ms, end_ms)
            feed, std, guessed = zip(*rows, strict=True)
            opened = [max(t_ms for t_ms in times if t_ms <= start_ms) for times in openings]
            piece = Piece(
                0.0 if step.first else (end_ms - start_ms) / MS_PER_DAY,
                np.array(feed, float),
                np.array(std, float),
                tuple(observations),
                tuple([(start_ms - t_ms) / (end_ms - t_ms) for t_ms in opened]),
                temperatures_c,
                np.array(guessed, float) if has_guesses else None,
            )
            pieces.append(piece)
            start_ms = end_ms
        return tuple(pieces)

    def _cuts(
        self, step: Step, seen: dict[int, list[Observation]], openings: list[list[int]]
    ) -> dict[int, list[Observation]]:
        """The end of each piece, with what is read there."""
        cuts: dict[int, list[Observation]] = {step.end_ms: []}
        for index, items in seen.items():
            for item in items:
                if (t_ms := item.t_ms) != step.end_ms:
                    place = step.edge_ms if index in self._intervals else step.slot_ms
                    t_ms = place(max(t_ms, step.start_ms + 1))
                cuts.setdefault(t_ms, []).append(item)
        for times in openings:
            cuts = {t_ms: [] for t_ms in times if t_ms > step.start_ms} | cuts
        return cuts

    def _openings(self, step: Step, index: int, items: Sequence[Observation]) -> list[int]:
        """The times from which a meter's running mean counts: the last one, and this step's."""
        key = f"{self._meters[index].sensor.name}:opened"
        times = [step.memory.get(key, step.start_ms)]
        starts = [item.since_ms for item in items if item.since_ms is not None]
        times += [step.edge_ms(t_ms) for t_ms in starts if t_ms >= step.start_ms]
        open_ms = step.end_ms if step.first else self._intervals[index].open_ms(step)
        if open_ms > max(times):
            times.append(step.edge_ms(open_ms))
        step.memory[key] = max(times)
        return times


def _unreported(feed: Feed) -> Row:
    walks = feed.model in ("random_walk", "ou")
    std = feed.walk if walks else feed.nominal_t_per_d * feed.error_relative
    return feed.nominal_t_per_d, std, 0.0
