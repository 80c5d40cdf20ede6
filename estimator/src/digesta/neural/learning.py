"""Gradient descent on a stream of lessons."""

from collections.abc import Iterable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax

from digesta.base.errors import NumericalError
from digesta.neural.lessons import Lessons
from digesta.neural.network import Network, Scales
from digesta.plant import KINETIC_NAMES

_PEAK_RATE = 1e-2
_KINETICS_WEIGHT = 0.15


def untrained(sample: Lessons, width: int, seed: int) -> Network:
    features, answers = (
        values.reshape(-1, values.shape[-1]) for values in (sample.asked, sample.answers)
    )
    low, centre, high = np.percentile(answers, [10, 50, 90], axis=0)
    spread = (high - low) / 2.56 + 1e-7
    scales = Scales(features.mean(axis=0), features.std(axis=0) + 1e-4, centre, spread)
    return Network(scales, width, jax.random.key(seed))


def loss(network: Network, daily: Any, asked: Any, day: Any, answers: Any) -> jax.Array:
    """The Gaussian likelihood, weighted by σ so that hard plants are not given up on.

    This is the β-NLL of Seitzer et al. (2022), with β = 1/2.
    """
    mean, std = jax.vmap(network)(daily, asked, day)
    weight = jax.lax.stop_gradient(std / network.scales.answer_spread)
    weight = jnp.clip(weight, 0.05, 2.0).at[..., -len(KINETIC_NAMES) :].multiply(_KINETICS_WEIGHT)
    misfit = optax.huber_loss((answers - mean) / std, delta=4.0)
    return jnp.mean(weight * (misfit + jnp.log(std)))


def learn(network: Network, batches: Iterable[Lessons], steps: int) -> Network:
    warm_up = steps // 50 + 1
    rising = optax.linear_schedule(0.0, _PEAK_RATE, warm_up)
    falling = optax.linear_schedule(_PEAK_RATE, 0.0, steps + 1 - warm_up)
    rate = optax.join_schedules([rising, falling], [warm_up])
    optimiser = optax.chain(
        optax.clip_by_global_norm(1.0), optax.contrib.muon(rate, weight_decay=0.1)
    )

    @jax.jit
    def step(network: Network, state: Any, batch: Any) -> tuple[Network, Any]:
        updates, state = optimiser.update(jax.grad(loss)(network, *batch), state, network)
        return eqx.apply_updates(network, updates), state

    state = optimiser.init(network)
    for batch in batches:
        network, state = step(network, state, (batch.daily, batch.asked, batch.day, batch.answers))
        network.last.weight.block_until_ready()  # or the progress bar would run ahead
    if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(network)):
        raise NumericalError("The training diverged. Try another --seed.")
    return network
