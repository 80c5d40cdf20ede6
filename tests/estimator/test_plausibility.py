from itertools import islice

import numpy as np
import pytest

from digesta.estimator import Estimator
from digesta.estimator.estimate import Innovation
from digesta.estimator.layout import Layout
from digesta.estimator.plausibility import Plausibility
from digesta.formats.plant_file import parse_plant
from tests.estimator.channels.plants import DAY, FOS, GAS, HOUR, MINUTE, plant
from tests.rough_plants import rough_plant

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


@pytest.mark.parametrize("since", [0, 5])
@pytest.mark.parametrize(("step_minutes", "factor"), [(60, 1 / 24), (60, 24), (1440, 1 / 24)])
def test_a_wrong_unit_is_flagged_from_its_third_reading_on(step_minutes, factor, since):
    def misread(item):
        return item._replace(value=factor * item.value) if item.channel == "q_gas" else item

    rough = rough_plant(3, step_minutes, days=10)
    batches = [moment.batch for moment in islice(rough.moments(), 80 if step_minutes == 60 else 20)]
    batches[since:] = [b._replace(inputs=tuple(map(misread, b.inputs))) for b in batches[since:]]
    config = parse_plant(rough.tables | {"filter": {"prior_members": 300}})
    flagged = ["implausible" in estimate.flags for _, estimate in Estimator(config).run(batches)]
    assert not any(flagged[: since + 1])
    assert all(flagged[since + 2 :])
