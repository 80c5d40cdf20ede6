"""Raw coordinates: the states themselves, with the bounds and noise of PyADM1ODE_estimate.

They are here to be compared with the safe coordinates, not to run a plant on.
"""

from math import exp, sqrt
from typing import NamedTuple

import numpy as np

from digesta.base.arrays import Array
from digesta.estimator.layout import Layout
from digesta.estimator.process import Process
from digesta.filtering.bounds import Bounds
from digesta.filtering.unscented import Noise
from digesta.plant import N_STATES, STATE, STATE_NAMES
from digesta.plant.equations import (
    ACID_BASE_RATE,
    GAS_TRANSFER_PER_D,
    VENT_PER_D,
    acid_base_pairs,
    charge_imbalance,
    named,
)
from digesta.plant.tank import Constants

_SETTLING_DAYS = 5 / 1440


class _Block(NamedTuple):
    """A state's process noise is factor · scale per √d."""

    factor: float
    reversion_per_d: float
    scale_and_upper: dict[str, tuple[float, float]]


# fmt: off
_BLOCKS = (
    _Block(0.05, 0, {
        "S_ac": (0.4, 40), "S_h2": (1e-4, 0.01), "S_ch4": (0.055, 2), "S_co2": (0.01, 1),
        "X_ac": (0.76, 5), "X_h2": (0.32, 5), "p_gas_h2": (1e-4, 0.01), "p_gas_ch4": (0.65, 5),
        "p_gas_co2": (0.33, 5), "pTOTAL": (1.013, 5), "S_cation": (0.04, 1), "S_anion": (0.02, 1),
        "S_va_ion": (0.05, 5), "S_bu_ion": (0.1, 10), "S_pro_ion": (0.2, 20),
        "S_ac_ion": (0.4, 40), "S_hco3_ion": (0.014, 0.5), "S_nh3": (0.0041, 0.1),
    }),
    _Block(0.15, 0, {
        "S_su": (0.1, 10), "S_aa": (0.1, 10), "S_va": (0.05, 5), "S_bu": (0.1, 10),
        "S_pro": (0.2, 20),
    }),
    _Block(0.3, 0, {
        "X_su": (0.42, 5), "X_aa": (1.18, 5), "X_c4": (0.43, 5), "X_pro": (0.14, 5),
        "X_S_ch": (0.5, 20), "X_S_pr": (0.3, 20), "X_S_li": (0.1, 10),
    }),
    _Block(0.4, 0.05, {
        "X_PS_ch": (5, 100), "X_PS_pr": (3, 100), "X_PS_li": (1, 50),
        "X_PF_ch": (1, 50), "X_PF_pr": (0.5, 50), "X_PF_li": (0.2, 20),
    }),
    _Block(0.4, 0.1, {
        "S_nh4": (0.13, 1), "S_I": (0.328, 10), "X_I": (25, 100),
        "S_fa": (0.1, 10), "X_fa": (0.24, 5),
    }),
)
# fmt: on
_BLOCK_OF = {name: block for block in _BLOCKS for name in block.scale_and_upper}
STATE_BOUNDS = Bounds(
    np.array([0.5 if name == "pTOTAL" else 0.0 for name in STATE_NAMES]),
    np.array([float(_BLOCK_OF[name].scale_and_upper[name][1]) for name in STATE_NAMES]),
)


def layout_bounds(layout: Layout, of_tank: Bounds) -> Bounds:
    """The same bounds on every tank, and none on the parameters."""
    tanks, free = layout.n_states // N_STATES, np.full(layout.size - layout.n_states, np.inf)
    return Bounds(
        np.concatenate([np.tile(of_tank.lower, tanks), -free]),
        np.concatenate([np.tile(of_tank.upper, tanks), free]),
    )


def raw_noise(noise: Noise, n_states: int, days: float) -> Noise:
    """A step's noise with that of the states replaced. The parameters keep theirs."""
    std = [_noise_std(name, days) for name in STATE_NAMES] * (n_states // N_STATES)
    parameters = noise.columns.compress(~noise.columns[:n_states].any(axis=0), axis=1)
    return Noise(noise.decay, np.hstack([np.eye(len(noise.decay), n_states) * std, parameters]))


def _noise_std(name: str, days: float) -> float:
    factor, rate, states = _BLOCK_OF[name]
    return (
        factor * states[name][0] * sqrt((1 - exp(-2 * rate * days)) / (2 * rate) if rate else days)
    )


class RawProcess(Process):
    """Noise takes a raw point off the fast equilibria, so they are settled before it is used."""

    def states(self, cloud: Array) -> Array:
        tanks = cloud[: self.layout.n_states].reshape(len(self.plant.tanks), N_STATES, -1)
        pairs = zip(tanks, self.plant.constants, strict=True)
        return np.array([settle(STATE_BOUNDS.clip(x), Constants(*c)) for x, c in pairs])

    def coordinates(self, states: Array, outputs: Array | None = None) -> Array:
        return states.reshape(self.layout.n_states, -1)


def settle(states: Array, c: Constants) -> Array:
    """A tank's cloud with its charges balanced, and the pressure that vents what is released."""
    # The first step takes up the excess charge, and the second finds the pH that follows.
    states = _protons_exchanged(_protons_exchanged(states, c), c)
    x = named(states)
    excess_kmol_m3 = (
        (x["S_h2"] / 16 - c.henry_h2 * x["p_gas_h2"])
        + (x["S_ch4"] / 64 - c.henry_ch4 * x["p_gas_ch4"])
        + (x["S_co2"] - x["S_hco3_ion"] - c.henry_co2 * x["p_gas_co2"])
    )
    released_bar_per_d = GAS_TRANSFER_PER_D * c.RT * excess_kmol_m3
    states[STATE["pTOTAL"]] = c.vent_pressure_bar + released_bar_per_d / VENT_PER_D
    return states


def _protons_exchanged(states: Array, c: Constants) -> Array:
    """After one implicit step of the acid-base reactions alone, by Newton's method in log h.

    Full equilibrium would be wrong: CO₂ and ammonia lag theirs, by enough to move gas flow 2 %.
    """
    before, x, pairs = named(states), named(after := states.copy()), acid_base_pairs(c)
    h, inertia = np.full(states.shape[1], 4e-8), 1 / (ACID_BASE_RATE * _SETTLING_DAYS)
    for _ in range(100):
        slope = h + c.K_w / h
        for part, total, ka, units_per_kmol in pairs:
            x[part][:] = (inertia * before[part] + ka * x[total]) / (inertia + ka + h)
            slope += x[part] * h / ((inertia + ka + h) * units_per_kmol)
        step = np.clip(charge_imbalance(x, h, c) / slope, -2, 2)
        if not (np.abs(step) > 1e-11).any():
            break
        h *= np.exp(-step)
    return after
