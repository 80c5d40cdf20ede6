"""The digester model ADM1da, and its fast integrator."""

from digesta.plant.kinetics import KINETIC, KINETIC_NAMES
from digesta.plant.network import RTOL, Advance, Plant
from digesta.plant.outputs import GAS_FLOWS, OUTPUT, OUTPUT_NAMES, OUTPUT_UNITS
from digesta.plant.states import N_STATES, STATE, STATE_NAMES, STATE_UNITS
from digesta.plant.substrates import Substrate
from digesta.plant.tank import Tank

__all__ = [
    "GAS_FLOWS",
    "KINETIC",
    "KINETIC_NAMES",
    "N_STATES",
    "OUTPUT",
    "OUTPUT_NAMES",
    "OUTPUT_UNITS",
    "RTOL",
    "STATE",
    "STATE_NAMES",
    "STATE_UNITS",
    "Advance",
    "Plant",
    "Substrate",
    "Tank",
]
