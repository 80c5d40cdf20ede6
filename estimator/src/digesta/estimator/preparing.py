"""Compilation ahead of time."""

from digesta.estimator.estimator import Estimator
from digesta.estimator.readings import Batch, Reading
from digesta.formats.plant_file import load_example


def prepare() -> None:
    """Compile or load all that a step runs, so that workers started later find it ready."""
    config = load_example("simple")
    small = config.filter.model_copy(update={"prior_members": 256})
    estimator = Estimator(config.model_copy(update={"filter": small}))
    belief = None
    for t_ms in (0, config.step_ms):
        belief, _ = estimator.step(belief, Batch(t_ms, (Reading(t_ms, "ph", 7.4),)))
