import numpy as np
import pytest

from digesta.estimator import coordinates
from digesta.plant import OUTPUT, STATE, Tank
from digesta.plant.equations import named, protons
from digesta.plant.tank import Constants
from tests.plant.reference_values import OPERATING_POINTS


def coordinates_of(states, constants):
    outputs = np.zeros((1, len(OUTPUT), states.shape[1]))
    outputs[0, OUTPUT["ph"]] = -np.log10(protons(named(states), Constants(*constants)))
    return coordinates.encode(states[None], outputs, constants[None])


def decode(cloud, constants):
    return coordinates.decode(cloud, constants[None])[0]


@pytest.fixture(params=OPERATING_POINTS)
def point(request):
    case = OPERATING_POINTS[request.param]
    tank = Tank("tank", *case["tank"])
    return case["state"][:, None].copy(), np.array(tank.constants_at(tank.temperature_c))


def test_decoding_undoes_encoding(point):
    states, constants = point
    assert decode(coordinates_of(*point), constants) == pytest.approx(states, rel=1e-8, abs=1e-14)


def test_every_point_is_a_possible_digester(point):
    centre, constants = coordinates_of(*point), point[1]
    std = np.full((41, 1), 0.5)
    std[STATE["S_va_ion"] : STATE["p_gas_h2"]] = 0.01
    std[[STATE["S_cation"], STATE["S_anion"]]] = 0.05
    std[[STATE["p_gas_co2"], STATE["pTOTAL"]]] = 1e-5
    cloud = centre + std * np.random.default_rng(0).standard_normal((41, 500))

    states = decode(cloud, constants)
    assert states.min() >= 0
    # Coordinates come back only if the decoded ions close the charge balance.
    pairs = slice(STATE["S_va_ion"], STATE["p_gas_h2"])
    present = (states[pairs] > 1e-8).all(axis=0)
    assert present.mean() > 0.9
    back = coordinates_of(states, constants)
    assert back[pairs, present] == pytest.approx(cloud[pairs, present], abs=1e-6)
