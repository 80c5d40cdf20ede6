"""`digesta init` and `digesta check`."""

import os
import pty
import re
import subprocess
import tomllib

import pytest
from typer.testing import CliRunner

from digesta.base.errors import InputError
from digesta.cli.main import app
from digesta.estimator import Batch, Estimator
from digesta.formats.plant_file import load_example, load_plant, parse_plant
from digesta.plant import KINETIC_NAMES
from digesta.plant import STATE as INDEX
from tests.formats.pyadm1ode_files import MEASURED, STATE, artifact, digester, plant_json, written
from tests.programs import DIGESTA


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_with_no_terminal_it_writes_a_valid_file_and_never_over_another(tmp_path):
    assert "only examples" in run("init").output
    assert "retention 53.1 d" in run("check", "plant.toml").output  # 10 t at 1,134 kg/m³, and 10 m³
    with pytest.raises(InputError, match="--force"):
        run("init", "--name", "other")
    run("init", "--force", "--example", "simple")
    assert load_plant("plant.toml") == load_example("simple")


def test_every_key_that_a_comment_offers_is_valid(tmp_path):
    run("init")
    text = (tmp_path / "plant.toml").read_text()
    config = parse_plant(tomllib.loads(re.sub(r"(?m)^# (\[|\w+ = )", r"\1", text)))
    assert config.history.tac_mg_l
    assert config.log.columns
    assert "our_maize" in config.substrates


def test_in_a_terminal_it_asks_for_what_no_option_gives():
    answers = ["hill", "", "pig", "swine_manure", "25", "", "7,7", "7.7", "2100", "", "2600", "UTC"]
    keyboard, terminal = pty.openpty()
    os.write(keyboard, "".join(f"{answer}\n" for answer in answers).encode())
    command = [*DIGESTA, "init", "--volume", "800"]
    result = subprocess.run(command, stdin=terminal, stderr=terminal, check=False, timeout=250)
    for descriptor in (keyboard, terminal):
        os.close(descriptor)
    assert result.returncode == 0
    config = load_plant("plant.toml")
    (tank,), (feed,), history = config.tanks, config.feeds, config.history
    assert (config.name, tank.liquid_volume_m3, tank.temperature_c) == ("hill", 800, 38)
    assert (feed.substrate, feed.nominal_t_per_d, config.log.zone) == ("swine_manure", 25, "UTC")
    recent = (history.ph, history.fos_mg_l, history.tac_mg_l, history.nh4_n_mg_l)
    assert recent == (7.7, 2100, None, 2600)


def test_a_healthy_plant_that_is_rich_in_ammonia_gets_a_tolerance():
    feeds = ("--feed", "chicken_manure_dry=6", "--feed", "cattle_manure=14")
    run("init", *feeds, "--temperature", 42, "--ph", 7.9, "--fos", 2800, "--ammonium", 4500)
    assert load_plant("plant.toml").tanks[0].ammonia_tolerance > 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--temperature", 315], "temperature_c is 315"),
        (["--volume", "nan"], "liquid_volume_m3 is nan"),
        (["--tac", 9], "tac_mg_l is 9"),
        (["--name", 'a"\n[bus]'], "name is"),
        (["--feed", "maize=3"], "no 'maize'.*maize_silage"),
        (["--feed", "cattle_manure"], "has no rate"),
        (["--example", "simple", "--ph", 7], "as it is"),
    ],
)
def test_a_wrong_answer_leaves_no_file(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        run("init", *options)
    assert not list(tmp_path.iterdir())


def test_a_plant_from_pyadm1odes_files(tmp_path):
    source = plant_json(tmp_path, [digester("main", [8, 6]), digester("post")], "main post liquid")
    state = {"main": {"_values": list(STATE.values())}}
    fitted = artifact(tmp_path, kinetic={"main": {"k_m_ac": 8.5}}, initial_state=state)
    with pytest.raises(InputError, match="is fed 8, 6 t/d"):
        run("init", "--from", source)
    feeds = ("--feed", written(tmp_path / "crop.yaml", MEASURED), "--feed", "cattle_manure=12")
    result = run("init", "--from", source, *feeds, "--calibration", fitted)
    assert "history.states.main is far from equilibrium" in result.output

    config = load_plant("plant.toml")
    rates = {feed.name: feed.nominal_t_per_d for feed in config.feeds}
    assert rates == {"feed_crop": 8, "feed_cattle_manure": 12}
    assert config.sensors[0].tanks == ("main", "post")
    # A fitted constant is not corrected for temperature again.
    k_m_ac = config.plant().kinetics[:, KINETIC_NAMES.index("k_m_ac")]
    assert k_m_ac == pytest.approx([8.5, 8 * 2.718281828 ** (0.055 * 5)])


def test_a_run_starts_from_an_imported_state_once_it_has_settled(tmp_path):
    run("init", "--state", written(tmp_path / "state.csv", STATE))
    assert "The settled state is used" in run("check", "--config", "plant.toml").output
    tables = tomllib.loads((tmp_path / "plant.toml").read_text())
    config = parse_plant(tables | {"filter": {"prior_members": 64}})
    _, estimate = Estimator(config).step(None, Batch(0))
    for name in ("X_I", "X_ac", "X_PS_ch", "S_nh4"):
        assert estimate.mean[INDEX[name]] == pytest.approx(STATE[name], rel=0.03)
    assert 6.8 < estimate.derived["ph"][0] < 8
    assert estimate.derived["q_gas"][0] < 5000


def test_a_daily_totals_zone_cannot_differ_from_the_estimators(tmp_path):
    run("init", "--feed", "cattle_manure=20")
    plant = tmp_path / "plant.toml"
    plant.write_text(plant.read_text().replace("= 20.0", '= 20.0\nreports = "daily_total"'))
    with pytest.raises(InputError, match="Put `zone` in the plant file"):
        run("check", plant, "log.csv", "--zone", "Europe/Berlin")


def test_check_shows_how_a_log_and_a_message_are_read(tmp_path):
    (tmp_path / "log.csv").write_text("Zeit;q_gas;ph\n03.04.2025 06:00;1.812,5;7,62\n")
    (tmp_path / "message").write_text('{"t": 1743652800, "values": {"ph": 7.31}}')
    options = ("--zone", "Europe/Berlin", "--payload", "@message")
    output = run("check", "--example", "simple", "log.csv", *options).output
    assert "Logs from 2025-04-03T04:00:00Z" in output
    assert "q_gas: 1 values from 1812.5 to 1812.5" in output
    assert re.search(r"in/readings\n.*ph.*7\.31", output)
