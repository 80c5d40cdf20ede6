"""Keeping the store within its age and its size. Input that still awaits its step always stays."""

import shutil

from digesta.base.times import MS_PER_DAY, rfc3339
from digesta.bridge.logs import QuietLog
from digesta.bridge.progress import NEVER, Progress
from digesta.bridge.store import WAL_BYTES, Store
from digesta.formats.plant_file import PlantFile

LOW_DISK_BYTES = 64 * 2**20
FULL = 0.8
"""The share of the cap at which pruning starts. The rest is room for the next commits."""


class Retention:
    def __init__(self, config: PlantFile, store: Store) -> None:
        self._bus, self._store = config.bus, store
        self._limit_bytes = FULL * config.bus.store_mib * 2**20 - WAL_BYTES
        self._pruned_day = NEVER
        self._log = QuietLog(plant=config.name)

    def prune(self) -> None:
        """Cheap when there is nothing to do."""
        day = self._store.progress.cursor_ms // MS_PER_DAY
        if day == self._pruned_day and not self._is_over():
            return
        with self._store.transaction(durable=False) as progress:
            rewind_days = self._bus.late_lab_days
            if self._is_disk_low():
                self._log.warning("the disk is nearly full; only what a rewind needs is kept")
                self._store.db.execute("DELETE FROM journal")
                self._keep(progress, rewind_days, rewind_days)
            else:
                self._keep(progress, rewind_days, self._bus.history_days)
            self._fit(progress)
        self._pruned_day = day

    def _is_over(self) -> bool:
        used = self._store.pages_bytes("page_count") - self._store.pages_bytes("freelist_count")
        return used > self._limit_bytes

    def _is_disk_low(self) -> bool:
        # Deleting needs space too, so this must happen before the disk is full.
        free = shutil.disk_usage(self._store.path.parent).free
        return free + self._store.pages_bytes("freelist_count") < LOW_DISK_BYTES

    def _fit(self, progress: Progress) -> None:
        """The copies of raw messages go first, then history, and last the reach of a rewind."""
        older_half = (
            "DELETE FROM journal WHERE seq <= (SELECT (min(seq) + max(seq)) / 2 FROM journal)"
        )
        while self._is_over() and self._store.db.execute(older_half).rowcount:
            pass
        days = self._bus.history_days
        while self._is_over() and days * MS_PER_DAY > progress.step_ms:
            days *= 0.8
            self._keep(progress, min(days, self._bus.late_lab_days), days)
        if days < self._bus.late_lab_days and progress.floor_ms != NEVER:
            self._log.warning(
                "the store is at store_mib, so late input reaches less far back",
                accepted_after=rfc3339(progress.floor_ms),
            )

    def _keep(self, progress: Progress, rewind_days: float, history_days: float) -> None:
        db, now_ms = self._store.db, progress.settled_ms
        # One checkpoint from before the horizon stays, for a rewind to its very edge.
        base_ms = self._store.one(
            "SELECT max(t_ms) FROM checkpoints WHERE t_ms < ? AND t_ms % ? = 0",
            now_ms - rewind_days * MS_PER_DAY,
            progress.checkpoint_interval_ms,
        )
        if base_ms is None:
            return
        progress.floor_ms = max(progress.floor_ms, base_ms)
        cut_ms = min(base_ms, int(now_ms - history_days * MS_PER_DAY))
        db.execute("DELETE FROM checkpoints WHERE t_ms < ?", (base_ms,))
        db.execute("DELETE FROM steps WHERE t_ms <= ?", (cut_ms,))
        if db.execute("DELETE FROM inputs WHERE t_ms <= ?", (cut_ms,)).rowcount:
            progress.lost_ms = max(progress.lost_ms, cut_ms)
        kept = "SELECT seq FROM journal WHERE watermark_ms > ? ORDER BY seq LIMIT 1"
        db.execute(f"DELETE FROM journal WHERE seq < ({kept})", (cut_ms,))
