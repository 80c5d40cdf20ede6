"""The twin experiment with a node in the loop: readings go out, and estimates come back."""

from collections.abc import Callable, Iterable, Iterator
from math import inf

from digesta.base.errors import InputError
from digesta.bridge.outputs import Fields
from digesta.bridge.publisher import Publisher
from digesta.estimator import Estimate
from digesta.estimator.layout import Layout
from digesta.formats.plant_file import PlantFile
from digesta.simulator.truth import Moment
from digesta.twin.experiment import Run
from digesta.twin.track import Recorder, Truth


class LiveTwin:
    def __init__(
        self,
        config: PlantFile,
        moments: Iterable[Moment],
        on_step: Callable[[Moment, Estimate], object] = lambda *_: None,
    ) -> None:
        self._config, self._planned, self._on_step = config, moments, on_step
        self._layout = Layout(config)
        self._recorder = Recorder(self._layout)
        self.answered: list[Moment] = []
        """Estimates sent while the connection was down are missed, and their steps not scored."""

    async def drive(self, speed_up: float = inf) -> None:
        await Publisher(self._config, self._moments, speed_up, self._record).run()

    def result(self) -> Run:
        return Run(self._config, [self._recorder.track()], Truth.of(self._config, self.answered))

    def _moments(self, layout: Fields) -> Iterator[Moment]:
        if layout["layout"] != self._layout.fingerprint:
            raise InputError(
                f"The node of {self._config.name} estimates other states than the twin expects. "
                "Give both the same plant file."
            )
        return iter(self._planned)

    def _record(self, moment: Moment, estimate: Estimate) -> None:
        self.answered.append(moment)
        self._recorder.add(estimate)
        self._on_step(moment, estimate)
