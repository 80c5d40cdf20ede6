"""One class for each way in which a sensor reports. Each makes observations of its readings."""

from functools import partial
from math import fsum, inf

from digesta.base.times import MS_PER_DAY, MS_PER_HOUR, MS_PER_MINUTE
from digesta.estimator.channels.counters import Counter
from digesta.estimator.channels.screening import Bounds, Repeats, flow_fault
from digesta.estimator.channels.step import Step
from digesta.estimator.estimate import Dropped
from digesta.estimator.pieces import Observation
from digesta.estimator.readings import Reading
from digesta.formats.channels import INPUTS
from digesta.formats.plant_file import PlantFile

HIGHEST_GAS_M3_PER_M3_D = 50.0
"""Ten times what the most loaded stirred tanks give."""
_LATE = 1.1
"""An interval may be this much longer than it is declared, as a day of 25 hours is."""
_COVERED = 0.75


class Meter:
    """Values of the moment. Those of one slot are averaged, which does not lower their noise."""

    acts_in_silence = False

    def __init__(self, config: PlantFile, index: int) -> None:
        self.sensor = sensor = config.sensors[index]
        self.index, self.name = index, sensor.name
        self._key, self._peak_key = f"{sensor.name}:{sensor.reports}", f"{sensor.name}:peak"
        self._stale_ms = round(sensor.stale_after_hours * MS_PER_HOUR)
        self._is_total = sensor.is_total
        # Behind a store, flows start and stop with the consumers.
        behind_store = sensor.name in config.behind_store
        self._is_production = sensor.adds_up and not sensor.consumers and not behind_store
        self._is_engine = self._is_production and sensor.measures == "chp_power"

        volume_m3 = sum(tank.liquid_volume_m3 for tank in config.tanks)
        self._highest = HIGHEST_GAS_M3_PER_M3_D * volume_m3 * sensor.scale
        low, high = sensor.plausible
        if high == inf and sensor.reports != "totaliser":
            high = self._highest
        zero_is_true = sensor.adds_up or sensor.measures in ("feed", "o2_percent", "vfa")
        self._bounds = Bounds(low, high, sensor.range is not None, zero_is_true)
        may_rest = behind_store or sensor.reports == "totaliser" or sensor.measures in INPUTS
        # An engine at full load is steady to the last digit.
        self._repeats = None if may_rest or self._is_engine else Repeats(sensor)

    def screen(self, step: Step, readings: list[Reading]) -> list[Reading]:
        readings = self._bounds.within(step, readings)
        return self._repeats.fresh(step, readings) if self._repeats and readings else readings

    def observe(self, step: Step, readings: list[Reading]) -> list[Observation]:
        observations = self._observe(step, readings)
        if self._is_production:
            return list(filter(partial(self._is_flow, step), observations))
        return observations

    def open_ms(self, step: Step) -> int:
        """The start of the interval that the next reading will cover."""
        return step.end_ms

    def _observe(self, step: Step, readings: list[Reading]) -> list[Observation]:
        if self._is_engine:
            step.drop((item for item in readings if self._is_off(item.value)), "engine_off")
            readings = [item for item in readings if not self._is_off(item.value)]
        return list(map(self._merged, step.by_slot(readings)))

    def _is_off(self, value: float) -> bool:
        return self._is_engine and value <= self.sensor.std

    def _merged(self, group: list[Reading]) -> Observation:
        """Replicates share their sample, so together they are no surer than the best of them."""
        t_ms, _, value, best = group[-1]
        if len(group) > 1:
            stds = [item.std for item in group if item.std]
            best = min(stds) if len(stds) == len(group) else None
            weights = [(best / std) ** 2 for std in stds] if best else [1.0] * len(group)
            value = fsum(w * item.value for w, item in zip(weights, group, strict=True))
            value /= fsum(weights)
        return Observation(self.index, t_ms, value, best)

    def _is_flow(self, step: Step, item: Observation) -> bool:
        per_day = 1 / item.days if self._is_total else 1.0
        floor = self.sensor.std * per_day
        reason: str | None = "engine_off"
        if not self._is_off(item.value):
            reason = flow_fault(step, self._peak_key, item.t_ms, item.value * per_day, floor)
        if reason:
            step.dropped.append(Dropped(self.name, item.t_ms, reason))
        return not reason


class OnChange(Meter):
    """Report by exception: a value holds until the next one, a bad one, or until it is stale."""

    acts_in_silence = True

    def _observe(self, step: Step, readings: list[Reading]) -> list[Observation]:
        bad = [(item.t_ms, None) for item in step.dropped if item.channel == self.name]
        changes = sorted([*((r.t_ms, r.value) for r in readings), *bad], key=lambda c: c[0])
        changes = [*step.memory.get(self._key, ()), *changes]
        if not changes:
            return []
        step.memory[self._key] = [list(changes[-1])]
        if step.first:
            value = changes[-1][1]
            return [] if value is None else [Observation(self.index, step.end_ms, value)]

        sums: dict[int, tuple[float, float]] = {}
        for (t_ms, value), (next_ms, _) in zip(changes, [*changes[1:], (inf, 0)], strict=True):
            if value is None or self._is_off(value):
                continue
            at_ms, until_ms = max(t_ms, step.start_ms), min(next_ms, t_ms + self._stale_ms)
            while at_ms < min(until_ms, step.end_ms):
                slot_ms = step.slot_ms(at_ms + 1)
                total, weight = sums.get(slot_ms, (0.0, 0))
                held_ms = min(slot_ms, until_ms) - at_ms
                sums[slot_ms], at_ms = (total + value * held_ms, weight + held_ms), slot_ms
        return [Observation(self.index, t, total / weight) for t, (total, weight) in sums.items()]


class Means(Meter):
    """Means or daily totals of the interval before their stamp, which may span many steps."""

    acts_in_silence = True

    def open_ms(self, step: Step) -> int:
        return int(step.memory[self._key][0])

    def _observe(self, step: Step, readings: list[Reading]) -> list[Observation]:
        minutes = self.sensor.interval_minutes or 0
        interval_ms = MS_PER_DAY if self._is_total else round(minutes * MS_PER_MINUTE)
        edge_ms, was_read = step.memory.get(self._key, (step.end_ms, False))
        observations = []
        for group in step.by_slot(readings):
            age_ms, since_ms = group[0].t_ms - edge_ms, group[0].t_ms - interval_ms
            if was_read and self._is_total and age_ms * _LATE < interval_ms:
                step.drop(group, "repeated")
                continue
            if was_read and age_ms <= _LATE * interval_ms:
                since_ms = edge_ms
            seen = was_read or since_ms >= step.start_ms or age_ms >= _COVERED * interval_ms
            if seen and not step.first:
                observations.append(self._merged(group)._replace(since_ms=since_ms))
            else:
                step.drop(group, "no_interval")
            edge_ms, was_read = group[-1].t_ms, True
        # Where readings are missing, intervals are taken to have gone on at the same pace.
        if (overdue_ms := step.end_ms - edge_ms - round(_LATE * interval_ms)) > 0:
            edge_ms, was_read = edge_ms + (overdue_ms // interval_ms + 1) * interval_ms, False
        step.memory[self._key] = [edge_ms, was_read]
        return observations


class Totaliser(Meter):
    def __init__(self, config: PlantFile, index: int) -> None:
        super().__init__(config, index)
        self._counter = Counter(self.name, self.sensor.modulus, self._highest)

    def open_ms(self, step: Step) -> int:
        return self._counter.last_ms(step)

    def _observe(self, step: Step, readings: list[Reading]) -> list[Observation]:
        rises = [
            Observation(self.index, t_ms, amount, since_ms=since_ms)
            for since_ms, t_ms, amount in self._counter.rises(step, readings)
        ]
        if step.first:
            return []
        observations = []
        for group in step.by_slot(rises):
            whole = group[-1]._replace(since_ms=group[0].since_ms)
            counted = fsum(rise.days for rise in group) / whole.days
            observations.append(whole._replace(value=fsum(r.value for r in group) / counted))
        return observations


class Level(Meter):
    """A gas store's level. A balance needs it at the slot's end, and not its mean."""

    def _merged(self, group: list[Reading]) -> Observation:
        return super()._merged(group[-1:])


def meter_for(config: PlantFile, index: int) -> Meter:
    sensor = config.sensors[index]
    if sensor.measures == "gas_store":
        return Level(config, index)
    kinds = {"on_change": OnChange, "mean": Means, "daily_total": Means, "totaliser": Totaliser}
    return kinds.get(sensor.reports, Meter)(config, index)
