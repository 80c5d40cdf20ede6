"""The PINN on a run's batches, with a forecast beyond the last of them."""

from collections.abc import Iterable, Sequence
from math import ceil

import numpy as np
from scipy.interpolate import make_interp_spline

from digesta.base.errors import InputError
from digesta.base.times import MS_PER_DAY
from digesta.estimator import Batch, Belief, Estimator
from digesta.estimator.variants import Variant
from digesta.filtering.trajectories import TrajectoryEstimate
from digesta.formats.plant_file import PlantFile
from digesta.neural.pinn.fitting import fit
from digesta.neural.quantities import NAMES, Band, Course
from digesta.neural.recording import require_plain_sensors, tick_pieces
from digesta.neural.ticks import steps_per_tick, ticks_per_day

WINDOW_DAYS = 5
MOST_DAYS = 10
MOST_TANKS = 3
MOST_STEP_MINUTES = 180


class PinnSmoother:
    """One window. Its prior is the filter's belief after the first batch.

    A forecast holds the last feed. For another plan, append batches that hold feeds alone.
    """

    def __init__(
        self,
        config: PlantFile,
        batches: Iterable[Batch],
        belief: Belief | None = None,
        forecast_days: float = 0.0,
    ) -> None:
        require_pinn(config)
        self._estimator, self._batches, self._belief = Estimator(config), list(batches), belief
        days = (len(self._batches) - 1) * config.step_ms / MS_PER_DAY
        if not (self._batches and 0 <= forecast_days <= MOST_DAYS - days):
            raise InputError(
                f"The PINN was given {len(self._batches)} batches and a forecast of "
                f"{forecast_days:g} days. Give a window of 0 to {MOST_DAYS} days in all."
            )
        self._steps = len(self._batches) + round(forecast_days * MS_PER_DAY / config.step_ms)

    def estimate(self) -> TrajectoryEstimate:
        """Each tank's states and outputs at each step. Times are in ms since 1970."""
        estimator, rows = self._estimator, np.arange(self._steps)
        beliefs = [belief for belief, _ in estimator.run(self._batches, self._belief)]
        band = fit_window(estimator, beliefs, self._batches[1:], self._steps - 1).at(rows).band
        names = tuple(prefix + name for prefix in estimator.layout.prefixes for name in NAMES)
        times = self._batches[0].t_ms + rows * float(estimator.config.step_ms)
        mean, std = (values.reshape(len(names), -1).T for values in band)
        return TrajectoryEstimate(times, mean, std, names)


def require_pinn(config: PlantFile, variant: Variant | None = None) -> None:
    require_plain_sensors(config)
    unknown = [feed.name for feed in config.feeds if feed.model in ("random_walk", "ou")]
    refusals = {
        f"at most {MOST_TANKS} tanks": len(config.tanks) > MOST_TANKS,
        f"step_minutes of at most {MOST_STEP_MINUTES}": config.step_minutes > MOST_STEP_MINUTES,
        f'model = "reported" or "nominal" for {", ".join(unknown)}': bool(unknown),
        "the default filter": variant not in (None, Variant()),
    }
    for need, unmet in refusals.items():
        if unmet:
            raise InputError(f"The PINN needs {need}. Change that, or use another estimator.")


def window_steps(config: PlantFile) -> int:
    return WINDOW_DAYS * ticks_per_day(config) * steps_per_tick(config)


def fit_window(
    estimator: Estimator, beliefs: Sequence[Belief], batches: Sequence[Batch], steps: int = 0
) -> Course:
    """The course at the first belief and each step after it, for a window or `steps` if longer.

    The batches lead from the first belief to the others. Beyond them, the last feed holds.
    """
    config, per_tick = estimator.config, steps_per_tick(estimator.config)
    # A short window is filled up with a forecast, so that the units keep their width.
    count = ceil(max(steps, len(batches), window_steps(config)) / per_tick)
    last_ms = beliefs[-1].t_ms or 0
    filling = [Batch(last_ms + (i + 1) * config.step_ms) for i in range(2 * per_tick - 1)]
    ticks = tick_pieces(config, [*batches, *filling], beliefs[0].memory)[:count]
    ticks += [ticks[-1]._replace(observations=())] * (count - len(ticks))
    course = fit(estimator, beliefs[0].moments(), ticks, beliefs[-1].moments().mean)
    at_ticks, at_steps = np.arange(count + 1) * per_tick, np.arange(count * per_tick + 1)
    mean, std, *kinetics = (
        make_interp_spline(at_ticks, values, k=1, axis=-1)(at_steps)
        for values in (*course.band, *course[1:])
    )
    return Course(Band(mean, std), *kinetics)
