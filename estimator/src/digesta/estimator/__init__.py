"""The digester's estimator: timestamped readings in, hidden states with error bands out."""

from digesta.estimator.belief import Belief
from digesta.estimator.components import InputSpec, build_filter_components, build_ukf
from digesta.estimator.estimate import Estimate
from digesta.estimator.estimator import Estimator
from digesta.estimator.preparing import prepare
from digesta.estimator.readings import Batch, Dose, Reading, group_steps
from digesta.estimator.smoothing import smooth
from digesta.estimator.variants import Variant

__all__ = [
    "Batch",
    "Belief",
    "Dose",
    "Estimate",
    "Estimator",
    "InputSpec",
    "Reading",
    "Variant",
    "build_filter_components",
    "build_ukf",
    "group_steps",
    "prepare",
    "smooth",
]
