import pytest

from digesta.base.errors import InputError
from digesta.formats.plant_file import example_names, example_text, load_example, load_plant

SIMPLE = example_text("simple").replace('measures = "q_', 'tanks = ["fermenter"]\nmeasures = "q_')
TANK = '[[tanks]]\nname = "b"\nliquid_volume_m3 = 3000\ngas_volume_m3 = 1\ntemperature_c = 30\n'


@pytest.fixture
def load(tmp_path):
    def from_text(text, encoding="utf-8"):
        (tmp_path / "plant.toml").write_text(text, encoding)
        return load_plant(tmp_path / "plant.toml")

    return from_text


@pytest.mark.parametrize("name", example_names())
def test_an_example_has_its_own_name(name):
    assert load_example(name).name == name


def test_a_file_saved_on_windows_reads_the_same(load):
    assert load(SIMPLE.replace("\n", "\r\n"), "utf-8-sig") == load(SIMPLE)


def test_parallel_tanks_share_the_feed_by_volume(load):
    assert [tank.feed_share for tank in load(SIMPLE + TANK).plant().tanks] == [0.25, 0.75]
    following = load(SIMPLE + TANK + 'follows = "fermenter"').plant()
    assert [tank.feed_share for tank in following.tanks] == [1, 0]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (SIMPLE.replace("_c = 38", "_c = 315"), r"tanks\[fermenter\].temperature_c is 315.* 65"),
        (SIMPLE.replace("_c = 38", "_c = nan"), "temperature_c is nan"),
        (SIMPLE.replace("_c = 38", "_c = true"), "temperature_c is True"),
        (SIMPLE.replace("std = 0.02", "std = 0.02\nmodulus = true"), "modulus is True.*a number"),
        (SIMPLE.replace("_c = 38", "_c = 38,5"), "not valid TOML.*line 10"),
        (SIMPLE.replace("std = 0.02", "std = 0"), r"sensors\[ph\]: std is 0"),
        (SIMPLE.replace("gas_volume_m3", "gas_volume"), "gas_volume is not a known key"),
        (SIMPLE.replace("cattle_manure", "cow"), r"feeds\[feed_slurry\].substrate names 'cow'"),
        (SIMPLE.replace("feed_slurry", "PH"), "2 feeds or sensors are named 'ph'"),
        (SIMPLE.replace("feed_slurry", "S_ac"), "'S_ac' is the name of"),
        (SIMPLE.replace('"simple"', '"a/#"'), "name is 'a/#'.*letters, digits"),
        (SIMPLE.replace("version = 1", "version = 2"), "version is 2.*Upgrade"),
        (SIMPLE + TANK + 'follows = "b"', r"tanks\[b\].follows is 'b'"),
        (SIMPLE + TANK + "feed_share = 1", "feed_share values add up to 1"),
        (SIMPLE + TANK + "kinetics = { k_m_ax = 1 }", "'k_m_ax' is no kinetic constant"),
        ("#" * (2 << 20), "larger than 1 MiB"),
    ],
    ids=lambda value: value[:30] if len(value) < 100 else "",
)
def test_a_mistake_is_named(load, text, said):
    with pytest.raises(InputError, match=f"plant.toml.*{said}"):
        load(text)


def test_a_misplaced_password_is_not_repeated(load):
    with pytest.raises(InputError, match=r"bus\.password") as error:
        load(SIMPLE + '[bus]\npassword = "hunter2"')
    assert "hunter2" not in str(error.value)
