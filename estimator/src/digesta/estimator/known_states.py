"""A start from `[history.states]`, such as another simulator's last state."""

from collections.abc import Iterator

import numpy as np

from digesta.base.arrays import Array
from digesta.base.errors import InputError
from digesta.estimator.process import Process
from digesta.formats.plant_file import PlantFile
from digesta.plant import N_STATES, OUTPUT, STATE_NAMES, Plant
from digesta.plant.equations import acid_base_pairs, charge_imbalance
from digesta.plant.substrates import dissociated
from digesta.plant.tank import Constants

SETTLING_DAYS = 0.25
"""Long enough for the liquid to take up or give off CO₂ until it agrees with its headspace."""


def centred_on_known_states(members: Array, config: PlantFile, process: Process) -> Array:
    """The prior's crowd, moved so that it stands about each known state with its own spread."""
    if not config.history.states:
        return members
    known = process.coordinates(_given_and_settled(config, process.plant)[1])[:, 0]
    shift = np.zeros(len(members))
    for index, tank in enumerate(config.tanks):
        if tank.name in config.history.states:
            rows = slice(index * N_STATES, (index + 1) * N_STATES)
            shift[rows] = known[rows] - members[rows].mean(axis=1)
    return members + shift[:, None]


def settling_notes(config: PlantFile) -> Iterator[str]:
    """A sentence for each known state that was far from its fast equilibria."""
    if not config.history.states:
        return
    plant, shown = config.plant(), [OUTPUT["ph"], OUTPUT["q_gas"]]
    given, settled = (plant.outputs(x)[:, shown, 0] for x in _given_and_settled(config, plant))
    for tank, (ph, gas), (new_ph, new_gas) in zip(config.tanks, given, settled, strict=True):
        is_far = abs(new_ph - ph) > 0.2 or abs(new_gas - gas) > 0.5 * max(new_gas, gas, 1.0)
        if is_far and tank.name in config.history.states:
            yield (
                f"history.states.{tank.name} is far from equilibrium. Settling its ions and "
                f"headspace moves pH from {ph:.2f} to {new_ph:.2f}, and gas from {gas:,.0f} to "
                f"{new_gas:z,.0f} m³/d. The settled state is used."
            )


def _given_and_settled(config: PlantFile, plant: Plant) -> tuple[Array, Array]:
    feed = config.nominal_t_per_d[:, None]
    given = plant.start_state(feed)
    balanced = given.copy()
    for index, tank in enumerate(plant.tanks):
        if known := config.history.states.get(tank.name):
            at_rest = _balanced(known, tank.constants_at(tank.temperature_c))
            given[index, :, 0] = [known[name] for name in STATE_NAMES]
            balanced[index, :, 0] = [at_rest[name] for name in STATE_NAMES]
    settled = plant.advance(balanced, feed, SETTLING_DAYS)
    if settled.failed.any():
        raise InputError("history.states: the model cannot run from there. Check the units.")
    return given, settled.states


def _balanced(state: dict[str, float], c: Constants) -> dict[str, float]:
    """With the ions that the totals imply, and the gas at the vent's pressure.

    Left to the model, a wrong pH would drive carbon out of the liquid before it had mended.
    """

    def at(ph: float) -> dict[str, float]:
        pairs = acid_base_pairs(c)
        return state | {part: state[total] * dissociated(ka, ph) for part, total, ka, _ in pairs}

    phs = np.linspace(0, 14, 1401)
    ph = float(np.interp(0, [-charge_imbalance(at(ph), 10**-ph, c) for ph in phs], phs))
    gases = {name: state[name] + 1e-9 for name in ("p_gas_h2", "p_gas_ch4", "p_gas_co2")}
    scale = c.vent_pressure_bar / sum(gases.values())
    return at(ph) | {name: scale * p for name, p in gases.items()} | {"pTOTAL": c.vent_pressure_bar}
