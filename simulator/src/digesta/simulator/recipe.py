"""The benchmark's recipe: 60 days of a five-substrate plant with random kinetics, loads and mixes.

It follows the public benchmark of PyADM1ODE_estimate. Candidates are simulated side by side as one
cloud, and those that do not fit their mode are thrown away.
"""

from collections.abc import Iterator
from itertools import count, cycle, islice
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from digesta.base.arrays import Array, Mask
from digesta.base.times import MS_PER_HOUR
from digesta.formats.plant_file import load_example
from digesta.formats.yields import degradable_cod_kg_per_t
from digesta.plant import KINETIC_NAMES, N_STATES, OUTPUT, OUTPUT_NAMES, Plant
from digesta.simulator.modes import LOWEST_PH, MODES, PHASES, Mode
from digesta.simulator.series import SENSORS, SimulatedSeries
from digesta.simulator.truth import START_MS

PHASE_DAYS = 10
ROWS = PHASES * PHASE_DAYS * 24 + 1
KINETIC_STD = 0.25
MOST_T_PER_D = 80.0
TRANSIENT_DAYS = 2.0
CLOUD = 128
"""Candidates drawn at a time. It is part of what a seed means."""

_DAYS = np.arange(ROWS) / 24
_NOISE_RELATIVE = np.array([0.03, 0.04, 0.04, 0.0, 0.0])
_NOISE_ABSOLUTE = np.array([0.0, 0.0, 0.0, 0.02, 0.2])
_FEED_NOISE_RELATIVE = 0.05


class Candidates(NamedTuple):
    """Every array has one candidate in each entry of its last axis."""

    kinetic_factors: Array
    phase_t_per_d: Array
    """(phases, feeds, candidates)"""
    change_days: Array
    """(phases − 1, candidates)"""
    past_load: Array

    def keep(self, wanted: Mask) -> "Candidates":
        return Candidates(*(values[..., wanted] for values in self))

    def feed_t_per_d(self, days: Array) -> Array:
        """(days, feeds, candidates). A change follows a smoothstep over one day."""
        phase = np.searchsorted((np.arange(1, PHASES - 1) + 0.5) * PHASE_DAYS, days)
        share = np.clip(days[:, None] - self.change_days[phase], 0, 1)[:, None]
        share = share * share * (3 - 2 * share)
        return (1 - share) * self.phase_t_per_d[phase] + share * self.phase_t_per_d[phase + 1]


class Runs(NamedTuple):
    """(rows, ..., candidates); NaN from the row at which a candidate's integration failed."""

    states: Array
    outputs: Array

    @property
    def working(self) -> Mask:
        return np.asarray(self.outputs[:, OUTPUT["ph"]].min(axis=0) > LOWEST_PH)


def generate(total: int, seed: int, unknown_history: bool = False) -> list[SimulatedSeries]:
    """The first series of this seed."""
    return list(islice(stream(seed, unknown_history), total))


def stream(seed: int, unknown_history: bool = False) -> Iterator[SimulatedSeries]:
    """Series without end, taking the modes in turn.

    With `unknown_history`, a plant that fits its mode is run again after a warm-up at half to twice
    its first feed, and kept if its pH holds.
    """
    config = load_example("benchmark")
    streams = [
        _of_mode(config.plant(), config.nominal_t_per_d, mode, [seed, index], unknown_history)
        for index, mode in enumerate(MODES)
    ]
    return map(next, cycle(streams))


def _of_mode(
    plant: Plant, nominal: Array, mode: Mode, seed: list[int], unknown_history: bool
) -> Iterator[SimulatedSeries]:
    rng, numbers = np.random.default_rng(seed), count()
    while True:
        candidates = draw(plant, nominal, mode, rng)
        runs = simulate(plant, candidates, mode)
        kept = runs.working & mode.fits(runs.outputs[:, OUTPUT["fos_tac"]])
        if unknown_history:
            past_load = 2 ** rng.uniform(-1, 1, kept.sum())
            candidates = candidates.keep(kept)._replace(past_load=past_load)
            runs = simulate(plant, candidates, mode)
            kept = runs.working
        for index in np.flatnonzero(kept):
            name = f"{mode.name}_{next(numbers)}"
            yield _observe(name, mode, candidates, runs, int(index), rng)


def draw(plant: Plant, nominal: Array, mode: Mode, rng: Generator) -> Candidates:
    mixes, planned_days = _mixes(nominal, rng), PHASE_DAYS * np.arange(1, PHASES)[:, None]
    cod_per_t = degradable_cod_kg_per_t(plant)
    wanted_cod = mode.loads(rng, CLOUD) * (cod_per_t @ nominal) / nominal.sum()
    total_t_per_d = np.minimum(wanted_cod / (cod_per_t @ mixes), MOST_T_PER_D)
    return Candidates(
        kinetic_factors=rng.lognormal(0, KINETIC_STD, (len(KINETIC_NAMES), CLOUD)),
        phase_t_per_d=mixes * total_t_per_d[:, None],
        change_days=planned_days + rng.uniform(-1.5, 1.5, (PHASES - 1, CLOUD)),
        past_load=np.ones(CLOUD),
    )


def _mixes(nominal: Array, rng: Generator) -> Array:
    """Mass shares, (phases, feeds, candidates)."""
    shape = (PHASES, len(nominal), CLOUD)
    substrates = rng.choice([2, 3, 4, 5], (PHASES, 1, CLOUD), p=[0.10, 0.20, 0.35, 0.35])
    chosen = rng.random(shape).argsort(axis=1) < substrates
    mixes: Array = chosen * nominal[:, None] * rng.lognormal(0, 0.5, shape)
    for phase in range(1, PHASES):
        mixes[phase] = np.where(rng.random(CLOUD) < 0.6, mixes[phase], mixes[phase - 1])
    mixes /= mixes.sum(axis=1, keepdims=True)
    return mixes


def simulate(plant: Plant, candidates: Candidates, mode: Mode) -> Runs:
    feeds = candidates.feed_t_per_d(_DAYS)
    factors, past = candidates.kinetic_factors, feeds[0] * candidates.past_load
    points = past.shape[-1]
    runs = Runs(np.empty((ROWS, N_STATES, points)), np.empty((ROWS, len(OUTPUT_NAMES), points)))
    states = plant.advance(plant.start_state(past), past, mode.warmup_days, factors).states
    for row in range(ROWS):
        if row:
            states = plant.advance(states, feeds[row - 1], 1 / 24, factors).states
        runs.states[row], runs.outputs[row] = states[0], plant.outputs(states)[0]
    return runs


def _observe(
    name: str, mode: Mode, candidates: Candidates, runs: Runs, index: int, rng: Generator
) -> SimulatedSeries:
    own = candidates.keep(np.arange(len(candidates.past_load)) == index)
    outputs, feeds = runs.outputs[..., index].copy(), own.feed_t_per_d(_DAYS)[..., 0]
    clean = outputs[:, [OUTPUT[sensor] for sensor in SENSORS]]
    since_change = _DAYS[:, None] - own.change_days[:, 0]
    return SimulatedSeries(
        name=name,
        t_ms=START_MS + MS_PER_HOUR * np.arange(ROWS),
        readings=rng.normal(clean, _NOISE_RELATIVE * clean + _NOISE_ABSOLUTE),
        reported_t_per_d=feeds * rng.normal(1, _FEED_NOISE_RELATIVE, feeds.shape),
        lab_mg_l=_titrate(outputs, rng),
        states=runs.states[..., index].copy(),
        fos_tac=outputs[:, OUTPUT["fos_tac"]],
        transient=np.asarray(((since_change >= 0) & (since_change < TRANSIENT_DAYS)).any(axis=1)),
        mode=mode.name,
        kinetic_factors=own.kinetic_factors[:, 0],
        feed_t_per_d=feeds,
        outputs=outputs,
        past_load=float(own.past_load[0]),
    )


def _titrate(outputs: Array, rng: Generator) -> Array:
    """FOS and TAC share an error of the sample's volume, and one of the first end point."""
    volume, end_point = rng.standard_normal((2, len(outputs)))
    mg_l = 1000 * (1 + 0.02 * volume)
    fos = np.maximum(mg_l * outputs[:, OUTPUT["vfa"]] + 125 * end_point, 0)
    return np.column_stack([fos, mg_l * outputs[:, OUTPUT["tac"]] - 37.5 * end_point])
