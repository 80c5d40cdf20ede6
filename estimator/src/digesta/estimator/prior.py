"""Where a run starts: a crowd of simulated plants with this plant's possible pasts."""

from math import log

import numpy as np

from digesta.base.arrays import Array, Indices
from digesta.base.errors import NumericalError
from digesta.estimator.coordinates import LOGARITHMIC
from digesta.estimator.history import agree_with_history, usual_feed_t_per_d
from digesta.estimator.known_states import centred_on_known_states
from digesta.estimator.pieces import Piece
from digesta.estimator.process import Process
from digesta.filtering.gaussian import Gaussian, Spread
from digesta.filtering.mixture import Hypothesis
from digesta.formats.filter_settings import History
from digesta.formats.plant_file import PlantFile
from digesta.formats.yields import degradable_cod_kg_per_t
from digesta.plant import N_STATES, OUTPUT, STATE, Plant

SEED = 0
SOURED_PH = 6.5
_AGE_GROUPS = 16
_WARM_UP_RTOL = 1e-2


def simulated_prior(config: PlantFile, process: Process, first: Piece) -> tuple[Hypothesis, ...]:
    """The crowd as a mixture. It carries the correlations between states and kinetics."""
    members = centred_on_known_states(simulate_members(config, process, first), config, process)
    count = min(config.filter.hypotheses, max(members.shape[1] // 100, 1))
    groups = _cluster(members[[STATE["S_pro"], STATE["S_ac"]]], count)
    mixture = [_fit(members[:, groups == group]) for group in np.unique(groups)]
    return agree_with_history(mixture, config.history, process)


def simulate_members(config: PlantFile, process: Process, first: Piece) -> Array:
    """A cloud of plants, each warmed up with its own kinetics, age and past load."""
    rng, layout, history = np.random.default_rng(SEED), process.layout, config.history
    count = config.filter.prior_members
    cloud = layout.prior_std[:, None] * rng.standard_normal((layout.size, count))
    usual, error = _usual_feed(config, first)
    # Only a feed that stays steady has the same error in the first step as it had before.
    errors = (
        cloud[layout.feeds] if history.steady_days else rng.standard_normal((len(usual), count))
    )
    log_load = rng.uniform(log(history.load_factor[0]), log(history.load_factor[1]), count)
    feed = usual[:, None] * np.exp(log_load + error[:, None] * errors)

    states = process.plant.start_state(feed)
    _, factors = process.parameters(cloud)
    youngest, oldest = youngest_days(history, process.plant, usual), history.age_days[1]
    ages = np.geomspace(youngest, oldest, 2 * _AGE_GROUPS + 1)[1::2]
    for age, group in zip(ages, np.array_split(np.arange(count), _AGE_GROUPS), strict=True):
        past = feed[:, group], age, cloud[:, group], factors[:, group]
        states[..., group] = process.advance(states[..., group], *past, _WARM_UP_RTOL).states

    outputs = process.plant.outputs(states)
    cloud[: layout.n_states] = process.coordinates(states, outputs)
    finite = np.isfinite(cloud).all(axis=0)
    if finite.sum() < 2:
        raise NumericalError("The model cannot simulate this plant. Check its feeds and volumes.")
    working = finite & (outputs[:, OUTPUT["ph"]] > SOURED_PH).all(axis=0)
    return cloud[:, working if working.mean() > 0.05 else finite]


def _usual_feed(config: PlantFile, first: Piece) -> tuple[Array, Array]:
    """The rates before the first reading, and their relative errors."""
    usual, std = usual_feed_t_per_d(config, first.feed_t_per_d), first.feed_std_t_per_d
    if usual is not first.feed_t_per_d:
        std = usual * [feed.error_relative for feed in config.feeds]
    return usual, np.minimum(std / np.maximum(usual, 1e-12), 0.5)


def youngest_days(history: History, plant: Plant, feed_t_per_d: Array) -> float:
    """The least age that the history allows a plant at this feed."""
    cod_kg_per_d = degradable_cod_kg_per_t(plant) @ feed_t_per_d
    fed_m3 = sum(tank.liquid_volume_m3 for tank in plant.tanks if tank.feed_share)
    ramp_days = 7 * history.load_factor[0] * cod_kg_per_d / fed_m3 / history.load_rise_per_week
    return float(np.clip(ramp_days, *history.age_days))


def _cluster(features: Array, count: int) -> Indices:
    """k-means, started from quantiles so that it needs no chance."""
    points = (features / (features.std(axis=1, keepdims=True) + 1e-12)).T
    groups: Indices = points.sum(axis=1).argsort().argsort() * count // len(points)
    for _ in range(20):
        centres = np.array([points[groups == group].mean(axis=0) for group in np.unique(groups)])
        groups = ((centres**2).sum(axis=1) - 2 * points @ centres.T).argmin(axis=1)
    return groups


def _fit(members: Array) -> Hypothesis:
    count, mean = members.shape[1], members.mean(axis=1)
    columns = (members - mean[:, None]) / np.sqrt(max(count - 1, 1))
    return Hypothesis(float(np.log(count)), Spread(mean, np.ascontiguousarray(columns)).gaussian())


def perturbed_start(
    process: Process, states: Array, relative_std: float, rng: np.random.Generator
) -> Gaussian:
    """A Gaussian of this σ about a point that is itself one draw away from the states.

    The σ is that of each logarithm, and relative for the strong ions, the gas's composition and
    its flow. The ratios to equilibrium stay settled, so the start is a possible digester.
    """
    layout = process.layout
    mean, std = np.zeros(layout.size), layout.prior_std.copy()
    mean[: layout.n_states] = process.coordinates(states.reshape(-1, N_STATES, 1))[:, 0]
    linear = np.array([STATE["S_cation"], STATE["S_anion"], STATE["pTOTAL"]])
    for first in range(0, layout.n_states, N_STATES):
        std[first + LOGARITHMIC] = std[first + STATE["p_gas_ch4"]] = relative_std
        std[first + linear] = relative_std * np.abs(mean[first + linear])
    mean[: layout.n_states] += std[: layout.n_states] * rng.standard_normal(layout.n_states)
    return Gaussian(mean, np.diag(std))
