"""How the plants that the observer learns from are fed: loads and mixes that vary widely."""

import numpy as np
from numpy.random import Generator

from digesta.base.arrays import Array
from digesta.formats.plant_file import PlantFile
from digesta.formats.yields import degradable_cod_kg_per_t
from digesta.neural.ticks import tick_days, ticks_per_day

LOAD_FACTORS = (0.3, 2.0)
"""On the degradable COD of the nominal feed."""
_MOST_FLOW_FACTOR = 3.5
_PHASE_DAYS = 9.0
_PULSED_SHARE = 1 / 8


def log_uniform(bounds: tuple[float, float], shape: tuple[int, ...], rng: Generator) -> Array:
    """Logarithms, spread evenly between those of the bounds."""
    low, high = np.log(bounds)
    return rng.uniform(float(low), float(high), shape)


def feed_plans(config: PlantFile, ticks: int, count: int, rng: Generator) -> Array:
    """(ticks, feeds, plants): phases of random load and mix, with ramps between them."""
    nominal, days = config.nominal_t_per_d[:, None], np.arange(ticks)[:, None] * tick_days(config)
    phases = int(days[-1, 0] / _PHASE_DAYS) + 2
    rates = _phase_rates(config, phases, count, rng)
    starts = np.sort(rng.uniform(0, days[-1], (phases - 1, count)), axis=0)
    plan = np.zeros((ticks, 1, 1)) + rates[0]
    for start, change in zip(starts, np.diff(rates, axis=0), strict=True):
        plan += np.clip((days - start) / rng.uniform(0.01, 2, count), 0, 1)[:, None] * change
    # The last plants are fed in pulses.
    period = rng.integers(1, max(ticks_per_day(config) // 3, 1) + 1, int(count * _PULSED_SHARE))
    is_due = np.arange(1, ticks)[:, None, None] % period == 0
    plan[1:, :, count - len(period) :] *= is_due * period
    fixed = np.array([[feed.model == "nominal"] for feed in config.feeds])
    return np.where(fixed, nominal, np.maximum(plan, 0.0))


def _phase_rates(config: PlantFile, phases: int, count: int, rng: Generator) -> Array:
    nominal = config.nominal_t_per_d[:, None]
    shape = (phases, len(nominal), count)
    usual = np.where(nominal > 0, nominal, 0.05 * nominal.sum())
    mixes = usual * rng.lognormal(0, 0.5, shape) * (rng.random(shape) < 0.8)
    mixes = np.where(mixes.any(axis=1, keepdims=True), mixes, usual)
    log_loads = log_uniform(LOAD_FACTORS, (phases, 1, count), rng)
    pull = rng.random(count)
    for phase in range(1, phases):
        mixes[phase] = np.where(rng.random(count) < 0.6, mixes[phase], mixes[phase - 1])
        log_loads[phase] += pull * (log_loads[phase - 1] - log_loads[phase])
    cod_per_t = degradable_cod_kg_per_t(config.plant())
    by_cod = np.exp(log_loads) * (cod_per_t @ nominal) / (cod_per_t @ mixes + 1e-9)[:, None]
    by_flow = _MOST_FLOW_FACTOR * nominal.sum() / mixes.sum(axis=1, keepdims=True)
    rates: Array = mixes * np.minimum(by_cod, by_flow)
    return rates
