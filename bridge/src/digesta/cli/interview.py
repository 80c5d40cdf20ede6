"""The questions of `digesta init`. Without a terminal, each takes its default."""

import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import typer

from digesta.base.errors import InputError
from digesta.estimator.known_states import settling_notes
from digesta.estimator.tolerance import fitting_tolerance
from digesta.formats.new_plant import NewPlant
from digesta.formats.plant_file import PlantFile, parse_plant
from digesta.formats.plant_template import plant_text
from digesta.formats.substrates import library_names

EXAMPLE_FEEDS = ["maize_silage_milk_ripeness=10", "cattle_manure=10"]


@dataclass(frozen=True)
class Answers:
    """What the options have answered already."""

    name: str | None = None
    volume_m3: float | None = None
    temperature_c: float | None = None
    feeds: list[str] = field(default_factory=list)
    step_minutes: float | None = None
    zone: str | None = None
    ph: float | None = None
    fos_mg_l: float | None = None
    tac_mg_l: float | None = None
    nh4_n_mg_l: float | None = None
    source: Path | None = None
    calibration: Path | None = None
    state: Path | None = None

    @property
    def files(self) -> list[Path | None]:
        substrates = (Path(feed.partition("=")[0]) for feed in self.feeds)
        return [self.source, self.calibration, self.state, *substrates]


def interviewed(given: Answers) -> str:
    """The text of a plant file that is known to be valid."""
    plant = _tanks(given)
    if given.feeds or not _can_ask():
        plant.add_feeds(given.feeds or ([] if given.source else EXAMPLE_FEEDS))
    else:
        _ask_feeds(plant)
    if given.calibration is not None:
        plant.add_calibration(given.calibration)
    if given.state is not None:
        plant.add_state(given.state)
    history = {
        "ph": _ask("A recent pH", given.ph),
        "fos_mg_l": _ask("A recent FOS, mg/L", given.fos_mg_l),
        "tac_mg_l": _ask("A recent TAC, mg/L", given.tac_mg_l),
        "nh4_n_mg_l": _ask("A recent ammonium nitrogen, mg/L", given.nh4_n_mg_l),
        "states": plant.states,
    }
    zone = _ask("The time zone of its logs, such as Europe/Berlin", given.zone, kind=str)
    tables: dict[str, Any] = {
        "step_minutes": 60 if given.step_minutes is None else given.step_minutes,
        "history": {key: value for key, value in history.items() if value is not None},
        "log": {"zone": zone} if zone else {},
    }
    config = parse_plant(plant.tables() | tables, "The new plant file")
    # An imported plant is a model of its own, which only laboratory values may correct.
    if given.source is None or tables["history"].keys() - {"states"}:
        _fit_tolerance(plant, config)
    for note in [*plant.notes, *settling_notes(config), *_placeholders(given)]:
        typer.echo(note, err=True)
    return plant_text(plant.tables() | tables)


def _fit_tolerance(plant: NewPlant, config: PlantFile) -> None:
    tolerance = fitting_tolerance(config)
    for tank in plant.tanks:
        tank["ammonia_tolerance"] = tolerance
    if tolerance > 1:
        plant.notes.append(f"An ammonia_tolerance of {tolerance:g} fits this plant best.")


def _tanks(given: Answers) -> NewPlant:
    if given.source is None:
        return NewPlant.one_tank(
            _ask("The plant's name", given.name, "plant", str),
            _ask("The digester's liquid volume, m³", given.volume_m3, 1000.0),
            _ask("Its temperature, °C", given.temperature_c, 38.0),
        )
    if given.volume_m3 is not None or given.temperature_c is not None:
        raise InputError("--from gives the tanks. Leave --volume and --temperature out.")
    plant = NewPlant.imported(given.source)
    plant.name = given.name or plant.name
    return plant


def _ask_feeds(plant: NewPlant) -> None:
    typer.echo(f"Name each substrate's file, or one of: {', '.join(library_names())}", err=True)
    feeds = [_ask_substrate(f"The substrate fed at {rate:g} t/d") for rate in plant.slots_t_per_d]
    while not plant.slots_t_per_d and (
        substrate := _ask_substrate(
            "Another substrate (Enter if none)" if feeds else "A substrate", bool(feeds)
        )
    ):
        feeds.append(f"{substrate}={typer.prompt('Its usual rate, t/d', type=float, err=True)}")
    plant.add_feeds(feeds)


def _ask_substrate(question: str, optional: bool = False) -> str:
    while True:
        answer = typer.prompt(question, "" if optional else None, show_default=False, err=True)
        if (
            not (answer := str(answer).strip())
            or answer in library_names()
            or Path(answer).is_file()
        ):
            return answer
        typer.echo(f"{answer!r} is neither in the library nor a file.", err=True)


def _ask(question: str, given: Any, default: Any = None, kind: type = float) -> Any:
    if given is not None or not _can_ask():
        return default if given is None else given
    hint = "Enter if unknown" if default is None else default
    while answer := typer.prompt(f"{question} [{hint}]", "", show_default=False, err=True).strip():
        try:
            return kind(answer)
        except ValueError:
            typer.echo(f"{answer!r} is no number. Write it as in 7.5 or 11000.", err=True)
    return default


def _can_ask() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


def _placeholders(given: Answers) -> list[str]:
    answers = {"volume": given.volume_m3, "temperature": given.temperature_c}
    missing = [key for key, value in (answers | {"feeds": given.feeds}).items() if not value]
    if given.source or _can_ask() or not missing:
        return []
    return [f"These are only examples, so put in your own: {', '.join(missing)}."]
