"""What a worker does: a pure function from a belief and some steps' inputs to their results."""

import pickle
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from digesta.base.errors import NumericalError
from digesta.bridge.progress import CHECKPOINT_STEPS
from digesta.estimator import Belief, Estimator
from digesta.estimator.advice import Advice, feed_advice
from digesta.estimator.belief import lower_triangle_bytes
from digesta.estimator.estimate import Estimate
from digesta.estimator.readings import Batch


class Job(NamedTuple):
    run: str
    belief: bytes | None
    batches: tuple[Batch, ...]
    lethal_steps: Collection[int] = ()


class Result(NamedTuple):
    estimate: Estimate
    mean: bytes
    chol: bytes
    """The lower triangle, row by row. Both are little-endian float64, in filter coordinates."""
    checkpoint: bytes | None


@lru_cache(maxsize=1024)
def estimator_of(pickled_config: bytes) -> Estimator:
    """The plant file comes from the parent process, as bytes so that it can be a cache key."""
    return Estimator(pickle.loads(pickled_config))


def run_job(pickled_config: bytes, job: Job) -> list[Result]:
    return list(results(estimator_of(pickled_config), job))


def run_advice(pickled_config: bytes, belief: bytes) -> Advice:
    return feed_advice(estimator_of(pickled_config), Belief.from_bytes(belief))


def results(estimator: Estimator, job: Job) -> Iterator[Result]:
    checkpoint_ms = CHECKPOINT_STEPS * estimator.config.step_ms
    for belief, estimate in run_steps(estimator, job.belief, job.batches, job.lethal_steps):
        mean, chol = belief.moments()
        keep = estimate.t_ms % checkpoint_ms == 0 or estimate.t_ms == job.batches[-1].t_ms
        yield Result(
            estimate,
            mean.astype("<f8").tobytes(),
            lower_triangle_bytes(chol),
            belief.to_bytes() if keep else None,
        )


def run_steps(
    estimator: Estimator, start: bytes | None, batches: Iterable[Batch], lethal: Collection[int]
) -> Iterator[tuple[Belief, Estimate]]:
    belief = None if start is None else Belief.from_bytes(start)
    for batch in batches:
        belief, estimate = _surviving_step(estimator, belief, batch, batch.t_ms in lethal)
        yield belief, estimate


def _surviving_step(
    estimator: Estimator, belief: Belief | None, batch: Batch, is_lethal: bool
) -> tuple[Belief, Estimate]:
    """The estimator handles its own failures. Should one escape, the stream must still go on."""
    attempts = [
        (belief, batch, ()),
        (belief, Batch(batch.t_ms), ("step_failed",)),
        (None, Batch(batch.t_ms), ("step_failed", "filter_reset")),
    ]
    for start, inputs, flags in attempts[is_lethal:]:
        try:
            after, estimate = estimator.step(start, inputs)
        except (ArithmeticError, ValueError):
            continue
        if np.isfinite(estimate.mean).all() and np.isfinite(estimate.std).all():
            return after, replace(estimate, flags=tuple(dict.fromkeys(estimate.flags + flags)))
    raise NumericalError("the plant's prior cannot be built")
