"""Turns a step's raw inputs into pieces: each a duration, a feed and the readings at its end."""

from collections.abc import Sequence
from math import inf

import numpy as np

from digesta.estimator.channels.alarms import LIMIT_ALARMS, Alarms
from digesta.estimator.channels.conditions import Calibrations, Thermometers, analysers
from digesta.estimator.channels.feeding import Feeder, Supply
from digesta.estimator.channels.gas_store import GasStore
from digesta.estimator.channels.meters import Meter, meter_for
from digesta.estimator.channels.screening import DROP_REASONS, is_sentinel
from digesta.estimator.channels.step import RESOLUTION_MS, Step
from digesta.estimator.channels.unknowns import interval_meters
from digesta.estimator.pieces import Memory, Observation, Piece, StepInput
from digesta.estimator.readings import MS_PER_DAY, Batch, Dose, Reading
from digesta.formats.plant_file import PlantFile

__all__ = [
    "DROP_REASONS",
    "LIMIT_ALARMS",
    "RESOLUTION_MS",
    "Intake",
    "Memory",
    "Observation",
    "Piece",
]


class Intake:
    def __init__(self, config: PlantFile) -> None:
        self._feeds, self._step_ms, sensors = config.feeds, config.step_ms, config.sensors
        self._channels = set(config.channels)
        self._feeders = {f.name: Feeder(config, f) for f in config.feeds if f.model == "reported"}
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
        supplies = self._supplies(step, readings, doses)
        reopened = tuple(c.offset for c in self._calibrations if c.happened(step, readings))
        seen = self._observations(step, readings)
        alarms = self._alarms.update(step, seen)
        pieces = self._pieces(step, supplies, seen)
        flags = ("feed_stale",) if any(supply.stale for supply in supplies.values()) else ()
        return StepInput(pieces, step.memory, tuple(sorted(step.dropped)), flags, alarms, reopened)

    def _by_channel(
        self, step: Step, batch: Batch
    ) -> tuple[dict[str, list[Reading]], dict[str, list[Dose]]]:
        """In an order that does not depend on the batch's."""
        readings: dict[str, list[Reading]] = {}
        doses: dict[str, list[Dose]] = {}
        for item in batch.inputs:
            is_dose = isinstance(item, Dose)
            if item.channel not in (self._feeders if is_dose else self._channels):
                step.drop([item], "unknown_channel")
            elif is_sentinel(item[2]):
                step.drop([item], "sentinel")
            elif isinstance(item, Dose):
                doses.setdefault(item.channel, []).append(item)
            else:
                if item.std is not None and not 0 < item.std < inf:
                    item = item._replace(std=None)
                readings.setdefault(item.channel, []).append(item)
        for items in readings.values():
            if len(items) > 1:
                items.sort(key=lambda item: (item.t_ms, item.value, item.std or 0.0))
        return readings, {name: sorted(items) for name, items in doses.items()}

    def _supplies(
        self, step: Step, readings: dict[str, list[Reading]], doses: dict[str, list[Dose]]
    ) -> dict[str, Supply]:
        for name, feeder in self._feeders.items():
            if name in readings or name in doses:
                given = readings.get(name, []), doses.get(name, [])
                readings[name], doses[name] = feeder.screen(step, *given)
        dose_times = [dose.t_ms for items in doses.values() for dose in items]
        return {
            name: feeder.supply(step, readings.get(name, []), doses.get(name, []), dose_times)
            for name, feeder in self._feeders.items()
        }

    def _observations(
        self, step: Step, readings: dict[str, list[Reading]]
    ) -> dict[int, list[Observation]]:
        for meter in self._meters:
            if items := readings.get(meter.sensor.name):
                readings[meter.sensor.name] = meter.screen(step, items)
        for analyser in self._analysers:
            analyser.drop_air(step, readings)
        seen = {
            meter.index: meter.observe(step, items)
            for meter in self._meters
            if (items := readings.get(meter.sensor.name, [])) or meter.acts_in_silence
        }
        for store in self._stores:
            store.balance(step, seen)
        return seen

    def _pieces(
        self, step: Step, supplies: dict[str, Supply], seen: dict[int, list[Observation]]
    ) -> tuple[Piece, ...]:
        heated = self._thermometers
        temperatures_c = heated.temperatures_c(step, seen) if heated.probes else None
        openings = [self._openings(step, index, seen.get(index, ())) for index in self._intervals]
        cuts: dict[int, list[Observation]] = {step.end_ms: []}
        for index, items in sorted(seen.items()):
            place = step.edge_ms if index in self._intervals else step.slot_ms
            for item in items:
                cuts.setdefault(place(max(item.t_ms, step.start_ms + 1)), []).append(item)
        for t_ms in (t_ms for times in openings for t_ms in times if t_ms > step.start_ms):
            cuts.setdefault(t_ms, [])

        pieces, start_ms = [], step.start_ms
        has_guesses = any(supply.guesses for supply in supplies.values())
        for end_ms in sorted(cuts):
            feed, std, guessed = np.array(self._feed_over(supplies, start_ms, end_ms)).T
            opened = (max(t_ms for t_ms in times if t_ms <= start_ms) for times in openings)
            shares = tuple((start_ms - t_ms) / (end_ms - t_ms) for t_ms in opened)
            days = 0.0 if step.first else (end_ms - start_ms) / MS_PER_DAY
            guesses = guessed if has_guesses else None
            pieces.append(
                Piece(days, feed, std, tuple(cuts[end_ms]), shares, temperatures_c, guesses)
            )
            start_ms = end_ms
        return tuple(pieces)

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

    def _feed_over(
        self, supplies: dict[str, Supply], start_ms: int, end_ms: int
    ) -> list[tuple[float, float, float]]:
        rows = []
        for feed in self._feeds:
            if supply := supplies.get(feed.name):
                rows.append(supply.over(start_ms, end_ms))
            elif feed.model == "nominal":
                rows.append((feed.nominal_t_per_d, feed.nominal_t_per_d * feed.error_relative, 0.0))
            else:
                rows.append((feed.nominal_t_per_d, feed.walk, 0.0))
        return rows
