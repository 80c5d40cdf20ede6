"""The plant file: one TOML file that describes tanks, substrates, channels and the bus."""

import tomllib
from collections import Counter
from collections.abc import Collection, Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from digesta.base.arrays import Array
from digesta.base.errors import InputError
from digesta.base.times import MS_PER_MINUTE
from digesta.formats.bus_settings import Bus
from digesta.formats.channel_links import check_links, check_tanks_named
from digesta.formats.channels import Feed, Sensor
from digesta.formats.filter_settings import FilterSettings, History, Limits
from digesta.formats.log_settings import Log
from digesta.formats.mistakes import checked
from digesta.formats.section import Name, Section
from digesta.formats.substrates import SubstrateSettings, library_names, library_substrate
from digesta.formats.tank_settings import TankSettings, build_tanks
from digesta.plant import OUTPUT_NAMES, STATE_NAMES, Plant, Substrate

MAX_FILE_BYTES = 1 << 20
MAX_CHANNELS = 256
_EXAMPLES = files("digesta.formats") / "examples"


class PlantFile(Section):
    version: Literal[1] = 1
    name: Name
    step_minutes: float = Field(5, ge=1 / 60, le=1440)
    tanks: tuple[TankSettings, ...] = Field(min_length=1, max_length=8)
    substrates: dict[str, SubstrateSettings] = Field(default_factory=dict)
    feeds: tuple[Feed, ...] = Field(min_length=1, max_length=32)
    sensors: tuple[Sensor, ...] = Field((), max_length=MAX_CHANNELS - 32)
    filter: FilterSettings = FilterSettings()
    history: History = History()
    limits: Limits = Limits()
    log: Log = Log()
    bus: Bus = Bus()

    @property
    def step_ms(self) -> int:
        return round(self.step_minutes * MS_PER_MINUTE)

    @property
    def channels(self) -> dict[str, Feed | Sensor]:
        """All that a reading may name."""
        reported = [feed for feed in self.feeds if feed.model == "reported"]
        return {sensor.name: sensor for sensor in self.sensors} | {f.name: f for f in reported}

    @property
    def nominal_t_per_d(self) -> Array:
        return np.array([feed.nominal_t_per_d for feed in self.feeds])

    @property
    def behind_store(self) -> set[str]:
        """The meters that see what is drawn from a gas store, and not what the tanks give off."""
        return {name for sensor in self.sensors for name in sensor.consumers}

    def tanks_of(self, sensor: Sensor) -> tuple[str, ...]:
        return sensor.tanks or (self.tanks[0].name,)

    def substrate(self, feed: Feed) -> Substrate:
        own = self.substrates.get(feed.substrate)
        return own.substrate() if own else library_substrate(feed.substrate)

    def plant(self) -> Plant:
        return Plant(build_tanks(self.tanks), [self.substrate(feed) for feed in self.feeds])

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        tanks, feeds = [tank.name for tank in self.tanks], [feed.name for feed in self.feeds]
        channels = [*feeds, *(sensor.name for sensor in self.sensors)]
        for kind, names in (("tanks", tanks), ("feeds or sensors", channels)):
            name, count = Counter(name.lower() for name in names).most_common(1)[0]
            if count > 1:
                raise ValueError(f"{count} {kind} are named {name!r}; rename one")
        for name in set(channels) & {"time", *STATE_NAMES} | set(feeds) & set(OUTPUT_NAMES):
            raise ValueError(f"{name!r} is the name of a column of the results; choose another")
        build_tanks(self.tanks)

        substrates = [*self.substrates, *library_names()]
        for feed in self.feeds:
            _check_among(f"feeds[{feed.name}].substrate", [feed.substrate], substrates)
        if not self.nominal_t_per_d.any():
            raise ValueError("feeds: every nominal_t_per_d is 0; give the usual rates")
        for sensor in self.sensors:
            _check_among(f"sensors[{sensor.name}].tanks", sensor.tanks, tanks)
            _check_among(f"sensors[{sensor.name}].feed", [sensor.feed or feeds[0]], feeds)
        check_tanks_named(self.sensors, tanks, self.behind_store)
        check_links(self.sensors, self.feeds, self.substrates, self.filter)
        _check_among("history.feed_t_per_d", self.history.feed_t_per_d or (), feeds)
        _check_among("history.states", self.history.states, tanks)
        _check_among("log.columns", self.log.columns, self.channels)
        for number, mapping in enumerate(self.bus.mappings, start=1):
            allowed = [name for name in self.channels if name in feeds or not mapping.dose]
            _check_among(f"bus.mappings[{number}].channel", [mapping.channel], allowed)
        return self


def _check_among(key: str, names: Collection[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise ValueError(f"{key} names {name!r}; use one of {', '.join(known)}")


def parse_plant(tables: Mapping[str, Any], source: str | Path = "plant file") -> PlantFile:
    """Check a plant file's tables. The files that they name are sought beside a `Path` source."""
    folder = source.absolute().parent if isinstance(source, Path) else Path.cwd()
    return checked(PlantFile, tables, source, folder=folder)


def load_plant(path: str | Path) -> PlantFile:
    path = Path(path)
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is larger than 1 MiB, so it is no plant file.")
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. `digesta init` writes a plant file.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    return parse_plant(tables, path)


def example_names() -> list[str]:
    return sorted(entry.name.removesuffix(".toml") for entry in _EXAMPLES.iterdir())


def example_text(name: str) -> str:
    if name not in example_names():
        raise InputError(f"There is no example {name!r}. Use one of {', '.join(example_names())}.")
    return (_EXAMPLES / f"{name}.toml").read_text(encoding="utf-8")


def load_example(name: str) -> PlantFile:
    return parse_plant(tomllib.loads(example_text(name)), f"example {name}")
