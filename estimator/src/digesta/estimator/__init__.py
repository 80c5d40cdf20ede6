"""The digester's estimator: timestamped readings in, hidden states with error bands out."""

from digesta.estimator.belief import Belief
from digesta.estimator.estimate import Estimate
from digesta.estimator.estimator import Estimator
from digesta.estimator.readings import Batch, Dose, Reading, group_steps
from digesta.estimator.variants import Variant

__all__ = ["Batch", "Belief", "Dose", "Estimate", "Estimator", "Reading", "Variant", "group_steps"]
