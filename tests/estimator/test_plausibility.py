import numpy as np
import pytest

from digesta.estimator.estimate import Innovation
from digesta.estimator.layout import Layout
from digesta.estimator.plausibility import Plausibility
from tests.estimator.channels.plants import DAY, FOS, GAS, HOUR, MINUTE, plant

CONFIG = plant(GAS, FOS)
LAYOUT = Layout(CONFIG)


@pytest.mark.parametrize(
    ("channel", "every_ms", "values", "flagged"),
    [
        ("gas", HOUR, [1000, 40, 40, 1000], [2, 3]),
        ("gas", DAY, [24_000, 24_000, 1000, 1000], [1, 2]),
        ("gas", HOUR, [40, 1000, 40, 1000], []),
        ("gas", HOUR, [400, 400, 0, 0], []),
        ("gas", 5 * MINUTE, [40] * 6, []),
        ("fos", DAY, [5000] * 4, []),
    ],
    ids=["too low", "too high", "slips", "a fall and a stop", "half an hour", "a souring"],
)
def test_only_gas_that_stays_wild_is_doubted(channel, every_ms, values, flagged):
    check, memory, usual = Plausibility(LAYOUT, CONFIG.sensors), {}, np.zeros(LAYOUT.size)
    items = [
        Innovation(channel, k * every_ms, value, 1000, 50, gated=value != 1000)
        for k, value in enumerate(values)
    ]
    flags = [check.flags(usual, [item], memory, item.t_ms) for item in items]
    assert np.flatnonzero(list(map(bool, flags))).tolist() == flagged


@pytest.mark.parametrize(("count", "sigmas", "bent"), [(1, 4.5, 0), (1, 5.5, 1), (3, 4.5, 1)])
def test_factors_may_be_too_far_out_alone_or_together(count, sigmas, bent):
    mean, rows = np.zeros(LAYOUT.size), slice(LAYOUT.n_states, LAYOUT.n_states + count)
    mean[rows] = sigmas * LAYOUT.prior_std[rows]
    assert len(Plausibility(LAYOUT, CONFIG.sensors).flags(mean, [], {}, 0)) == bent
