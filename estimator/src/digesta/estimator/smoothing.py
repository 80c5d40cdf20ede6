"""Estimates that use the readings after each step too, for looking back at a log."""

import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from math import exp
from typing import IO, Any, NamedTuple

import numpy as np

from digesta.estimator.belief import Belief
from digesta.estimator.estimate import Estimate
from digesta.estimator.estimator import Estimator
from digesta.estimator.pieces import Piece, observations_of
from digesta.estimator.readings import Batch
from digesta.filtering.gaussian import Gaussian
from digesta.filtering.mixture import Hypothesis, weights_of
from digesta.filtering.smoother import Smoothed, Step
from digesta.filtering.unscented import Noise, Surprise
from digesta.formats.plant_file import PlantFile

SEGMENT_STEPS = 64
"""Only this many steps are in memory at a time. The rest wait in a temporary file."""


def smooth(
    config: PlantFile,
    batches: Iterable[Batch],
    belief: Belief | None = None,
    track: Callable[[Sequence[int]], Iterable[int]] = iter,
) -> Iterator[Estimate]:
    """An estimate for each batch, in time order. NIS, innovations and flags are the filter's.

    The filter runs forward and leaves checkpoints. From the last to the first, each segment is
    then run again and smoothed. `track` wraps that pass, for a progress bar.
    """
    estimator, batches = _Recorder(config), iter(batches)
    with tempfile.TemporaryFile() as file:
        checkpoints = []
        while segment := list(islice(batches, SEGMENT_STEPS)):
            checkpoints.append(_put(file, (belief, segment)))
            for batch in segment:
                belief, _ = estimator.step(belief, batch)

        later, results = None, []
        for position in track(checkpoints[::-1]):
            estimates = []
            for record in reversed(estimator.records(*_get(file, position))):
                later = later or Smoothed.last(record.after[0].gaussian)
                estimates.append(estimator.described(record, later.gaussian()))
                later = estimator.step_back(record, later)
            results.append(_put(file, estimates[::-1]))

        for position in reversed(results):
            yield from _get(file, position)


def _put(file: IO[bytes], content: object) -> int:
    position = file.seek(0, 2)
    pickle.dump(content, file, pickle.HIGHEST_PROTOCOL)
    return position


def _get(file: IO[bytes], position: int) -> Any:
    file.seek(position)
    return pickle.load(file)


class _Line(NamedTuple):
    """One hypothesis on its way through one step."""

    start: Hypothesis
    end: Hypothesis
    surprise: Surprise


class _Record(NamedTuple):
    before: Sequence[Hypothesis]
    after: Sequence[Hypothesis]
    estimate: Estimate
    pieces: Sequence[Piece]
    noise: Noise | None
    lines: list[_Line]


class _Recorder(Estimator):
    """The estimator, which also keeps what each hypothesis went through in the latest step."""

    def _filter(
        self, mixture: Sequence[Hypothesis], pieces: Sequence[Piece], noise: Noise | None
    ) -> list[tuple[Hypothesis, Surprise]]:
        one = super()._filter
        lines = [_Line(start, *out) for start in mixture for out in one([start], pieces, noise)]
        self._latest = pieces, noise, lines
        return [(line.end, line.surprise) for line in lines]

    def records(self, belief: Belief | None, batches: Sequence[Batch]) -> list[_Record]:
        records, before = [], belief.mixture if belief else ()
        for after, estimate in self.run(batches, belief):
            records.append(_Record(before, after.mixture, estimate, *self._latest))
            before = after.mixture
        return records

    def described(self, record: _Record, smoothed: Gaussian) -> Estimate:
        mixture = (Hypothesis(0.0, smoothed),)
        with np.errstate(all="ignore"):
            summary = self.summariser.summarise(mixture, record.pieces[-1])
        chances = {"p_above_limit": summary.p_above_limit} | self.upsets.probabilities(mixture)
        return replace(
            record.estimate,
            mean=summary.mean,
            std=summary.std,
            derived=summary.derived,
            probabilities=chances,
        )

    def step_back(self, record: _Record, later: Smoothed) -> Smoothed | None:
        """None where the filter started or was reset: no reading tells of the time before."""
        if record.noise is None:
            return None
        # Of two hypotheses that were merged, the likelier is the nearer to the result.
        line = min(record.lines, key=lambda line: _distance(line.end.gaussian, later.filtered))
        readings = [item.value for item in observations_of(record.pieces)]
        move = partial(self.process.move, pieces=record.pieces)
        start, noise_chol = line.start.gaussian, line.surprise.noise_chol
        step = Step(start, move, record.noise, np.array(readings), noise_chol)
        with np.errstate(all="ignore"):
            earlier = later.before(step, self.filter.parts.rule)
        return earlier.onto(_parent(line.start, record.before).gaussian)


def _distance(one: Gaussian, other: Gaussian) -> float:
    gaps = np.hypot(one.mean - other.mean, one.std - other.std)
    return float(np.linalg.norm(gaps / (other.std + 1e-12)))


def _parent(branch: Hypothesis, mixture: Sequence[Hypothesis]) -> Hypothesis:
    """The hypothesis of the last step from which one of this step has most of its weight."""
    nearest = min(mixture, key=lambda hypothesis: _distance(hypothesis.gaussian, branch.gaussian))
    if nearest.gaussian is branch.gaussian or not branch.label:
        return nearest
    # An upset joins its earlier self with a new onset, which came from the likeliest hypothesis.
    for hypothesis, weight in zip(mixture, weights_of(mixture), strict=True):
        if hypothesis.label == branch.label and 0.5 < weight / exp(branch.log_weight) <= 1:
            return hypothesis
    return mixture[0]
