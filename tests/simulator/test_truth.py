import tomllib
from itertools import islice

import numpy as np
import pytest

from digesta.base.errors import InputError
from digesta.formats.plant_file import example_text, load_example, parse_plant
from digesta.plant import OUTPUT, STATE
from digesta.simulator.faults import EXAMPLES, Fault, LoadChange
from digesta.simulator.scenario import Scenario
from digesta.simulator.truth import simulate

SIMPLE = load_example("simple")


def run(*faults, config=SIMPLE, steps=97, **scenario):
    scenario = Scenario(faults=tuple(map(Fault.parse, faults)), **scenario)
    return list(islice(simulate(config, scenario), steps))


def readings(moments, channel):
    """With NaN where there is none."""
    found = ({item.channel: item[2] for item in moment.batch.inputs} for moment in moments)
    return np.array([values.get(channel, np.nan) for values in found])


def test_without_noise_the_truth_is_the_model_run_in_one_go():
    plant, feed = SIMPLE.plant(), np.array([[10.0], [5.0]])
    expected = plant.advance(plant.start_state(feed), feed, 34, rtol=1e-7).states[..., 0]
    assert run(substrate_noise_relative=0)[-1].states == pytest.approx(expected, rel=2e-3)


def test_a_seed_gives_the_same_run_and_another_does_not():
    first, again, other = ([m.batch for m in run(steps=5, seed=seed)] for seed in (1, 1, 2))
    assert first == again != other


def test_the_meter_adds_up_three_tanks_and_a_dose_tells_of_the_step_just_ended():
    moments = run(config=load_example("multi-stage"), steps=600)
    gas = np.array([moment.outputs[:, OUTPUT["q_gas"]].sum() for moment in moments])
    maize = np.array([moment.feed_t_per_d[0] for moment in moments])
    assert np.sqrt(np.mean((readings(moments, "q_gas") - gas) ** 2)) == pytest.approx(10, rel=0.1)
    assert np.std(readings(moments, "dose_maize") - maize) == pytest.approx(1.34, rel=0.1)
    assert (maize.mean(), maize.std()) == pytest.approx((26.8, 2.68), abs=0.3)


def test_a_reported_feed_tells_of_the_coming_step():
    moments = run(load_changes=(LoadChange(1, 2), LoadChange(0, 1)), substrate_noise_relative=0)
    assert np.flatnonzero(readings(moments, "feed_maize") == 0).tolist() == list(range(24, 48))
    stopped = [step for step, moment in enumerate(moments) if not moment.feed_t_per_d.any()]
    assert stopped == list(range(25, 49))


def test_a_sensor_fault_changes_its_channel_for_its_time_and_nothing_else():
    days, healthy = np.arange(97) / 24, run()
    ph, during = readings(healthy, "ph"), (days >= 1) & (days < 3)
    expected = {
        "drift:ph=0.05@1-3": ph + 0.05 * (days - 1) * during,
        "bias:ph=-0.2@1-3": ph - 0.2 * during,
        "frozen:ph@1-3": np.where(during, ph[23], ph),
        "silent:ph@1-3": np.where(during, np.nan, ph),
    }
    for fault, values in expected.items():
        faulty = run(fault)
        assert readings(faulty, "ph") == pytest.approx(values, nan_ok=True)
        assert (readings(faulty, "q_gas") == readings(healthy, "q_gas")).all()


def test_a_weaker_substrate_is_one_that_brings_less_while_the_report_stays():
    plant, feed = SIMPLE.plant(), np.array([[10.0], [5.0]])
    healthy, weaker = (
        run(*f, substrate_noise_relative=0) for f in ((), ("weaker:feed_maize=0.2@1",))
    )
    moved = plant.advance(healthy[24].states[..., None], feed, 3, strength=np.array([[0.8], [1]]))
    assert weaker[-1].states == pytest.approx(moved.states[..., 0], rel=2e-3)
    assert weaker[-1].ideal[0] < 0.95 * healthy[-1].ideal[0]
    assert (readings(weaker, "feed_maize") == readings(healthy, "feed_maize")).all()


def test_inhibition_piles_up_acetate_from_its_day_on():
    healthy, inhibited = (
        [m.states[0, STATE["S_ac"]] for m in run(*f)] for f in ((), ("inhibition=0.5@1",))
    )
    assert inhibited[:25] == healthy[:25]
    assert inhibited[-1] > 2 * healthy[-1]


def test_channels_report_in_their_own_ways_and_units():
    tables = tomllib.loads(example_text("simple"))
    tables["feeds"][0] |= {"reports": "doses", "unit": "kg", "error_relative": 0}
    tables["feeds"][1] |= {"unit": "kg/h", "error_relative": 0}
    gas = {"measures": "q_gas", "std": 1e-9}
    tables["sensors"] = [
        {"name": "counter", "reports": "totaliser", "modulus": 5000, **gas},
        {"name": "daily", "reports": "daily_total", **gas},
        {"name": "mean", "reports": "mean", "interval_minutes": 360, "unit": "m3/h", **gas},
        {"name": "heat", "measures": "temperature", "unit": "degF"},
    ]
    moments = run(config=parse_plant(tables), substrate_noise_relative=0)
    flow = np.array([moment.outputs[0, OUTPUT["q_gas"]] for moment in moments])
    hourly_m3 = (flow[1:] + flow[:-1]) / 48
    assert np.diff(readings(moments, "counter")) % 5000 == pytest.approx(hourly_m3, rel=1e-3)
    assert readings(moments, "counter").max() < 5000
    assert readings(moments, "daily")[24::24] == pytest.approx(
        hourly_m3.reshape(4, 24).sum(1), 1e-3
    )
    assert readings(moments, "mean")[6::6] == pytest.approx(hourly_m3.reshape(16, 6).mean(1), 1e-3)
    assert readings(moments, "heat") == pytest.approx(100.4)
    assert readings(moments, "feed_maize") == pytest.approx(10 / 24)
    assert readings(moments, "feed_slurry") == pytest.approx(5000 / 24)


@pytest.mark.parametrize("text", EXAMPLES.values())
def test_a_fault_is_written_as_it_is_read(text):
    assert str(Fault.parse(text)) == text


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("melt:ph", "Write one like"),
        ("drift:ph@2", "like drift:ph=0.05@2"),
        ("frozen:ph=3", "like frozen:ph@2"),
        ("bias:ph=0,2", "like bias:"),
        ("bias:pH=1", "name one of q_gas, q_ch4, ph"),
        ("bias:ph=nan", "finite"),
        ("weaker=20", "0 to 1"),
        ("inhibition:ph=0.5", "no target"),
        ("silent:ph@3-2", "end after it starts"),
    ],
)
def test_an_impossible_fault_is_refused_with_a_remedy(text, remedy):
    with pytest.raises(InputError, match=f"--fault.*{remedy}"):
        run(text)
