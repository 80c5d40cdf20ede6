"""Between the filter's estimates, step by step, and the neural estimators' bands.

The filter runs beside each of those. It screens the readings, gives the diagnostics and the
beliefs, and stands in where the other is unfounded.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import structlog
from scipy.special import ndtr

from digesta.base.times import rfc3339
from digesta.estimator import Batch, Belief, Estimate, Estimator
from digesta.neural.quantities import KINETIC_FACTORS, QUANTITY, Band, Course
from digesta.plant import N_STATES


def band_from(estimator: Estimator, estimates: Sequence[Estimate]) -> Band:
    layout, shape = estimator.layout, (2, len(estimator.config.tanks), -1, len(estimates))
    states = np.array([(e.mean[: layout.n_states], e.std[: layout.n_states]) for e in estimates])
    outputs = np.array([[e.derived[name] for name in layout.derived_names] for e in estimates])
    parts = np.moveaxis(states, 0, -1).reshape(shape), outputs.T.reshape(shape)
    return Band(*np.concatenate(parts, axis=2))


def with_band(
    estimator: Estimator, estimates: Sequence[Estimate], band: Band
) -> Iterator[Estimate]:
    """The estimates with other states and outputs, and the chance of the limit that follows."""
    layout, limits, rows = estimator.layout, estimator.config.limits, len(estimates)
    both = np.array(band)
    states = both[:, :, :N_STATES].reshape(2, -1, rows).T
    outputs = both[:, :, N_STATES:].reshape(2, -1, rows).T.tolist()
    ratio, ratio_std = both[:, :, QUANTITY[limits.ratio]] + 1e-9
    chances = ndtr(np.log(ratio / limits.fos_tac) * ratio / ratio_std).max(axis=0).tolist()
    for estimate, own, derived, chance in zip(estimates, states, outputs, chances, strict=True):
        mean, std = estimate.mean.copy(), estimate.std.copy()
        mean[: layout.n_states], std[: layout.n_states] = own.T
        named = zip(layout.derived_names, derived, strict=True)
        yield replace(
            estimate,
            mean=mean,
            std=std,
            derived={**estimate.derived, **{name: (x, x_std) for name, (x, x_std) in named}},
            probabilities={**estimate.probabilities, "p_above_limit": chance},
        )


def with_course(
    estimator: Estimator, estimates: Sequence[Estimate], course: Course
) -> Iterator[Estimate]:
    """The same, and with other kinetics where the filter estimates them."""
    places = np.array([estimator.layout.index.get(name, -1) for name in KINETIC_FACTORS])
    rows, factors = places[places >= 0], np.exp(course.log_kinetics[places >= 0])
    stds = factors * course.log_kinetics_std[places >= 0]
    for step, estimate in enumerate(with_band(estimator, estimates, course.band)):
        estimate.mean[rows], estimate.std[rows] = factors[:, step], stds[:, step]
        yield estimate


def noted(batches: Iterable[Batch], known: list[Batch]) -> Iterator[Batch]:
    """The batches, each added to `known` as it passes."""
    for batch in batches:
        known.append(batch)
        yield batch


def stood_in(
    steps: Iterable[tuple[Belief, Estimate]], flag: str, reason: str
) -> Iterator[tuple[Belief, Estimate]]:
    for number, (belief, estimate) in enumerate(steps):
        if number == 0:
            log = structlog.get_logger()
            log.warning("the UKF stands in", since=rfc3339(estimate.t_ms), flag=flag, why=reason)
        yield belief, replace(estimate, flags=(*estimate.flags, flag))
