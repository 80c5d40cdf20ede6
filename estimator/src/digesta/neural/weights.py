"""A trained observer as a file: NumPy arrays and one JSON header in a zip, with no pickle."""

import hashlib
import json
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from digesta.base.arrays import Array
from digesta.base.errors import InputError
from digesta.formats.plant_file import PlantFile
from digesta.neural.baseline import WarmUp

FORMAT_VERSION = 1
MAX_BYTES = 64 << 20
SHIPPED = Path(__file__).with_name("benchmark.npz")
_RETRAIN = "`digesta train --config plant.toml --out observer.npz` makes weights for a plant."
# Where a channel's readings come from, and when they are refused, does not matter to the weights.
_FEED_KEYS = {"name", "model", "nominal_t_per_d", "error_relative"}
_SENSOR_KEYS = {"name", "measures", "feed", "tanks", "unit", "std", "std_relative", "kind"}


class Header(BaseModel, frozen=True):
    version: Literal[1] = 1
    plant: str
    fingerprint: dict[str, str]
    width: int = Field(ge=1, le=1024)
    warm_up: WarmUp
    days: float
    """The length of the runs that it was trained on."""
    ranges: dict[str, tuple[float, float]]
    omega: dict[str, float] = Field(default_factory=dict)
    """The filter's weight in each block of the fusion."""
    training: dict[str, float] = Field(default_factory=dict)
    """The settings that made it."""


@dataclass(frozen=True)
class Weights:
    header: Header
    arrays: tuple[Array, ...]
    band_factors: Array
    """(tanks, quantities): what calibration multiplies each σ by."""

    def write(self, file: IO[bytes]) -> None:
        header = np.array(self.header.model_dump_json())
        np.savez_compressed(file, *self.arrays, header=header, band_factors=self.band_factors)

    def check(self, config: PlantFile, source: str = "The weights") -> None:
        own = self.header.fingerprint
        if others := [
            part for part, value in fingerprint(config).items() if own.get(part) != value
        ]:
            raise InputError(
                f"{source}: trained for {self.header.plant!r}, and {config.name!r} differs "
                f"from it in its {', '.join(others)}. {_RETRAIN} Give them with --weights."
            )


def fingerprint(config: PlantFile) -> dict[str, str]:
    """A hash of each part of a plant file that an observer depends on."""
    plant = config.plant()

    def rounded(*arrays: Array) -> list[str]:
        return [f"{value:.5g}" for values in arrays for value in values.flat]

    parts: Mapping[str, Any] = {
        "tanks": [
            rounded(plant.constants, plant.kinetics),
            [(tank.name, tank.feed_share, tank.follows) for tank in plant.tanks],
        ],
        "substrates": rounded(plant.supply(np.eye(len(config.feeds)))),
        "feeds": [feed.model_dump(include=_FEED_KEYS) for feed in config.feeds],
        "sensors": [sensor.model_dump(include=_SENSOR_KEYS) for sensor in config.sensors],
        "step": config.step_ms,
    }
    return {
        part: hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
        for part, value in parts.items()
    }


def load_weights(config: PlantFile, path: str | Path | None = None) -> Weights:
    """With no path, those that come with digesta, which suit the example `benchmark`."""
    try:
        weights = _read(Path(path or SHIPPED))
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}. {_RETRAIN}") from None
    except (zipfile.BadZipFile, zlib.error, ValueError, KeyError, TypeError, EOFError):
        raise InputError(f"{path} is damaged, or holds no observer. {_RETRAIN}") from None
    weights.check(config, str(path or "The built-in weights"))
    return weights


def _read(path: Path) -> Weights:
    with zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
            raise ValueError("too large")
    with np.load(path, allow_pickle=False) as stored:
        header = json.loads(str(stored["header"]))
        if header["version"] != FORMAT_VERSION:
            raise InputError(
                f"{path} has format version {header['version']}, and this digesta reads "
                f"{FORMAT_VERSION}. {_RETRAIN}"
            )
        arrays = tuple(stored[f"arr_{index}"] for index in range(len(stored) - 2))
        weights = Weights(Header.model_validate(header), arrays, stored["band_factors"])
    if not all(np.isfinite(values).all() for values in (*arrays, weights.band_factors)):
        raise ValueError("not finite")
    return weights
