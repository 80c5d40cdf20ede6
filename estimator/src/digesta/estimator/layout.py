"""What a plant's belief is about: its coordinates, their names, and how they wander."""

import hashlib
from math import exp, inf, sqrt
from typing import NamedTuple

import numpy as np

from digesta.base.arrays import Array, Indices
from digesta.base.compiling import ORDERED, compiled
from digesta.estimator.channels.unknowns import channel_unknowns
from digesta.estimator.coordinates import TRANSFORMS
from digesta.filtering.unscented import Noise
from digesta.formats.channels import Feed
from digesta.formats.filter_settings import Drift
from digesta.formats.plant_file import PlantFile
from digesta.plant import GAS_FLOWS, KINETIC_NAMES, OUTPUT_UNITS, STATE_NAMES, STATE_UNITS
from digesta.plant.kinetics import KINETIC
from digesta.plant.states import BIOMASS, POOLS

# The model can be wrong about these for long. All else follows from them within hours.
_SLOW_STATES = ("S_nh4", "S_I", "X_I", *POOLS[:6], *BIOMASS)
_HYDROLYSIS = slice(KINETIC["k_dis_PS"], KINETIC["k_hyd_li"] + 1)
ACTIVITY = "methanogen_activity"
# Within an hour the model is close to linear in all but the acids' uptake and its inhibitors.
_BENT = ("S_bu", "S_pro", "S_ac", "S_ch4", "S_nh4", "k_m_pro", "k_m_ac")


class Coordinate(NamedTuple):
    name: str
    unit: str
    transform: str
    prior_std: float = 0.0
    """Of what is not a tank's state; those come from simulation."""
    reversion_days: float = inf
    walk_per_sqrt_day: float = 0.0

    def decay(self, days: float) -> float:
        return exp(-days / self.reversion_days) if self.reversion_days else 0.0

    def noise_std(self, days: float) -> float:
        reverting = self.prior_std**2 * (1 - self.decay(days) ** 2)
        return sqrt(reverting + self.walk_per_sqrt_day**2 * days)


class Layout:
    """Each tank's 41 states, then the parameters: kinetics, the model's errors, and the feeds."""

    def __init__(self, config: PlantFile) -> None:
        self.prefixes = prefixes = ["", *(f"{tank.name}." for tank in config.tanks[1:])]
        of_tanks = [item for prefix in prefixes for item in _states(config, prefix)]
        drifts = *_drifts(config, prefixes), *(Coordinate(*u) for u in channel_unknowns(config))
        self.coordinates = (*of_tanks, *drifts, *map(_feed, config.feeds))
        self.n_states, self.size = len(of_tanks), len(self.coordinates)
        self.names = tuple(item.name for item in self.coordinates)
        self.units = tuple(item.unit for item in self.coordinates)
        self.transforms = tuple(item.transform for item in self.coordinates)
        self.index = {name: position for position, name in enumerate(self.names)}
        self.feeds = slice(self.size - len(config.feeds), self.size)
        self.prior_std: Array = np.array([item.prior_std for item in self.coordinates])

        states = {prefix + name: name for prefix in prefixes for name in STATE_NAMES}
        kinetics = {f"{name}_factor": name for name in KINETIC_NAMES}
        self._is_slow = [name in states or name in kinetics for name in self.names]
        straight = {name for name, own in (states | kinetics).items() if own not in _BENT}
        self.bent = [i for i in range(self.feeds.start) if self.names[i] not in straight]
        """The coordinates whose columns of the factor need a sigma point on either side."""

        self.derived_names = tuple(prefix + name for prefix in prefixes for name in OUTPUT_UNITS)
        self.derived_units = tuple(OUTPUT_UNITS.values()) * len(prefixes)
        description = repr((self.names, self.transforms, config.step_ms))
        self.fingerprint = hashlib.sha256(description.encode()).hexdigest()[:16]

        own = self.rows(*(f"{name}_factor" for name in KINETIC_NAMES))
        shared = np.tile(self.rows(""), (len(prefixes), len(KINETIC_NAMES)))
        shared[:, _HYDROLYSIS] = self.rows("hydrolysis_factor")
        shared[:, KINETIC["k_m_ac"]] = self.rows(*(prefix + ACTIVITY for prefix in prefixes))
        self._kinetic_rows = np.stack(np.broadcast_arrays(own, shared), axis=-1)

    def noise(self, days: float, slow_days: float | None = None) -> Noise:
        """That of so many days, or of `slow_days` for the states and the kinetic constants."""
        spans = [days if slow_days is None or not slow else slow_days for slow in self._is_slow]
        pairs = list(zip(self.coordinates, spans, strict=True))
        std = np.array([item.noise_std(span) for item, span in pairs])
        decay = np.array([item.decay(span) for item, span in pairs])
        return Noise(decay, np.ascontiguousarray(np.diag(std)[:, std > 0]))

    def rows(self, *names: str) -> Indices:
        """Where these stand among a cloud's parameters, below which a row of no effect is added.

        A name that is not estimated gets that last row.
        """
        return np.array([self.index.get(name, self.size) - self.n_states for name in names])

    def kinetics(self, usual: Array, factors: Array) -> Array:
        """Each tank's constants at each point, from the exponential of a cloud's parameters."""
        return _scaled(usual, factors, self._kinetic_rows)


@compiled(ORDERED)
def _scaled(usual: Array, factors: Array, rows: Indices) -> Array:
    kinetics = np.empty((*usual.shape, factors.shape[1]))
    for tank in range(len(usual)):
        for i in range(usual.shape[1]):
            own, shared = factors[rows[tank, i, 0]], factors[rows[tank, i, 1]]
            for p in range(len(own)):
                kinetics[tank, i, p] = usual[tank, i] * own[p] * shared[p]
    return kinetics


def _states(config: PlantFile, prefix: str) -> list[Coordinate]:
    settings = config.filter
    walks = dict.fromkeys(_SLOW_STATES, settings.slow_noise_per_sqrt_day)
    if settings.model_errors:
        walks["S_cation"] = settings.cation_noise_kmol_m3_per_sqrt_day
    return [
        Coordinate(prefix + name, unit, transform, walk_per_sqrt_day=walks.get(name, 0.0))
        for name, unit, transform in zip(STATE_NAMES, STATE_UNITS, TRANSFORMS, strict=True)
    ]


def _drifts(config: PlantFile, prefixes: list[str]) -> list[Coordinate]:
    settings, measured = config.filter, {sensor.measures for sensor in config.sensors}
    factors: dict[str, Drift] = {f"{name}_factor": settings.kinetics for name in KINETIC_NAMES}
    offsets: dict[tuple[str, str], Drift] = {}
    if settings.model_errors:
        factors["hydrolysis_factor"] = settings.hydrolysis
        factors |= {prefix + ACTIVITY: settings.methanogen_activity for prefix in prefixes}
        if "nh4_n" in measured or config.history.nh4_n_mg_l:
            factors["feed_nitrogen_factor"] = settings.feed_nitrogen
        for feed in config.feeds:
            factors[f"{feed.name}_strength"] = feed.strength or settings.feed_strength
        if measured & set(GAS_FLOWS):
            factors["gas_gain"] = settings.gas_gain
        if measured & {"fos_titrated", "fos_tac_titrated"}:
            factors["fos_gain"] = settings.fos_gain
        if "ph" in measured:
            offsets["ph_offset", ""] = settings.ph_offset
        offsets["strong_ion_bias", "kmol/m3"] = settings.strong_ion_bias_kmol_m3
    drifts = [(name, "", "log", drift) for name, drift in factors.items()]
    drifts += [(name, unit, "identity", drift) for (name, unit), drift in offsets.items()]
    return [
        Coordinate(name, unit, transform, drift.std, drift.reversion_days)
        for name, unit, transform, drift in drifts
        if drift.std > 0
    ]


def _feed(feed: Feed) -> Coordinate:
    """A feed's error, in units of the σ that each step's input gives it."""
    fresh = Coordinate(feed.name, "t/d", "(x - expected rate) / its error", 1.0, 0.0)
    if feed.model == "random_walk":
        return fresh._replace(reversion_days=inf, walk_per_sqrt_day=1.0)
    if feed.model == "ou":
        days = feed.reversion_days
        return fresh._replace(prior_std=sqrt(days / 2), reversion_days=days)
    return fresh
