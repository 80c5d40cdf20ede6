"""Alarms on measured values. They ask no model, and stand until a newer measurement clears them."""

from digesta.base.times import MS_PER_DAY
from digesta.estimator.channels.step import Step
from digesta.estimator.pieces import Observation
from digesta.formats.plant_file import PlantFile

LIMIT_ALARMS = ("fos_tac", "ph")
TAC_KEEPS_MS = 31 * MS_PER_DAY
"""The buffer changes slowly, so a FOS may be set against a TAC this old."""
FOS_KEEPS_MS = MS_PER_DAY

_RATIO_FROM = {
    **dict.fromkeys(("fos_titrated", "fos_tac_titrated"), "fos_tac_titrated"),
    **dict.fromkeys(("vfa", "fos_tac"), "fos_tac"),
}


class Alarms:
    """Each place has its own, and so has the laboratory: a probe cannot clear what that found."""

    def __init__(self, config: PlantFile) -> None:
        self._limits = config.limits
        places = ["+".join(sorted(config.tanks_of(sensor))) for sensor in config.sensors]
        ratios = [_RATIO_FROM.get(sensor.measures) for sensor in config.sensors]
        # Where the ratio of the limit is measured, the other kind has no say.
        served = {
            p for p, ratio in zip(places, ratios, strict=True) if ratio == config.limits.ratio
        }
        self._watched = {
            index: (sensor.measures, sensor.scale, place, sensor.kind)
            for index, (sensor, place) in enumerate(zip(config.sensors, places, strict=True))
            if sensor.measures in ("ph", "tac")
            or ratios[index] == config.limits.ratio
            or (ratios[index] and place not in served)
        }
        self._sources = {f"{place} {kind}" for _, _, place, kind in self._watched.values()}

    def update(self, step: Step, seen: dict[int, list[Observation]]) -> tuple[str, ...]:
        """Those that stand, and any that was raised and cleared within the step."""
        items = [item for index in self._watched for item in seen.get(index, ())]
        # A sample's TAC comes first, so that its FOS is not set against the one before.
        if len(items) > 1:
            items.sort(key=lambda i: (step.slot_ms(i.t_ms), self._watched[i.sensor][0] != "tac"))
        standing = {tuple(pair) for pair in step.memory.get(":alarms", ())}
        raised = set()
        for item in items:
            if verdict := self._verdict(step, item):
                alarm, source, passed = verdict
                (standing.add if passed else standing.discard)((alarm, source))
                raised |= {alarm} if passed else set()
        if not raised and ":alarms" not in step.memory:
            return ()
        # A sensor that has left the plant file could never clear its alarm.
        kept = sorted([alarm, source] for alarm, source in standing if source in self._sources)
        step.memory[":alarms"] = kept
        return tuple(sorted(raised | {alarm for alarm, _ in kept}))

    def _verdict(self, step: Step, item: Observation) -> tuple[str, str, bool] | None:
        measures, scale, place, kind = self._watched[item.sensor]
        value = item.value / scale
        if measures == "ph":
            return "ph", f"{place} {kind}", value < self._limits.ph
        if not measures.startswith("fos_tac"):
            half = "tac" if measures == "tac" else "fos"
            step.memory[f"{place}:{half}"] = [item.t_ms, value, kind]
            fos, tac = (step.memory.get(f"{place}:{part}") for part in ("fos", "tac"))
            if not fos or not tac or not -FOS_KEEPS_MS < fos[0] - tac[0] <= TAC_KEEPS_MS:
                return None
            value, kind = fos[1] / max(tac[1], 1e-9), fos[2]
        return "fos_tac", f"{place} {kind}", value > self._limits.fos_tac * (1 + 1e-12)
