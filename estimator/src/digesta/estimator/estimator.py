"""The step: (belief, a batch of readings) → (belief, estimate), as a pure function."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from digesta.base.arrays import Array
from digesta.base.errors import InputError, NumericalError
from digesta.estimator.belief import Belief
from digesta.estimator.estimate import Estimate, Innovation
from digesta.estimator.intake import Intake
from digesta.estimator.layout import Layout
from digesta.estimator.pieces import Observation, Piece
from digesta.estimator.plausibility import Plausibility
from digesta.estimator.prior import perturbed_start, simulated_prior
from digesta.estimator.process import Process
from digesta.estimator.readings import Batch
from digesta.estimator.steady_start import SteadyStart
from digesta.estimator.summary import Summariser
from digesta.estimator.upsets import TAIL_DOF, Upsets
from digesta.estimator.variants import PlantFilter, Variant
from digesta.filtering.mixture import Hypothesis, log_total, mixed, simplify, weights_of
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
        self._steady_start = SteadyStart(config, self.layout)
        self._plausibility = Plausibility(self.layout)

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
        first = belief.t_ms is None
        if not first and batch.t_ms - self.config.step_ms != belief.t_ms:
            raise InputError(
                f"The step that ends at {batch.t_ms} ms does not follow the belief at "
                f"{belief.t_ms} ms. Make the batches with group_steps."
            )
        given = self.intake.cut(belief.memory, batch, first)
        pieces, flags, noise, steady = given.pieces, given.flags, None, None
        if first:
            self._steady_start.begin(given.memory, pieces[-1], batch.t_ms)
        else:
            noise = self.process.step_noise(given.reopened)
            if steady := self._steady_start.step(given.memory, pieces, noise, batch.t_ms):
                pieces, noise = steady.pieces, steady.noise
        with np.errstate(all="ignore"):
            known = belief.mixture or simulated_prior(self.config, self.process, pieces[-1])
            before = known if first else self.upsets.branch(known, batch.t_ms)
            outcomes = self._filter(before, pieces, noise)
            if not outcomes:
                flags, steady = (*flags, "step_failed", "filter_reset"), None
                pieces = (pieces[-1]._replace(days=0.0, observations=()),)
                prior = simulated_prior(self.config, self.process, pieces[0])
                outcomes = self._filter(prior, pieces, None)
            filtered, surprises = zip(*outcomes, strict=True)
            after = [
                hypothesis._replace(log_weight=hypothesis.log_weight + self._evidence(surprise))
                for hypothesis, surprise in outcomes
            ]
            mixture = simplify([steady.measured(h) for h in after] if steady else after)
            summary = self.summariser.summarise(mixture, pieces[-1])

        flags += self._plausibility.flags(mixture[0].gaussian.mean)
        observations = [item for piece in pieces for item in piece.observations]
        estimate = Estimate(
            batch.t_ms,
            summary.mean,
            summary.std,
            summary.derived,
            probabilities={"p_above_limit": summary.p_above_limit}
            | self.upsets.probabilities(mixture),
            nis=float(weights_of(after) @ [surprise.nis for surprise in surprises]),
            dof=len(observations),
            innovations=self._innovations(observations, weights_of(filtered), surprises),
            dropped=given.dropped,
            flags=flags if observations else (*flags, "predicted"),
            alarms=given.alarms,
            log_likelihood=log_total(after) - log_total(filtered),
        )
        return Belief(mixture, batch.t_ms, given.memory), estimate

    def _filter(
        self, mixture: Sequence[Hypothesis], pieces: Sequence[Piece], noise: Noise | None
    ) -> list[tuple[Hypothesis, Surprise]]:
        """Each hypothesis after the step, at its old weight. One that fails is left out."""
        observations = [item for piece in pieces for item in piece.observations]
        readings = np.array([observation.value for observation in observations])
        huber_sigma, outcomes = self.config.filter.huber_sigma, []
        for hypothesis in mixture:
            try:
                prediction = self.filter.predict(hypothesis.gaussian, pieces, noise)
                noise_std = self.process.sensors.noise_std(observations, prediction.joint.mean)
                after, surprise = self.filter.update(prediction, readings, noise_std, huber_sigma)
            except NumericalError:
                continue
            outcomes.append((hypothesis._replace(gaussian=after), surprise))
        return outcomes

    def _evidence(self, surprise: Surprise) -> float:
        heavy_tails = self.config.filter.model_errors
        return surprise.student_t(TAIL_DOF) if heavy_tails else surprise.log_likelihood

    def _innovations(
        self, observations: Sequence[Observation], weights: Array, surprises: Sequence[Surprise]
    ) -> tuple[Innovation, ...]:
        means, stds = zip(*(surprise[:2] for surprise in surprises), strict=True)
        predicted, std = mixed(weights, means, stds)
        gated = surprises[int(weights.argmax())].gated
        columns = zip(observations, predicted.tolist(), std.tolist(), gated.tolist(), strict=True)
        return tuple(
            Innovation(self.config.sensors[item.sensor].name, item.t_ms, item.value, *rest)
            for item, *rest in columns
        )
