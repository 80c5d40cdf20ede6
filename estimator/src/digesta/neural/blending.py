"""The fusion of the filter with the observer, in compressed quantities and block by block."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from digesta.base.arrays import Array
from digesta.filtering.fusion import fuse_ci_blocks
from digesta.neural.quantities import NAMES, QUANTITY, Band, compress, expand, slope
from digesta.plant import Plant
from digesta.plant.states import BIOMASS, POOLS

_FOS_TAC = "buffer and sum of the acids"
_MEMBERS = {
    "sugars, amino and fatty acids": ("S_su", "S_aa", "S_fa"),
    "valerate and butyrate": ("S_va", "S_bu", "S_va_ion", "S_bu_ion"),
    "propionate and acetate": ("S_pro", "S_ac", "S_pro_ion", "S_ac_ion"),
    "hydrogen": ("S_h2", "p_gas_h2"),
    "slow pools and inerts": (*POOLS[:3], "S_I", "X_I", "ts"),
    "fast pools": POOLS[3:6],
    "hydrolysing pools": POOLS[6:],
    "biomass": BIOMASS,
    _FOS_TAC: (
        *("S_co2", "S_nh4", "S_cation", "S_anion", "S_hco3_ion", "S_nh3", "ph", "nh4_n"),
        *("vfa", "tac", "fos_tac", "fos_titrated", "fos_tac_titrated"),
    ),
}
BLOCKS = tuple(
    next((block for block, members in _MEMBERS.items() if name in members), "gas") for name in NAMES
)
"""The block of each quantity."""
_GRID = np.linspace(0, 1, 11)


class Trial(NamedTuple):
    """Both estimators on one simulated run."""

    filtered: Band
    observed: Band
    truth: Array


def blend(plant: Plant, filtered: Band, observed: Band, omega: Mapping[str, float]) -> Band:
    """A possible digester between the two. ω weighs the filter."""
    a, a_std, b, b_std = (
        values.mT
        for mean, std in (filtered, observed)
        for values in (compress(mean), std / slope(mean))
    )
    fused = fuse_ci_blocks(a, a_std, b, b_std, BLOCKS, omega, var_floor=1e-18)
    return expand(plant, fused.mean.mT, fused.std.mT)


def fit_omega(plant: Plant, trials: Iterable[Trial]) -> dict[str, float]:
    """For each block, the weight that gives the least error. With no trials, each is searched."""
    errors = [[_errors(plant, trial, omega) for omega in _GRID] for trial in trials]
    if not errors:
        return {}
    total = np.sum(errors, axis=0)
    return {
        block: round(float(_GRID[total[:, np.equal(BLOCKS, block)].sum(axis=1).argmin()]), 1)
        for block in dict.fromkeys(BLOCKS)
    }


def _errors(plant: Plant, trial: Trial, omega: float) -> Array:
    """Each quantity's relative RMSE. FOS/TAC is held against a limit, and speaks for its block."""
    fused = blend(plant, trial.filtered, trial.observed, dict.fromkeys(BLOCKS, omega))
    squared = np.mean((fused.mean - trial.truth) ** 2, axis=-1)
    errors: Array = np.sqrt(np.minimum(squared / (np.mean(trial.truth**2, axis=-1) + 1e-40), 1))
    errors[:, np.equal(BLOCKS, _FOS_TAC)] = np.minimum(squared[:, [QUANTITY["fos_tac"]]], 0.01)
    return np.asarray(errors.mean(axis=0))
