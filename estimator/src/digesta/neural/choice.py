"""The estimators by name. JAX is imported only once one that needs it is made."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from digesta.base.errors import InputError
from digesta.estimator import Estimator
from digesta.estimator.variants import Variant
from digesta.formats.plant_file import PlantFile
from digesta.neural.extra import require_extra

ESTIMATORS = ("ukf", "observer", "pinn", "fused")
_TRAINED = ("observer", "fused")


@dataclass(frozen=True)
class Choice:
    """Makes an estimator for a plant. It can be sent to a worker."""

    name: str
    weights: Path | None = None
    variant: Variant | None = None

    def __call__(self, config: PlantFile) -> Estimator:
        if self.name not in ESTIMATORS:
            raise InputError(f"--estimator is {self.name!r}. Use one of {', '.join(ESTIMATORS)}.")
        if self.name == "ukf":
            return Estimator(config, self.variant)
        if self.name == "pinn":
            from digesta.neural.pinn.estimator import PinnEstimator

            return PinnEstimator(config, self.variant)
        require_extra()
        from digesta.neural.estimators import FusedEstimator, ObserverEstimator
        from digesta.neural.weights import load_weights

        kind = FusedEstimator if self.name == "fused" else ObserverEstimator
        return kind(config, load_weights(config, self.weights), self.variant)


def choices(
    config: PlantFile, names: Sequence[str], weights: Path | None, variant: Variant | None = None
) -> dict[str, Choice]:
    """The named ones and then the filter, each made once so that a mistake shows before the run."""
    if weights is not None and not set(names) & set(_TRAINED):
        raise InputError("--weights is for --estimator observer or fused. Give one of them.")
    chosen = {name: Choice(name, weights, variant) for name in (*names, "ukf")}
    for choice in chosen.values():
        choice(config).close()
    return chosen
