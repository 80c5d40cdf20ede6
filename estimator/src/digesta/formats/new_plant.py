"""A new plant file, put together from a user's answers and PyADM1ODE's files."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path
from typing import Any

from digesta.base.errors import InputError
from digesta.formats.pyadm1ode.calibration import read_calibration
from digesta.formats.pyadm1ode.documents import as_name
from digesta.formats.pyadm1ode.plant import read_plant
from digesta.formats.pyadm1ode.states import named_state, read_state
from digesta.formats.pyadm1ode.substrates import read_substrate
from digesta.formats.substrates import library_names

HEADSPACE_SHARE = 0.15
"""A guess that matters little: the gas space only smooths the flow over minutes to hours."""


@dataclass
class NewPlant:
    name: str
    tanks: list[dict[str, Any]]
    slots_t_per_d: list[float] = field(default_factory=list)
    """The rates of an imported plant, whose substrates the user has yet to name."""
    feeds: list[dict[str, Any]] = field(default_factory=list)
    substrates: dict[str, Any] = field(default_factory=dict)
    states: dict[str, dict[str, float]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @classmethod
    def one_tank(cls, name: str, volume_m3: float, temperature_c: float) -> "NewPlant":
        tank = {
            "name": "digester",
            "liquid_volume_m3": volume_m3,
            "gas_volume_m3": round(HEADSPACE_SHARE * volume_m3, 6),
            "temperature_c": temperature_c,
        }
        return cls(name, [tank])

    @classmethod
    def imported(cls, path: Path) -> "NewPlant":
        plant = read_plant(path)
        return cls(plant.name or "plant", plant.tanks, plant.feeds_t_per_d, notes=plant.notes)

    def add_feeds(self, feeds: Sequence[str]) -> None:
        """Each is SUBSTRATE=RATE, by a library name or a file. A slot's rate needs no repeating."""
        if len(feeds) < len(self.slots_t_per_d):
            rates = ", ".join(f"{rate:g}" for rate in self.slots_t_per_d)
            raise InputError(
                f"The plant is fed {rates} t/d, and its file does not say of what. Give --feed "
                f"SUBSTRATE for each in turn: a substrate file, or one of "
                f"{', '.join(library_names())}."
            )
        for feed, slot_t_per_d in zip_longest(feeds, self.slots_t_per_d):
            substrate, rate = _split_rate(feed, slot_t_per_d)
            name = substrate if substrate in library_names() else self._add_substrate(substrate)
            earlier = sum(feed["substrate"] == name for feed in self.feeds)
            channel = f"feed_{name}_{earlier + 1}" if earlier else f"feed_{name}"
            self.feeds.append({"name": channel, "substrate": name, "nominal_t_per_d": rate})

    def add_calibration(self, path: Path) -> None:
        calibration = read_calibration(path, [tank["name"] for tank in self.tanks])
        for tank in self.tanks:
            if kinetics := calibration.kinetics.get(tank["name"]):
                tank["kinetics"] = kinetics
        self._add_states(calibration.states, path)
        self.notes += calibration.notes

    def add_state(self, path: Path) -> None:
        """The first tank's from a CSV file, or every tank's from a plant JSON."""
        if path.suffix.lower() != ".json":
            self._add_states({self.tanks[0]["name"]: read_state(path)}, path)
        elif states := read_plant(path).states:
            self._add_states(states, path)
        else:
            raise InputError(f"{path}: no digester has an adm1_state.")

    def tables(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in ("name", "tanks", "feeds", "substrates")}

    def _add_states(self, states: dict[str, list[float]], path: Path) -> None:
        self.states |= {tank: named_state(x, f"{path}, {tank}") for tank, x in states.items()}

    def _add_substrate(self, text: str) -> str:
        path = Path(text)
        if not path.suffix:
            raise InputError(
                f"The library has no {text!r}. Give a substrate file, or one of "
                f"{', '.join(library_names())}."
            )
        name, table = as_name(path.stem), read_substrate(path)
        # A table under a library's name would change every feed of that name.
        while name in library_names() or self.substrates.get(name, table) != table:
            name = f"own_{name}"
        self.substrates[name] = table
        return name


def _split_rate(feed: str, slot_t_per_d: float | None) -> tuple[str, float]:
    substrate, given, rate = feed.rpartition("=")
    if not given and slot_t_per_d is not None:
        return feed.strip(), slot_t_per_d
    try:
        return substrate.strip(), float(rate if given else "")
    except ValueError:
        raise InputError(
            f"The feed {feed!r} has no rate. Give it in t/d, as in cattle_manure=12.5."
        ) from None
