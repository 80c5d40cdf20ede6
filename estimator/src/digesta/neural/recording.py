"""A run's batches as a record of ticks, through the same intake as the filter's."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from digesta.base.errors import InputError
from digesta.base.times import MS_PER_HOUR
from digesta.estimator import Batch
from digesta.estimator.intake import Intake
from digesta.estimator.pieces import Memory, Observation, Piece
from digesta.formats.plant_file import PlantFile
from digesta.neural.ticks import Record, steps_per_tick


def require_plain_sensors(config: PlantFile) -> None:
    if not config.sensors:
        raise InputError(f"The plant {config.name!r} has no sensors. Add one to [[sensors]].")
    for sensor in config.sensors:
        if sensor.over_interval or not (sensor.output or sensor.measures == "feed"):
            raise InputError(
                f'The sensor {sensor.name} has measures = "{sensor.measures}" and reports = '
                f'"{sensor.reports}", but the neural estimators read only momentary values of the '
                "model's outputs and feeds. Leave it out of the plant file, or use the UKF."
            )


def tick_pieces(
    config: PlantFile, batches: Sequence[Batch], memory: Memory | None = None
) -> list[Piece]:
    """One piece for each whole tick. With no memory a run starts, and its first step is a tick."""
    intake, ticks, pieces = Intake(config), list[Piece](), list[Piece]()
    for number, batch in enumerate(batches, start=memory is not None):
        given = intake.cut(memory or {}, batch, first=number == 0)
        memory, pieces = given.memory, [*pieces, *given.pieces]
        if number % steps_per_tick(config) == 0:
            ticks.append(_merged(pieces))
            pieces = []
    return ticks


def record_of(config: PlantFile, ticks: Sequence[Piece]) -> Record:
    readings = np.full((len(ticks), len(config.sensors), 1), np.nan)
    for row, tick in zip(readings, ticks, strict=True):
        for observation in tick.observations:
            row[observation.sensor] = observation.value
    return Record(np.array([tick.feed_t_per_d for tick in ticks])[..., None], readings)


def _merged(pieces: Sequence[Piece]) -> Piece:
    """The mean feed, and for each sensor the mean of its last hour."""
    if len(pieces) == 1:
        return pieces[0]
    days = np.array([piece.days for piece in pieces])
    shares = days / days.sum()
    feed = shares @ [piece.feed_t_per_d for piece in pieces]
    std = np.sqrt(shares**2 @ np.square([piece.feed_std_t_per_d for piece in pieces]))
    by_sensor: dict[int, list[Observation]] = defaultdict(list)
    for observation in (item for piece in pieces for item in piece.observations):
        by_sensor[observation.sensor].append(observation)
    observations = tuple(
        last._replace(
            value=fmean(i.value for i in (*rest, last) if last.t_ms - i.t_ms < MS_PER_HOUR)
        )
        for *rest, last in by_sensor.values()
    )
    return Piece(float(days.sum()), feed, std, observations)
