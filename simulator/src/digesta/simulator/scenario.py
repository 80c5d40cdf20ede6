"""What happens to a simulated plant. Each field is the command line's flag of the same name."""

from typing import Any

from pydantic import Field, InstanceOf, ValidationError

from digesta.base.errors import InputError
from digesta.formats.plant_file import PlantFile
from digesta.formats.section import Section
from digesta.simulator.faults import Fault, LoadChange


class Flags(Section):
    """Settings that refuse an impossible value by the name of its flag."""

    def __init__(self, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            mistake = error.errors()[0]
            remedy = mistake["msg"].replace("Input should", "it should")
            if not mistake["loc"]:
                raise InputError(remedy.removeprefix("Value error, ")) from None
            flag = str(mistake["loc"][0]).replace("_", "-")
            raise InputError(f"--{flag} is {mistake['input']}: {remedy}.") from None


class Scenario(Flags):
    seed: int = Field(42, ge=0)
    warmup_days: float = Field(30, ge=0, le=3650)
    substrate_noise_relative: float = Field(0.10, ge=0, le=1)
    """The σ of each feed about its planned rate, drawn anew on each step."""
    kinetic_mismatch: float = Field(0.0, ge=0, le=2)
    """The σ of the logarithm of each true kinetic constant about the plant file's."""
    ph_drift_per_day: float = Field(0.0, ge=-1, le=1)
    load_changes: tuple[LoadChange, ...] = ()
    faults: tuple[InstanceOf[Fault], ...] = ()

    def check(self, config: PlantFile) -> None:
        for fault in self.faults:
            fault.check(config)

    def described(self) -> dict[str, Any]:
        """Plain values for a report, with faults and load changes as they are typed."""
        return {
            name: list(map(str, value)) if isinstance(value, tuple) else value
            for name, value in self
        }

    def load_on(self, day: float) -> float:
        begun = [change for change in self.load_changes if change.day <= day]
        return max(begun, key=lambda change: change.day).factor if begun else 1.0

    def faults_on(self, day: float) -> list[Fault]:
        return [fault for fault in self.faults if fault.acts_on(day)]
