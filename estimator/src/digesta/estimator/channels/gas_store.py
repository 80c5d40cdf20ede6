"""Behind a gas store, production is what the consumers drew plus the change of the level."""

from math import hypot

from digesta.base.times import MS_PER_HOUR
from digesta.estimator.channels.step import Step
from digesta.estimator.estimate import Dropped
from digesta.estimator.pieces import Observation
from digesta.formats.plant_file import PlantFile

BALANCE_MS = 6 * MS_PER_HOUR
"""Over less than this, the level's noise would swamp the production."""


class GasStore:
    def __init__(self, config: PlantFile, index: int) -> None:
        self.index, self._sensor = index, config.sensors[index]
        self._key = f"{self._sensor.name}:balance"
        self.consumers = {
            position: sensor
            for position, sensor in enumerate(config.sensors)
            if sensor.name in self._sensor.consumers
        }

    def open_ms(self, step: Step) -> int:
        return int(step.memory.get(self._key, [step.end_ms])[0])

    def balance(self, step: Step, seen: dict[int, list[Observation]]) -> None:
        """Replace what the level and its consumers read by the gas made, in the level's unit."""
        name, balances = self._sensor.name, []
        events = [item for index in (*self.consumers, self.index) for item in seen.pop(index, ())]
        # A store that is full may blow off, so no balance reaches across a bad level.
        if bad := [item.t_ms for item in step.dropped if item.channel == name]:
            step.memory.pop(self._key, None)
            events = [item for item in events if item.t_ms > max(bad)]
        events.sort(key=lambda item: (step.slot_ms(item.t_ms), item.sensor == self.index))
        for item in events:
            opened = step.memory.get(self._key)
            if item.sensor != self.index:
                if opened:
                    step.memory[self._key] = [*opened[:2], self._drawn(opened[2], item)]
            elif not opened or item.t_ms - opened[0] >= BALANCE_MS:
                step.memory[self._key] = [item.t_ms, item.value, {}]
                if opened and all(s.name in opened[2] for s in self.consumers.values()):
                    balances.append(self._closed(item, *opened))
                elif opened:
                    step.dropped.append(Dropped(name, item.t_ms, "no_interval"))
        seen[self.index] = balances

    def _drawn(self, drawn: dict[str, list[float]], item: Observation) -> dict[str, list[float]]:
        """Each consumer's sum of weighted rates, of their σ, and of the weights."""
        meter, weight = self.consumers[item.sensor], item.days or 1.0
        size = (1.0 if meter.is_total else weight) * self._sensor.scale / meter.scale
        added = item.value * size, hypot(meter.std, meter.std_relative * item.value) * size, weight
        sums = drawn.get(meter.name, [0.0] * 3)
        return drawn | {meter.name: [a + b for a, b in zip(sums, added, strict=True)]}

    def _closed(
        self, level: Observation, since_ms: int, before: float, drawn: dict[str, list[float]]
    ) -> Observation:
        level = level._replace(since_ms=since_ms)
        amounts = {"q_gas": level.value - before, "q_ch4": 0.0}
        stds = [hypot(self._sensor.std, self._sensor.std_relative * level.value)] * 2
        for meter in self.consumers.values():
            total, std, weight = drawn[meter.name]
            amounts[meter.output or ""] += total / weight * level.days
            # Methane is about half of the gas that carries it.
            stds.append(std / weight * level.days * (2 if meter.output == "q_ch4" else 1))
        return level._replace(value=amounts["q_gas"], std=hypot(*stds), burnt_ch4=amounts["q_ch4"])
