from itertools import islice

import pandas as pd
import pytest
import tomlkit

from digesta.formats.plant_file import load_plant
from digesta.simulator.scenario import Scenario
from digesta.simulator.truth import simulate
from tests.programs import digesta

PLANT = """\
# The farm by the river.
name = "farm"
step_minutes = 1440
tanks = [{{ name = "fermenter", liquid_volume_m3 = 1200, gas_volume_m3 = 200, temperature_c = 38 }}]

[[feeds]]
name = "slurry"
substrate = "cattle_manure"
nominal_t_per_d = 30
error_relative = 0

[[sensors]]
name = "ph"
measures = "ph"
std = {ph_std}  # from the data sheet

[filter]
model_errors = false
slow_noise_per_sqrt_day = 0
prior_members = 200
"""


@pytest.fixture
def plant(tmp_path):
    """Its file gives the pH probe a fifth of its true noise."""
    path = tmp_path / "plant.toml"
    path.write_text(PLANT.format(ph_std=0.05))
    moments = islice(simulate(load_plant(path), Scenario(substrate_noise_relative=0)), 120)
    rows = [{"t": m.batch.t_ms} | {r.channel: r.value for r in m.batch.inputs} for m in moments]
    log = pd.DataFrame(rows)
    log.index = pd.to_datetime(log.pop("t"), unit="ms", utc=True).rename("time")
    log.to_csv(tmp_path / "log.csv")
    path.write_text(PLANT.format(ph_std=0.01))
    return path


def tune(plant, *flags, out="tuned.toml"):
    return digesta("tune", "log.csv", "--config", plant, "--out", out, *flags, cwd=plant.parent)


def test_it_finds_a_probes_true_noise_keeps_the_comments_and_never_fits_the_days_held_back(plant):
    result, tuned = tune(plant), plant.with_name("tuned.toml")
    assert result.returncode == 0, result.stderr
    assert load_plant(tuned).sensors[0].std == pytest.approx(0.05, rel=0.3)
    assert "# The farm by the river." in tuned.read_text()
    assert tomlkit.parse(tuned.read_text())["sensors"][0]["std"].trivia.comment.endswith("sheet")
    old, new = (line.split() for line in result.stdout.splitlines() if line.startswith("ph "))
    assert float(old[-1]) > 10
    assert 0.5 < float(new[-1]) < 2
    assert float(new[3]) < float(new[4])

    log = pd.read_csv(plant.with_name("log.csv"))
    log.loc[81:, "ph"] -= 0.3
    log.to_csv(plant.with_name("log.csv"), index=False)
    again = tune(plant, "--workers", 1, out="again.toml")
    assert again.stdout.splitlines()[-3] != result.stdout.splitlines()[-3]
    assert plant.with_name("again.toml").read_text() == tuned.read_text()


@pytest.mark.parametrize(
    ("step_minutes", "flags", "out", "cause"),
    [
        (1440, ("--last-days", 20), "tuned.toml", "Give a longer history"),
        (5, (), "tuned.toml", "--last-days 69"),
        (1440, (), "plant.toml", "is also an input"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(plant, step_minutes, flags, out, cause):
    text = plant.read_text().replace("1440", str(step_minutes))
    plant.write_text(text)
    result = tune(plant, *flags, out=out)
    assert (result.returncode, cause in result.stderr) == (2, True), result.stderr
    assert sorted(path.name for path in plant.parent.iterdir()) == ["log.csv", "plant.toml"]
    assert plant.read_text() == text
