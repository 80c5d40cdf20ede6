"""The observer's network: a GRU that steps once a day, and a head that answers at any tick."""

from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp


class Scales(NamedTuple):
    """Centres and spreads, fixed before training, that bring features and answers near to 1."""

    feature_centre: Any
    feature_spread: Any
    answer_centre: Any
    answer_spread: Any


class Network(eqx.Module):
    embed: eqx.nn.Linear
    memory: eqx.nn.GRUCell
    first: eqx.nn.Linear
    second: eqx.nn.Linear
    last: eqx.nn.Linear
    shortcut: eqx.nn.Linear
    scales: Scales

    def __init__(self, scales: Scales, width: int, key: jax.Array) -> None:
        features, answers = len(scales.feature_centre), len(scales.answer_centre)
        keys = jax.random.split(key, 6)
        self.embed = eqx.nn.Linear(features, width, key=keys[0])
        self.memory = eqx.nn.GRUCell(width, width, key=keys[1])
        self.first = eqx.nn.Linear(features + width, 2 * width, key=keys[2])
        self.second = eqx.nn.Linear(2 * width, 2 * width, key=keys[3])
        last = eqx.nn.Linear(2 * width, 2 * answers, key=keys[4])
        shortcut = eqx.nn.Linear(features, answers, use_bias=False, key=keys[5])
        self.last, self.shortcut = jax.tree.map(jnp.zeros_like, (last, shortcut))
        self.scales = jax.tree.map(lambda values: jnp.asarray(values, jnp.float32), scales)

    def __call__(self, daily: Any, asked: Any, day: Any) -> tuple[jax.Array, jax.Array]:
        """One plant's answers and their σ, both (questions, targets)."""
        scales = jax.lax.stop_gradient(self.scales)

        def scaled(features: jax.Array) -> jax.Array:
            standard: jax.Array = (features - scales.feature_centre) / scales.feature_spread
            return standard * jax.lax.rsqrt(jnp.sqrt(1 + standard**2 / 4))  # tames the tails

        def remember(state: jax.Array, today: jax.Array) -> tuple[jax.Array, jax.Array]:
            state = self.memory(today, state)
            return state, state

        def answer(now: jax.Array, state: jax.Array) -> tuple[jax.Array, jax.Array]:
            hidden = jax.nn.silu(self.first(jnp.concatenate([now, state])))
            hidden = hidden + jax.nn.silu(self.second(hidden))
            mean, log_std = jnp.split(self.last(hidden), 2)
            return mean + self.shortcut(now), jnp.exp(log_std)

        days = jax.nn.silu(jax.vmap(self.embed)(scaled(daily)))
        _, states = jax.lax.scan(remember, jnp.zeros(self.memory.hidden_size), days)
        mean, std = jax.vmap(answer)(scaled(asked), states[day])
        return scales.answer_centre + scales.answer_spread * mean, scales.answer_spread * std


@eqx.filter_jit
def answers(network: Network, daily: Any, asked: Any, day: Any) -> tuple[jax.Array, jax.Array]:
    """The same for many plants, which stand in the first axis."""
    return jax.vmap(network)(daily, asked, day)
