"""A plant's node without the network or a clock: messages in, jobs out, outputs in the outbox."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from digesta.bridge import outbox
from digesta.bridge.intake import Intake, Receipt, Ticket
from digesta.bridge.jobs import Job, Result
from digesta.bridge.messages import Message
from digesta.bridge.metrics import PlantMetrics
from digesta.bridge.planning import Planner
from digesta.bridge.progress import Progress
from digesta.bridge.recording import Recorder
from digesta.bridge.retention import Retention
from digesta.bridge.store_files import open_store
from digesta.formats.plant_file import PlantFile


class Ledger:
    """Every method blocks on the disk. Metrics count only what has been committed."""

    def __init__(
        self,
        config: PlantFile,
        layout: str,
        path: Path,
        metrics: PlantMetrics,
        damaged: bool = False,
    ) -> None:
        self.store = store = open_store(path, Progress(layout, config.step_ms), damaged)
        self._metrics = metrics
        self._intake, self._retention = Intake(config, store), Retention(config, store)
        self.planner = Planner(config.bus, store)
        try:
            outbox.keep_totals(store)
            self.recorder = Recorder(config, store)
            with store.transaction():  # The run has its name before anything is published.
                self._count_outbox()
        except BaseException:
            store.close()
            raise

    def take(self, messages: Sequence[Message], ticket: Ticket, clock_trusted: bool = True) -> None:
        self._retention.prune()
        with self._metrics.commit_seconds.time():
            self._count(self._intake.take(messages, ticket, clock_trusted))

    def release_held(self, now_ms: int) -> None:
        while receipt := self._intake.release(now_ms):
            self._count(receipt)

    def commit(self, job: Job, results: Sequence[Result]) -> None:
        self._retention.prune()
        with self._metrics.commit_seconds.time():
            kinds = self.recorder.commit(job, results)
        for kind, count in kinds.items():
            self._metrics.steps[kind].inc(count)
        self._count_outbox()

    def exchange(self, delivered: Sequence[int], paused_topics: Iterable[str]) -> list[outbox.Row]:
        """Forget the outbox rows that the broker has taken, and give the next."""
        if delivered:
            outbox.remove(self.store, delivered)
            self._count_outbox()
        return outbox.waiting(self.store, tuple(paused_topics))

    def note_connection(self, session_present: bool) -> None:
        lost = self.store.progress.has_session and not session_present
        with self.store.transaction() as progress:
            progress.has_session = True
        self.store.faults["session_lost"] += lost

    def end_stream(self) -> None:
        with self.store.transaction() as progress:
            progress.ended = True

    def report_faults(self) -> None:
        while self.store.faults:
            self._metrics.fault(*self.store.faults.popitem())

    def _count(self, receipt: Receipt) -> None:
        for key, count in receipt.inputs.items():
            self._metrics.inputs[key].inc(count)
        for reason, count in receipt.rejected.items():
            self._metrics.rejected[reason].inc(count)

    def _count_outbox(self) -> None:
        self._metrics.outbox.set(outbox.count(self.store))
