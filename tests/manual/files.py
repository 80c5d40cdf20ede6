"""The files that the manual takes its reader to have. Each is made once a command names it."""

import shutil
from pathlib import Path

import pandas as pd

from tests.bridge.desk import Desk
from tests.bridge.plants import plant_file, quick_plant, rows, ticked
from tests.deploy.stack import DEPLOY
from tests.formats.pyadm1ode_files import SLURRY, artifact, digester, plant_json, written
from tests.muscatine_record import write_record
from tests.programs import require


def plant(path):
    plant_file(path.parent, clock="wall").rename(path)


def plants(folder):
    folder.mkdir()
    for name in ("north", "south"):
        plant_file(folder, name, clock="wall")


def log(path):
    table = pd.DataFrame({pd.Timestamp(row["t"], unit="s"): row["values"] for row in rows(48)}).T
    table.tz_localize("UTC").to_csv(path, index_label="time")


def store(folder):
    desk = Desk(quick_plant(), folder)
    desk.send(*ticked(rows(3))).settle()
    desk.store.close()


def deploy(folder):
    """A copy, since some commands write there and in the docs beside it."""
    shutil.copytree(DEPLOY, folder, ignore=shutil.ignore_patterns("secrets"))
    (folder.parent / "docs").mkdir()


def calibration(path):
    artifact(path.parent, kinetic={"main": {"k_m_ac": 7.0}}).rename(path)


def mosquitto_package(folder):
    require("mosquitto_passwd")
    (folder / "conf.d").mkdir(parents=True)


USERS_FILES = {
    "plant.toml": plant,
    "farm.toml": plant,
    "my-plant.toml": plant,
    "plants/": plants,
    "log.csv": log,
    "readings.csv": log,
    "LABS-raw.csv": write_record,
    "var/lib/digesta": store,
    "plant.json": lambda path: plant_json(path.parent, [digester("main", [8, 12])]),
    "maize.yaml": lambda path: written(path, SLURRY),
    "fit.yaml": calibration,
    "deploy": deploy,
    "etc/mosquitto": mosquitto_package,
    "etc/systemd/system": Path.mkdir,
    "estimator/src/digesta/neural": Path.mkdir,
}
