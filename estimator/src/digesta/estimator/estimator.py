"""The step: (belief, a batch of readings) → (belief, estimate), as a pure function."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from digesta.base.arrays import Array
from digesta.base.errors import InputError, NumericalError
from digesta.estimator.bank import Weighed, forget_rivals, thin, weigh
from digesta.estimator.belief import Belief
from digesta.estimator.estimate import Estimate
from digesta.estimator.intake import Intake
from digesta.estimator.layout import Layout
from digesta.estimator.noise import StepNoise
from digesta.estimator.pieces import Piece, StepInput, observations_of
from digesta.estimator.plausibility import Plausibility
from digesta.estimator.prior import perturbed_start, simulated_prior
from digesta.estimator.process import Process
from digesta.estimator.readings import Batch
from digesta.estimator.sensors import noise_of
from digesta.estimator.steady_start import SteadyStart
from digesta.estimator.summary import Summariser
from digesta.estimator.upsets import Upsets
from digesta.estimator.variants import PlantFilter, Variant
from digesta.filtering.mixture import Hypothesis
from digesta.filtering.unscented import Noise, Surprise
from digesta.formats.plant_file import PlantFile


class Estimator:
    """A plant file, made ready to step. It holds nothing of any run."""

    def __init__(self, config: PlantFile, variant: Variant | None = None) -> None:
        self.config, self.layout = config, Layout(config)
        self.process, self.intake = Process(config, self.layout), Intake(config)
        self.filter = PlantFilter(config, self.process, variant or Variant())
        self.summariser = Summariser(self.filter.process, config.limits)
        self.upsets = Upsets(config, self.layout)
        self._noise = StepNoise(self.layout, config.step_ms)
        self._steady_start = SteadyStart(config, self.layout)
        self._plausibility = Plausibility(self.layout, config.sensors)

    def close(self) -> None:
        """Stop the workers, if the variant has any."""
        self.filter.close()

    def run(
        self, batches: Iterable[Batch], belief: Belief | None = None
    ) -> Iterator[tuple[Belief, Estimate]]:
        for batch in batches:
            belief, estimate = self.step(belief, batch)
            yield belief, estimate

    def belief_around(self, states: Array, relative_std: float, rng: np.random.Generator) -> Belief:
        """A start near known states, in place of the simulated prior."""
        return Belief((Hypothesis(0.0, perturbed_start(self.process, states, relative_std, rng)),))

    def step(self, belief: Belief | None, batch: Batch) -> tuple[Belief, Estimate]:
        """With no belief a run starts from the prior. A failure restarts it there, with a flag."""
        belief = belief or Belief(())
        if belief.t_ms is not None and batch.t_ms - self.config.step_ms != belief.t_ms:
            raise InputError(
                f"The step that ends at {batch.t_ms} ms does not follow the belief at "
                f"{belief.t_ms} ms. Make the batches with group_steps."
            )
        given = self.intake.cut(belief.memory, batch, first=belief.t_ms is None)
        with np.errstate(all="ignore"):
            piece, flags, weighed = self._advanced(belief, given, batch.t_ms)
            mixture = thin(weighed.mixture, given.memory, batch.t_ms)
            summary = self.summariser.summarise(mixture, piece)

        innovations, likeliest = weighed.innovations, mixture[0].gaussian.mean
        flags += self._plausibility.flags(likeliest, innovations, given.memory, batch.t_ms)
        estimate = Estimate(
            batch.t_ms,
            summary.mean,
            summary.std,
            summary.derived,
            probabilities={"p_above_limit": summary.p_above_limit}
            | self.upsets.probabilities(mixture),
            nis=weighed.nis,
            dof=len(innovations),
            innovations=innovations,
            dropped=given.dropped,
            flags=flags if innovations else (*flags, "predicted"),
            alarms=given.alarms,
        )
        return Belief(mixture, batch.t_ms, given.memory), estimate

    def _advanced(
        self, belief: Belief, given: StepInput, t_ms: int
    ) -> tuple[Piece, tuple[str, ...], Weighed]:
        """The step's last piece, its flags, and the bank after it."""
        pieces, noise, steady = given.pieces, None, None
        mixture: Sequence[Hypothesis] = belief.mixture or self._prior(pieces[-1])
        if belief.t_ms is None:
            self._steady_start.begin(given.memory, pieces[-1], t_ms)
        else:
            mixture = self.upsets.branch(mixture, t_ms)
            noise = self._noise.at(t_ms, given.reopened)
            if steady := self._steady_start.step(given.memory, pieces, noise, t_ms):
                pieces, noise = steady.pieces, steady.noise

        if not (outcomes := self._filter(mixture, pieces, noise)):
            start = pieces[-1]._replace(days=0.0, observations=())
            weighed = weigh(self.config, self._filter(self._prior(start), (start,), None), ())
            forget_rivals(given.memory)
            return start, (*given.flags, "step_failed", "filter_reset"), weighed
        weighed = weigh(self.config, outcomes, observations_of(pieces))
        if steady:
            weighed = weighed._replace(mixture=[steady.measured(h) for h in weighed.mixture])
        return pieces[-1], given.flags, weighed

    def _prior(self, first: Piece) -> Sequence[Hypothesis]:
        return simulated_prior(self.config, self.process, first)

    def _filter(
        self, mixture: Sequence[Hypothesis], pieces: Sequence[Piece], noise: Noise | None
    ) -> list[tuple[Hypothesis, Surprise]]:
        """Each hypothesis after the step, at its old weight. One that fails is left out."""
        measured = self.process.sensors.measured(observations_of(pieces))
        readings, huber_sigma, outcomes = measured[0], self.config.filter.huber_sigma, []
        for log_weight, belief, label in mixture:
            try:
                prediction = self.filter.predict(belief, pieces, noise)
                noise_chol = noise_of(measured, prediction.joint.mean)
                after, surprise = self.filter.parts.update(
                    prediction, readings, noise_chol, huber_sigma
                )
            except NumericalError:
                continue
            outcomes.append((Hypothesis(log_weight, after, label), surprise))
        return outcomes
