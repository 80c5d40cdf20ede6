"""Takes a cloud through the generated kernels, a block of `LANES` points at a time."""

import numpy as np

from digesta.base.arrays import Array, Mask
from digesta.base.compiling import inlined
from digesta.plant.kinetics import KINETIC_NAMES
from digesta.plant.outputs import GAS_FLOWS, OUTPUT_NAMES
from digesta.plant.rodas import CONSTANTS, INPUTS, LANES, PROTONS, STAGE, Kernel, Y, cross
from digesta.plant.states import N_LIQUID, N_STATES

_N_KINETICS, _N_GASES, _N_OUTPUTS = len(KINETIC_NAMES), len(GAS_FLOWS), len(OUTPUT_NAMES)
_INFLOW, _OUTFLOW = INPUTS + _N_KINETICS, Y + N_STATES + _N_GASES
_HANDOVER_DAYS = 1.0
"""A following tank receives the mean outflow of at most this long."""


@inlined
def _load(w: Array, slot: int, rows: Array, first: int) -> None:
    """A block's columns of these rows. The cloud's last point fills any lanes that are left."""
    for lane in range(LANES):
        point = np.uint64(min(first + lane, rows.shape[1] - 1))
        for i in range(len(rows)):
            w[(slot + i) * LANES + lane] = rows[i, point]


@inlined
def _unload(w: Array, slot: int, rows: Array, first: int) -> None:
    for lane in range(min(LANES, rows.shape[1] - first)):
        point = np.uint64(first + lane)
        for i in range(len(rows)):
            rows[i, point] = w[(slot + i) * LANES + lane]


@inlined
def _load_constants(w: Array, constants: Array) -> None:
    for i in range(len(constants) * LANES):
        w[CONSTANTS * LANES + i] = constants[i // LANES]


@inlined
def _mix_inflow(w: Array, shares: Array, outflows: Array) -> None:
    """Turn the supply into this tank's inflow: see `Plant.shares_per_m3`."""
    for i in range((1 + N_LIQUID) * LANES):
        w[_INFLOW * LANES + i] *= shares[0]
    for source in range(len(outflows)):
        for i in range((1 + N_LIQUID) * LANES if shares[1 + source] else 0):
            w[_INFLOW * LANES + i] += shares[1 + source] * outflows[source, i]


@inlined
def _hand_over(w: Array, starts: Array, m3_per_d: float, outflow: Array) -> None:
    """A tank's mean outflow, in the rows of the supply."""
    for lane in range(LANES):
        outflow[lane] = flow = w[_OUTFLOW * LANES + lane] * m3_per_d
        for i in range(lane, N_LIQUID * LANES, LANES):
            outflow[LANES + i] = flow * (starts[i] + w[Y * LANES + i]) / 2


@inlined
def advance_cloud(
    states: Array,
    supply: Array,
    kinetics: Array,
    constants: Array,
    shares_per_m3: Array,
    volumes_m3: Array,
    days: float,
    rtol: float,
    slots: int,
    find_protons: Kernel,
    factorise: Kernel,
    solve_stage: Kernel,
) -> tuple[Array, Array, Mask, bool]:
    """The fields of `Advance`, and whether a point failed. That takes its whole block with it."""
    tanks, _, points = states.shape
    in_series = shares_per_m3[:, 1:].any()
    legs = int(np.ceil(days / _HANDOVER_DAYS)) if in_series else int(days > 0)
    ends = np.empty(states.shape) if legs else states.copy()
    gas_m3, failed = np.zeros((tanks, _N_GASES, points)), np.zeros(points, np.bool_)
    w, outflows = np.empty(slots * LANES), np.empty((tanks, (1 + N_LIQUID) * LANES))
    starts = np.empty(N_LIQUID * LANES)
    for first in range(0, points, LANES):
        for leg in range(legs):
            for tank in range(tanks):
                _load(w, Y, (ends if leg else states)[tank], first)
                _load(w, Y + N_STATES, gas_m3[tank], first)
                _load(w, INPUTS, kinetics[tank], first)
                _load(w, _INFLOW, supply, first)
                _load_constants(w, constants[tank])
                _mix_inflow(w, shares_per_m3[tank], outflows)
                for lane in range(LANES):
                    w[_OUTFLOW * LANES + lane] = 0.0
                for i in range(len(starts) if in_series else 0):
                    starts[i] = w[Y * LANES + i]

                find_protons(w)
                if not cross(w, days / legs, rtol, factorise, solve_stage):
                    w[Y * LANES : PROTONS * LANES], failed[first : first + LANES] = np.nan, True
                _unload(w, Y, ends[tank], first)
                _unload(w, Y + N_STATES, gas_m3[tank], first)
                if in_series:
                    _hand_over(w, starts, volumes_m3[tank] * legs / days, outflows[tank])
    return ends, gas_m3, failed, bool(failed.any())


@inlined
def cloud_outputs(states: Array, constants: Array, slots: int, find_outputs: Kernel) -> Array:
    tanks, _, points = states.shape
    values, w = np.empty((tanks, _N_OUTPUTS, points)), np.empty(slots * LANES)
    for tank in range(tanks):
        _load_constants(w, constants[tank])
        for first in range(0, points, LANES):
            _load(w, Y, states[tank], first)
            find_outputs(w)
            _unload(w, STAGE, values[tank], first)
    return values
