"""The bank of hypotheses: each step's readings weigh them, and those that add little go."""

from collections.abc import Sequence
from typing import NamedTuple

from digesta.base.times import MS_PER_DAY
from digesta.estimator.estimate import Innovation
from digesta.estimator.pieces import Memory, Observation
from digesta.estimator.upsets import TAIL_DOF
from digesta.filtering.mixture import Hypothesis, mixed, normalised, simplify
from digesta.filtering.unscented import Surprise
from digesta.formats.plant_file import PlantFile

YOUNG_LOSS, OLD_LOSS = 0.005, 2.0
OLD_MS = 20 * MS_PER_DAY
"""What readings have not told apart in this time, they seldom will. So it merges more readily."""
_SPLIT_SINCE = ":split_since"


class Weighed(NamedTuple):
    """The hypotheses at their new weights, and how the whole bank foresaw the readings."""

    mixture: list[Hypothesis]
    innovations: tuple[Innovation, ...]
    nis: float


def weigh(
    config: PlantFile,
    outcomes: Sequence[tuple[Hypothesis, Surprise]],
    observations: Sequence[Observation],
) -> Weighed:
    """Each outcome is a hypothesis after the step, at its old weight."""
    heavy_tails, mixture = config.filter.model_errors, []
    for (log_weight, gaussian, label), surprise in outcomes:
        evidence = surprise.student_t(TAIL_DOF) if heavy_tails else surprise.log_likelihood
        mixture.append(Hypothesis(log_weight + evidence, gaussian, label))
    filtered, surprises = zip(*outcomes, strict=True)
    (before, _), (after, _) = normalised(filtered), normalised(mixture)
    nis = sum([weight * surprise.nis for weight, surprise in zip(after, surprises, strict=True)])

    predicted, std = mixed(before, [surprise[:2] for surprise in surprises])
    gated = surprises[before.index(max(before))].gated
    columns = zip(observations, predicted.tolist(), std.tolist(), gated.tolist(), strict=True)
    innovations = [
        Innovation(config.sensors[item.sensor].name, item.t_ms, item.value, *rest)
        for item, *rest in columns
    ]
    return Weighed(mixture, tuple(innovations), nis)


def thin(mixture: Sequence[Hypothesis], memory: Memory, t_ms: int) -> tuple[Hypothesis, ...]:
    """`memory` keeps since when the bank has held rivals. Standing upsets are none."""
    if sum([not hypothesis.label for hypothesis in mixture]) < 2:
        forget_rivals(memory)
        return simplify(mixture, YOUNG_LOSS)
    is_old = t_ms - memory.setdefault(_SPLIT_SINCE, t_ms) > OLD_MS
    return simplify(mixture, OLD_LOSS if is_old else YOUNG_LOSS)


def forget_rivals(memory: Memory) -> None:
    memory.pop(_SPLIT_SINCE, None)
