"""Simulated plants that drift exactly as much as the default `[filter]` says real ones do.

Their strengths, gains, offsets and kinetics wander by the filter's own noise model, and they are
upset as often as it expects. So they test a forecast's arithmetic, and not those assumptions.
"""

from itertools import count

import numpy as np

from digesta.base.times import MS_PER_DAY
from digesta.estimator import Batch, Estimator, Reading
from digesta.estimator.layout import ACTIVITY
from digesta.estimator.pieces import Observation, Piece
from digesta.formats.plant_file import parse_plant
from digesta.plant import OUTPUT
from digesta.simulator.scenario import Scenario
from digesta.simulator.truth import Moment
from tests.rough_plants import RATIO, farm_tables

STEPS_A_DAY = 6


class DriftingPlant:
    scenario = Scenario()

    def __init__(self, seed):
        tables = farm_tables(1440 / STEPS_A_DAY, (12, 12), ammonia_tolerance=2)
        self.truth = self.config = parse_plant(tables)
        self._process, self._seed = Estimator(self.config).process, seed
        self._nominal = np.array([feed.nominal_t_per_d for feed in self.config.feeds])

    def moments(self, load=None):
        """Their outputs are as the instruments would read them without noise."""
        config, process, layout = self.config, self._process, self._process.layout
        rng, upsets = np.random.default_rng(self._seed), config.filter.upsets
        every = tuple(Observation(index, 0, 0.0) for index in range(len(config.sensors)))
        errors = np.array([feed.error_relative for feed in config.feeds])
        cloud, (decay, columns), feed = (
            self._start(rng),
            layout.noise(1 / STEPS_A_DAY),
            self._nominal,
        )
        for step in count():
            piece = Piece(bool(step) / STEPS_A_DAY, feed, errors * feed, every)
            ideal, cloud = np.split(process.move(cloud, [piece]), [len(every)])
            ideal = dict(zip((sensor.name for sensor in config.sensors), ideal[:, 0], strict=True))
            outputs = np.zeros((1, len(OUTPUT)))
            outputs[0, [OUTPUT["q_gas"], OUTPUT["ph"]]] = ideal["q_gas"], ideal["ph"]
            outputs[0, RATIO] = ideal["fos"] / max(ideal["tac"], 50)
            feed = self._nominal * (load.factor if load and step >= load.day * STEPS_A_DAY else 1)
            yield Moment(None, outputs, None, None, self._batch(step, ideal, feed, rng))

            cloud = decay[:, None] * cloud + columns @ rng.standard_normal((columns.shape[1], 1))
            struck = rng.random() < upsets.per_year / 365 / STEPS_A_DAY
            cloud[layout.index[ACTIVITY]] -= struck * rng.normal(upsets.drop, upsets.drop_std)

    def _start(self, rng):
        """One that has not soured."""
        process, layout, feed = self._process, self._process.layout, self._nominal[:, None]
        while True:
            cloud = layout.prior_std[:, None] * rng.standard_normal((layout.size, 1))
            past = feed, rng.uniform(60, 365), cloud, process.parameters(cloud)[1]
            states = process.advance(process.plant.start_state(feed), *past).states
            if process.plant.outputs(states)[0, OUTPUT["ph"], 0] > 6.5:
                cloud[: layout.n_states] = process.coordinates(states)
                return cloud

    def _batch(self, step, ideal, feed, rng):
        t_ms, values = step * MS_PER_DAY // STEPS_A_DAY, {}
        for sensor in self.config.sensors:
            if sensor.kind == "online" or step % (7 * STEPS_A_DAY) == 0:
                std = np.hypot(sensor.std, sensor.std_relative * ideal[sensor.name])
                values[sensor.name] = ideal[sensor.name] + std * rng.standard_normal()
        values |= zip((item.name for item in self.config.feeds), feed, strict=True)
        return Batch(t_ms, tuple(Reading(t_ms, name, float(v)) for name, v in values.items()))
