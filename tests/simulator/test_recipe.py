import gzip
from functools import cache

import numpy as np
import pytest

from digesta.base.errors import InputError
from digesta.formats.plant_file import load_example
from digesta.plant import OUTPUT, STATE_NAMES
from digesta.simulator.recipe import generate
from digesta.simulator.series import SENSORS
from digesta.simulator.series_files import read_series, series_names, write_series

PLANT = load_example("benchmark").plant()
NOMINAL = np.array([4.74, 13.70, 1.09, 3.68, 0.20])


@cache
def of_seed_5():
    return generate(40, seed=5)


def test_each_mode_has_its_loads_and_its_course_of_fos_tac():
    rows = [i for i, name in enumerate(STATE_NAMES) if name[:4] in ("X_PS", "X_PF", "S_ac")][:7]
    cod = np.array([s.influent[rows].sum() / s.density_kg_m3 for s in PLANT.substrates])
    for number, series in enumerate(of_seed_5()):
        ratio, feeds = series.fos_tac, series.feed_t_per_d[120::240]
        fits, low, high = [
            (ratio.max() < 0.35, 8, 14),
            (ratio[0] < 0.25 and 0.65 < ratio[-1] < 1.3, *np.outer([0.9, 1.1], range(10, 46, 7))),
            (ratio.min() > 0.4 and 0.65 < ratio.max() < 1.5, 32, 45),
            (
                ratio[0] < 0.3 and 0.5 < ratio.max() < 1.3,
                *np.outer([0.85, 1.05], [12, 40, 12, 42, 14, 44]),
            ),
        ][number % 4]
        load, capped = feeds @ cod / (NOMINAL @ cod) * NOMINAL.sum(), feeds.sum(axis=1) > 79.99
        assert fits
        assert (((load > low) | capped) & (load < high)).all()
        assert series.feed_t_per_d.sum(axis=1).max() < 80.001
        assert series.outputs[:, OUTPUT["ph"]].min() > 6.5


def test_a_transient_is_the_48_hours_from_the_start_of_each_change():
    for series in of_seed_5():
        starts = np.flatnonzero(np.diff(series.transient.astype(int)) == 1) + 1
        changing = np.flatnonzero(np.diff(series.feed_t_per_d, axis=0).any(axis=1)) + 1
        assert series.transient.sum() == 240
        assert np.abs(starts / 24 - [10, 20, 30, 40, 50]).max() < 1.55
        # Two phases of one mix that are both scaled down to 80 t/d have the same feed.
        assert set(starts[:2]) < set(changing) <= set((starts[:, None] + np.arange(25)).ravel())


def test_a_series_is_its_own_plant_run_alone():
    series = of_seed_5()[1]
    feeds, factors = series.feed_t_per_d[..., None], series.kinetic_factors[:, None]
    states = PLANT.advance(PLANT.start_state(feeds[0]), feeds[0], 30, factors).states
    for feed in feeds[:400]:
        states = PLANT.advance(states, feed, 1 / 24, factors).states
    assert series.states[400] == pytest.approx(states[0, :, 0], rel=2e-3)


def test_the_noise_is_the_recipe_s():
    def joined(name):
        return np.concatenate([getattr(series, name) for series in of_seed_5()])

    outputs, feeds = joined("outputs"), joined("feed_t_per_d")
    clean = outputs[:, [OUTPUT[name] for name in SENSORS]]
    errors = joined("readings") - clean
    errors[:, :3] /= clean[:, :3]
    assert errors.std(axis=0) == pytest.approx([0.03, 0.04, 0.04, 0.02, 0.2], rel=0.02)
    reported = joined("reported_t_per_d")[feeds > 0] / feeds[feeds > 0]
    assert (reported.mean(), reported.std()) == pytest.approx((1, 0.05), abs=0.001)
    true = 1000 * outputs[:, [OUTPUT["vfa"], OUTPUT["tac"]]]
    lab = (joined("lab_mg_l") - true) / np.hypot(0.02 * true, [125, 37.5])
    assert lab[true[:, 0] > 600].std(axis=0) == pytest.approx([1, 1], rel=0.02)


def test_fewer_series_are_the_first_of_more_and_another_seed_has_others():
    (same,), (other,) = generate(1, seed=5), generate(1, seed=6)
    assert (same.readings == of_seed_5()[0].readings).all()
    assert (other.kinetic_factors != same.kinetic_factors).all()


def test_an_unknown_history_is_a_warm_up_at_another_load():
    (series,) = generate(1, seed=5, unknown_history=True)
    past = series.feed_t_per_d[0][:, None] * series.past_load
    states = PLANT.advance(
        PLANT.start_state(past), past, 30, series.kinetic_factors[:, None]
    ).states
    assert 0.5 <= series.past_load <= 2
    assert series.states[0] == pytest.approx(states[0, :, 0], rel=2e-3)
    assert series.states[0] != pytest.approx(of_seed_5()[0].states[0], rel=2e-3)


def test_titrations_reach_the_estimator_only_when_asked_for():
    def rows_with_fos(days):
        batches = enumerate(of_seed_5()[0].batches(days))
        return [row for row, batch in batches if "fos" in (item.channel for item in batch.inputs)]

    assert rows_with_fos(None) == []
    assert rows_with_fos(7) == list(range(0, 1441, 168))


def test_files_give_the_series_back_and_a_damaged_one_is_named(tmp_path):
    series = of_seed_5()[0]
    write_series(series, tmp_path)
    (name,) = series_names(tmp_path)
    back = read_series(tmp_path, name)
    assert back.batches(7) == series.batches(7)
    for field in ("states", "fos_tac", "transient"):
        assert (getattr(back, field) == getattr(series, field)).all()

    path = tmp_path / f"{name}.lab.csv.gz"
    packed = path.read_bytes()
    text = gzip.decompress(packed)
    assert text.startswith(b"time,fos,tac\n2026-01-01T00:00:00Z,")
    wrong = (text[:5000], text.replace(b"tac", b"TAC"), text.replace(b".", b"x"))
    for damaged in (packed[:999], text, *map(gzip.compress, wrong)):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=r"lab\.csv\.gz"):
            read_series(tmp_path, name)
