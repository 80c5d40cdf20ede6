import numpy as np
import pytest
import tomlkit

from digesta.base.errors import InputError
from digesta.estimator import Batch, Reading
from digesta.formats.plant_file import example_text, load_example, load_plant, parse_plant
from digesta.neural.choice import Choice
from digesta.neural.feed_plans import feed_plans
from digesta.neural.lessons import lessons_from
from digesta.neural.network import answers
from digesta.neural.observer import Observer
from digesta.neural.plants import varied_plants
from digesta.neural.quantities import QUANTITY
from digesta.neural.recording import record_of, tick_pieces
from digesta.neural.training import Training, train
from digesta.neural.weights import load_weights
from tests.formats.plants import plant_tables
from tests.neural.plants import quick
from tests.programs import digesta


@pytest.mark.parametrize("state", ["S_su", "S_pro", "X_S_ch", "X_PF_ch"])
def test_plans_vary_about_the_nominal_feed_in_whatever_form_its_cod_comes(state):
    config = parse_plant(plant_tables("own", substrates={"own": {"influent": {state: 50}}}))
    first_t_per_d = feed_plans(config, 48, 64, np.random.default_rng(0))[0]
    assert 0.3 * 30 <= first_t_per_d.min() < 30 < first_t_per_d.max() <= 2 * 30


def test_a_tiny_network_learns_a_users_own_plant_in_seconds(tmp_path):
    """Two tanks, and a step of ten minutes."""
    tables = tomlkit.parse(example_text("simple"))
    tables["step_minutes"] = 10
    tables["filter"] |= {"prior_members": 64, "hypotheses": 1}
    tables["tanks"].append(dict(tables["tanks"][0]) | {"name": "second", "follows": "fermenter"})
    for meter in tables["sensors"][:2]:
        meter["tanks"] = ["fermenter", "second"]
    (plant := tmp_path / "plant.toml").write_text(tomlkit.dumps(tables))
    out, sizes = tmp_path / "w.npz", "--days 2 --steps 60 --plants 512 --trials 1"
    result = digesta("train", "--config", plant, "--out", out, *sizes.split())
    assert result.returncode == 0, result.stderr

    config, rng = load_plant(plant), np.random.default_rng(99)
    network = Observer(config, load_weights(config, out)).network
    unseen = lessons_from(config, next(varied_plants(config, 2, 64, rng)), rng)
    mean, _ = answers(network, *unseen[:3])
    # Before it learns, the network answers with the centre.
    before, after = (
        np.abs(unseen.answers - guess).mean(axis=(0, 1))
        for guess in (network.scales.answer_centre, mean)
    )
    gas, ph = QUANTITY["q_gas"], QUANTITY["ph"]
    assert after[gas] < 0.75 * before[gas]
    assert after[ph] < 0.9 * before[ph]

    typical = [("q_gas", 1900), ("ph", 7.3), ("feed_maize", 10), ("feed_slurry", 5)]
    times = range(0, 20 * config.step_ms, config.step_ms)
    batches = [Batch(t, tuple(Reading(t, *item) for item in typical)) for t in times]
    found = [estimate for _, estimate in Choice("fused", out)(config).run(batches)]
    assert [estimate.t_ms for estimate in found] == list(times)
    assert not found[-1].flags
    assert found[-1].derived["q_gas"][0] == pytest.approx(1900, rel=0.4)


def test_the_seed_fixes_the_plants():
    config = load_example("multi-stage")

    def answers_of(purpose):
        rng = Training(seed=3).rng(purpose)
        return lessons_from(config, next(varied_plants(config, 2, 8, rng)), rng).answers

    assert np.array_equal(answers_of("learning"), answers_of("learning"))
    assert not np.array_equal(answers_of("learning"), answers_of("calibration"))


def test_short_steps_are_gathered_into_ticks_of_an_hour():
    config, third = quick(step_minutes=20), 1_200_000
    batches = [
        Batch(
            i * third, (Reading(i * third, "feed_maize", i), Reading(i * third, "ph", 7 + i / 50))
        )
        for i in range(8)
    ]
    feed, readings = record_of(config, tick_pieces(config, batches))
    assert feed[:, 0, 0] == pytest.approx([0, 1, 4])
    assert readings[:, 3, 0] == pytest.approx([7, 7.04, 7.1])
    assert np.isnan(readings[:, 0]).all()


def test_what_cannot_be_trained_is_refused_by_name():
    meter = {"name": "meter", "measures": "q_gas", "reports": "totaliser", "std": 5}
    with pytest.raises(InputError, match=r"sensor meter .*totaliser.*use the UKF"):
        train(quick(sensors=[meter]), Training())
    with pytest.raises(InputError, match="--with-recipe is for the example benchmark"):
        train(quick("simple"), Training(with_recipe=True))
    with pytest.raises(InputError, match="--days is nan"):
        Training.sized_for(quick(), float("nan"))
