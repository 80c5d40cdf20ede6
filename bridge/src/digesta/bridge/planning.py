"""Which steps to compute next: new ones, or old ones again after late input."""

from digesta.bridge import watermark
from digesta.bridge.jobs import Job
from digesta.bridge.progress import NEVER, Progress
from digesta.bridge.store import Store
from digesta.estimator.readings import step_end_ms
from digesta.formats.bus_settings import Bus

JOB_STEPS = 32
LETHAL_STEPS_KEPT = 1000


class Planner:
    """Call it only while none of its jobs is out."""

    def __init__(self, bus: Bus, store: Store) -> None:
        self._coalesce_seconds, self._store = bus.coalesce_seconds, store
        self._late_since: float | None = None
        self._next_deep_ms = NEVER

    def next_job(self, now_seconds: float, most_steps: int = JOB_STEPS) -> Job | None:
        store = self._store
        if store.progress.marks:
            self._take_up_marks(now_seconds)
        progress = store.progress
        if progress.next_run_ms != NEVER and not (progress.pending_steps or progress.marks):
            with store.transaction() as progress:
                watermark.begin_run_after(store, progress, progress.watermark_ms)
        if not progress.pending_steps:
            return None
        start = store.checkpoint(progress.cursor_ms, progress.cursor_ms)
        if start is None and progress.cursor_ms != NEVER:
            with store.transaction() as progress:
                self._rewind(progress, progress.cursor_ms)
            return self.next_job(now_seconds, most_steps)
        last_ms = min(progress.next_ms + (most_steps - 1) * progress.step_ms, progress.watermark_ms)
        batches = tuple(store.batches(progress.next_ms, last_ms))
        return Job(progress.run, start[1] if start else None, batches, progress.lethal_steps)

    def give_up(self, job: Job) -> None:
        """The job's first step kills every worker. From now on it runs without its inputs."""
        with self._store.transaction() as progress:
            if job.run == progress.run:
                lethal = sorted({*progress.lethal_steps, job.batches[0].t_ms})
                progress.lethal_steps = lethal[-LETHAL_STEPS_KEPT:]

    def _take_up_marks(self, now_seconds: float) -> None:
        if self._late_since is None:
            self._late_since = now_seconds
        has_waited = now_seconds - self._late_since >= self._coalesce_seconds
        current = self._store.progress
        may_go_deep = current.watermark_ms >= self._next_deep_ms or current.next_run_ms != NEVER
        due = [
            kind
            for kind, t_ms in current.marks.items()
            if t_ms >= current.next_ms or (has_waited and (kind == "soon" or may_go_deep))
        ]
        if not due:
            return
        with self._store.transaction(durable=False) as progress:
            earliest_ms = min(progress.marks.pop(kind) for kind in due)
            if earliest_ms < progress.next_ms:
                self._rewind(progress, earliest_ms)
                if "deep" in due:
                    self._next_deep_ms = progress.watermark_ms + progress.checkpoint_interval_ms
        if has_waited or not progress.marks:
            self._late_since = None

    def _rewind(self, progress: Progress, before_ms: int) -> None:
        """Go back to the last sound checkpoint before this step, or else to the prior."""
        found = self._store.checkpoint(progress.first_ms, min(before_ms - 1, progress.cursor_ms))
        progress.cursor_ms = found[0] if found else NEVER
        if found:
            return
        progress.first_ms = min(progress.first_ms, before_ms)
        if not progress.is_whole:
            floor_ms = step_end_ms(progress.lost_ms, progress.step_ms)
            watermark.begin_run_after(self._store, progress, floor_ms)
