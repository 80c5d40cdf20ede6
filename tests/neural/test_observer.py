"""The weights that come with digesta, alone and fused."""

import io
import json
from dataclasses import replace

import numpy as np
import pytest

from digesta.base.errors import InputError
from digesta.estimator import Estimator
from digesta.neural.choice import Choice
from digesta.neural.observer import Observer
from digesta.neural.recording import record_of, tick_pieces
from digesta.neural.ticks import Record
from digesta.neural.weights import SHIPPED, load_weights
from digesta.twin.benchmark import OpenLoop
from digesta.twin.benchmark_scores import scores, tally
from tests.benchmarks.neural import causal_methods, guess_of, observed
from tests.neural.plants import quick, series

CONFIG = quick()


@pytest.fixture(scope="module")
def observer():
    return Observer(CONFIG, load_weights(CONFIG))


def test_the_weights_are_small():
    assert SHIPPED.stat().st_size < 2_000_000


@pytest.mark.parametrize("lost", [(), ("q_gas", "ts")])
def test_it_beats_the_open_loop_within_its_band_even_with_channels_missing(observer, lost):
    own, blind = [], []
    for one in series():
        batches = [
            batch._replace(inputs=tuple(item for item in batch.inputs if item.channel not in lost))
            for batch in one.batches()
        ]
        own.append(tally(one, guess_of(observed(observer, batches).course.band)))
        blind.append(tally(one, OpenLoop(CONFIG)(batches)))
    own, blind = scores(own), scores(blind)
    assert own["error"].value < 0.8 * blind["error"].value
    assert own["fos_tac_rmse"].value < 0.4 * blind["fos_tac_rmse"].value
    assert own["coverage"].value > 85


@pytest.mark.parametrize("rows", [10, 60])
def test_later_readings_change_no_earlier_estimate(observer, rows):
    record = record_of(CONFIG, tick_pieces(CONFIG, series()[1].batches()[:100]))
    other = Record(*(np.concatenate([values[:rows], 0.9 * values[rows:]]) for values in record))
    one, two = (np.array(observer.observe(either).course.band) for either in (record, other))
    assert np.array_equal(one[..., :rows], two[..., :rows])
    assert not np.array_equal(one[..., rows], two[..., rows])


def estimates(estimator, batches):
    return [estimate for _, estimate in estimator.run(batches)]


@pytest.mark.parametrize("name", ["observer", "fused"])
def test_the_estimators_give_what_the_benchmark_scores(observer, name):
    batches = series()[2].batches()[:100]
    guess = causal_methods(Estimator(CONFIG), observer, batches)[0][name]
    found = estimates(Choice(name)(CONFIG), batches)
    assert np.array([one.mean[:41] for one in found]) == pytest.approx(guess.states)
    assert np.array([one.std[:41] for one in found]) == pytest.approx(guess.states_std)
    assert [one.derived["fos_tac"][0] for one in found] == pytest.approx(guess.fos_tac)
    assert not any("outside_training" in one.flags for one in found)
    above = [one.probabilities["p_above_limit"] > 0.5 for one in found]
    assert above == (guess.fos_tac > 0.6).tolist()


def overfed(batch):
    inputs = (i._replace(value=40.0) if i.channel == "feed_cereal" else i for i in batch.inputs)
    return batch._replace(inputs=tuple(inputs))


@pytest.mark.parametrize("why", ["feed_cereal", "longer than the 2 days"])
def test_outside_the_training_the_filter_stands_in_and_says_why(why, capsys, tmp_path):
    batches, weights = series()[0].batches()[:100], load_weights(CONFIG)
    if why == "feed_cereal":
        batches[48:] = map(overfed, batches[48:])
    else:
        weights = replace(weights, header=weights.header.model_copy(update={"days": 2.0}))
    with (tmp_path / "w.npz").open("wb") as file:
        weights.write(file)
    fused = estimates(Choice("fused", tmp_path / "w.npz")(CONFIG), batches)
    outside = ["outside_training" in one.flags for one in fused]
    assert 48 < outside.index(True) < 60
    assert outside == sorted(outside)
    plain = estimates(Estimator(CONFIG), batches)
    assert [np.array_equal(a.mean, b.mean) for a, b in zip(fused, plain, strict=True)] == outside
    assert why in "".join(capsys.readouterr())


OTHER_PLANTS = {
    "step": lambda: quick(step_minutes=30),
    "tanks": lambda: quick(tanks=[CONFIG.tanks[0].model_copy(update={"temperature_c": 39})]),
    "sensors": lambda: quick(sensors=CONFIG.sensors[1:]),
    "substrates": lambda: quick(
        feeds=[feed.model_copy(update={"substrate": "cattle_manure"}) for feed in CONFIG.feeds]
    ),
}


@pytest.mark.parametrize("part", OTHER_PLANTS)
def test_weights_for_another_plant_name_the_difference(part):
    with pytest.raises(InputError, match=f"in its {part}. `digesta train"):
        load_weights(OTHER_PLANTS[part]())


def test_the_filters_settings_and_the_name_are_no_difference():
    assert load_weights(quick(filter_settings={"huber_sigma": 3}, name="mine")).header.omega


def packed(**changes):
    with np.load(SHIPPED) as stored, io.BytesIO() as file:
        np.savez(file, **{**stored, **changes})
        return file.getvalue()


BAD_FILES = {
    "empty": (lambda: b"", "damaged"),
    "cut short": (lambda: SHIPPED.read_bytes()[:50_000], "damaged"),
    "pickled": (lambda: packed(arr_0=np.array([{}], object)), "damaged"),
    "not finite": (lambda: packed(arr_1=np.array([np.nan])), "damaged"),
    "another shape": (lambda: packed(arr_1=np.ones(3)), "do not fit"),
    "another band": (lambda: packed(band_factors=np.ones(3)), "do not fit"),
    "newer": (lambda: packed(header=json.dumps({"version": 2})), "format version 2"),
}


@pytest.mark.parametrize("kind", BAD_FILES)
def test_a_bad_file_says_what_to_do(kind, tmp_path):
    content, message = BAD_FILES[kind]
    (tmp_path / "w.npz").write_bytes(content())
    with pytest.raises(InputError, match=f"{message}.*digesta train"):
        Choice("observer", tmp_path / "w.npz")(CONFIG)
