"""Readings that the filter does not weigh: temperatures, air in a sample, and calibrations."""

from bisect import bisect_right
from collections.abc import Iterable
from math import exp
from statistics import fmean

from digesta.base.times import MS_PER_HOUR, MS_PER_MINUTE
from digesta.estimator.channels.step import Step
from digesta.estimator.channels.unknowns import GAS_FRACTIONS, offset_name
from digesta.estimator.pieces import Memory, Observation
from digesta.estimator.readings import Reading
from digesta.formats.channels import Sensor
from digesta.formats.plant_file import PlantFile

AIR_O2_PERCENT = 2.0
WHOLE_GAS_PERCENT = (85.0, 110.0)
"""What CH₄ and CO₂ of one analysis can add up to."""
_TEMPERATURES = ":temperatures"
CALIBRATION_MS = MS_PER_HOUR // 2
"""How long a probe may be out of its tank, where it reads believable values."""
_SAME_ANALYSIS_MS = MS_PER_MINUTE
_THERMAL_LAG_MS = 2 * MS_PER_HOUR
"""No tank changes faster, and a probe's noise would otherwise pump CO₂ in and out of solution."""


def measured_temperatures_c(config: PlantFile, memory: Memory) -> list[float] | None:
    measured = any(sensor.measures == "temperature" for sensor in config.sensors)
    return memory.get(_TEMPERATURES) if measured else None


class Thermometers:
    def __init__(self, config: PlantFile) -> None:
        self._tanks, self._kept = config.tanks, exp(-config.step_ms / _THERMAL_LAG_MS)
        self.probes = {i: s for i, s in enumerate(config.sensors) if s.measures == "temperature"}
        self._seen = {index: config.tanks_of(probe) for index, probe in self.probes.items()}

    def temperatures_c(self, step: Step, seen: dict[int, list[Observation]]) -> tuple[float, ...]:
        """Each tank's, for the whole step. With no fresh reading it is the plant file's."""
        measured: dict[str, list[float]] = {}
        for index, probe in self.probes.items():
            key = f"{probe.name}:celsius"
            if items := seen.pop(index, None):
                step.memory[key] = [items[-1].t_ms, probe.to_celsius(fmean(i.value for i in items))]
            t_ms, celsius = step.memory.get(key, (0, None))
            if celsius and step.start_ms - t_ms < probe.stale_after_hours * MS_PER_HOUR:
                for name in self._seen[index]:
                    measured.setdefault(name, []).append(celsius)
        before = step.memory.get(_TEMPERATURES, [tank.temperature_c for tank in self._tanks])
        now = [fmean(measured.get(tank.name, [tank.temperature_c])) for tank in self._tanks]
        lagged = [new + (old - new) * self._kept for old, new in zip(before, now, strict=True)]
        step.memory[_TEMPERATURES] = lagged
        return tuple(lagged)


class Analyser:
    """The gas fractions of one sampling point."""

    def __init__(self, config: PlantFile, tanks: set[str]) -> None:
        here = [sensor for sensor in config.sensors if set(config.tanks_of(sensor)) == tanks]
        self._fractions = [s for s in here if s.measures in GAS_FRACTIONS]
        self._oxygen = [sensor for sensor in here if sensor.measures == "o2_percent"]

    def drop_air(self, step: Step, readings: dict[str, list[Reading]]) -> None:
        """Take the fractions of samples with air in them out of `readings`."""
        analyses: dict[int, dict[str, float]] = {}
        for sensor in self._fractions:
            for reading in readings.get(sensor.name, ()):
                analyses.setdefault(reading.t_ms, {})[sensor.measures] = reading.value
        low, high = WHOLE_GAS_PERCENT
        sums = {t_ms: sum(shares.values()) for t_ms, shares in analyses.items() if len(shares) == 2}
        airy = {t_ms for t_ms, total in sums.items() if not low <= total <= high}
        for sensor in self._oxygen:
            airy |= _with_oxygen(step, sensor, readings.pop(sensor.name, []), analyses)
        for sensor in self._fractions if airy else ():
            items = readings.get(sensor.name, [])
            step.drop((item for item in items if item.t_ms in airy), "air")
            readings[sensor.name] = [item for item in items if item.t_ms not in airy]


def _with_oxygen(
    step: Step, sensor: Sensor, readings: list[Reading], analyses_ms: Iterable[int]
) -> set[int]:
    """The analyses at which this sensor's newest value says that there is air."""
    key, airy = f"{sensor.name}:oxygen", set()
    history = [*step.memory.get(key, ()), *([item.t_ms, item.value] for item in readings)]
    step.memory[key] = history[-1:]
    times = [t_ms for t_ms, _ in history]
    for t_ms in analyses_ms:
        position = bisect_right(times, t_ms) - 1
        # The same analysis may stamp its oxygen a moment later.
        if position < 0 or t_ms - times[position] > _SAME_ANALYSIS_MS:
            position = bisect_right(times, t_ms + _SAME_ANALYSIS_MS) - 1
        read_ms, percent = history[position] if position >= 0 else (t_ms, 0.0)
        if t_ms - read_ms <= sensor.stale_after_hours * MS_PER_HOUR and percent > AIR_O2_PERCENT:
            airy.add(t_ms)
    return airy


class Calibrations:
    """Any value but 0 says that a pH probe is being calibrated."""

    def __init__(self, config: PlantFile, sensor: Sensor) -> None:
        self._name, self._key = sensor.name, f"{sensor.name}:calibrated"
        self._probe = next(other for other in config.sensors if other.name == sensor.probe)
        self.offset = offset_name(config, self._probe)

    def happened(self, step: Step, readings: dict[str, list[Reading]]) -> bool:
        """Whether it was in this step. What the probe read meanwhile leaves `readings`."""
        new = [item.t_ms for item in readings.pop(self._name, ()) if item.value]
        times, kept = [*step.memory.get(self._key, ()), *new], []
        step.memory[self._key] = times[-1:]
        for item in readings.get(self._probe.name, ()):
            position = bisect_right(times, item.t_ms)
            if position and item.t_ms - times[position - 1] <= CALIBRATION_MS:
                step.drop([item], "calibrating")
            else:
                kept.append(item)
        readings[self._probe.name] = kept
        return bool(new)


def analysers(config: PlantFile) -> list[Analyser]:
    kinds = (*GAS_FRACTIONS, "o2_percent")
    points = {tuple(sorted(config.tanks_of(s))) for s in config.sensors if s.measures in kinds}
    return [Analyser(config, set(tanks)) for tanks in sorted(points)]
