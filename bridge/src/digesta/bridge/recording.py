"""Committing a job's results: checkpoints, revisions, totals and outbox rows, all or none."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import msgpack

from digesta.bridge import outbox
from digesta.bridge.alerts import WHOLE_STEP
from digesta.bridge.diagnostics import Diagnostics
from digesta.bridge.jobs import Job, Result
from digesta.bridge.messages import encode
from digesta.bridge.outputs import Fields, covariance_fields, estimate_fields, reading_fields
from digesta.bridge.progress import Progress
from digesta.bridge.store import Store, seal
from digesta.estimator.readings import Batch
from digesta.formats.plant_file import PlantFile


class Recorder:
    def __init__(self, config: PlantFile, store: Store) -> None:
        self._config, self._store = config, store
        self._outbox_bytes = min(outbox.LIMIT_BYTES, config.bus.store_mib * 2**20 // 8)
        saved = store.state("outputs") or {"account": None, "latest": {}}
        self._account: dict[str, Any] | None = saved["account"]
        totals = Diagnostics(config, store.progress.run, self._account).totals()
        self.latest: dict[str, Fields] = {"diagnostics": {"totals": totals}, **saved["latest"]}
        """The newest `estimate` and `diagnostics` messages."""

    def commit(self, job: Job, results: Sequence[Result]) -> Counter[str]:
        """Returns how many steps ran for the `first` time, and how many as a `rerun`."""
        store, kinds = self._store, Counter[str]()
        if job.run != store.progress.run:
            return kinds
        account = Diagnostics(self._config, job.run, self._account)
        messages: list[tuple[str, Fields]] = []
        with store.transaction() as progress:
            self._save_checkpoints(progress, results)
            for batch, result in zip(job.batches, results, strict=True):
                kinds["first" if batch.t_ms > progress.head_ms else "rerun"] += 1
                progress.cursor_ms, progress.head_ms = batch.t_ms, max(batch.t_ms, progress.head_ms)
                messages += self._record(progress, account, batch, result)
            latest = self.latest | {
                name: m for name, m in messages if name in ("estimate", "diagnostics")
            }
            store.save_state("outputs", {"account": account.state, "latest": latest})
            encoded = ((name, encode(m, self._config.bus.encoding)) for name, m in messages)
            outbox.add(store, encoded, self._outbox_bytes)
        self._account, self.latest = account.state, latest
        flags = (flag for name, m in messages if name == "estimate" for flag in m["flags"])
        store.faults.update(flag for flag in flags if flag in ("filter_reset", "implausible"))
        return kinds

    def awaiting_advice(self) -> tuple[Fields, bytes] | None:
        """What names the newest estimate, and its belief, if feed advice is due for it."""
        progress = self._store.progress
        found = self._store.checkpoint(progress.head_ms, progress.head_ms)
        if found is None or not progress.is_advice_due:
            return None
        header = {key: self.latest["estimate"][key] for key in ("run", "t", "rev", "layout")}
        return header, found[1]

    def commit_advice(self, header: Fields, advice: Mapping[str, Any] | None) -> None:
        """With no advice, the next attempt is a plant-day later all the same."""
        with self._store.transaction() as progress:
            if header["run"] != progress.run:
                return
            progress.advised_ms = round(header["t"] * 1000)
            if advice is not None:
                fields = header | {key: value for key, value in advice.items() if key != "t_ms"}
                payload = encode(fields, self._config.bus.encoding)
                outbox.add(self._store, [("advice", payload)], self._outbox_bytes)

    def _save_checkpoints(self, progress: Progress, results: Sequence[Result]) -> None:
        """Those beyond the cursor are outdated. The one at it stays only if it is on the grid."""
        on_grid = progress.cursor_ms % progress.checkpoint_interval_ms == 0
        db = self._store.db
        db.execute("DELETE FROM checkpoints WHERE t_ms >= ?", (progress.cursor_ms + on_grid,))
        rows = ((r.estimate.t_ms, seal(r.checkpoint)) for r in results if r.checkpoint is not None)
        db.executemany("INSERT INTO checkpoints VALUES (?, ?)", rows)

    def _record(
        self, progress: Progress, account: Diagnostics, batch: Batch, result: Result
    ) -> Iterator[tuple[str, Fields]]:
        """Store the step if it is new or has changed, and give its messages."""
        estimate, t_ms = result.estimate, batch.t_ms
        fields, readings = estimate_fields(estimate), reading_fields(estimate)
        content = msgpack.packb([fields, readings, result.mean, result.chol])
        digest = hashlib.sha256(content).digest()
        rev, old = self._stored(t_ms, progress.run)
        counted = account.count(batch, estimate, progress.head_ms, old["counted"])
        if digest == old["digest"]:
            return
        record = {"run": progress.run, "digest": digest, "counted": counted, **fields, **readings}
        self._store.db.execute("REPLACE INTO steps VALUES (?, ?, ?)", (t_ms, rev, seal(record)))
        header = {"run": progress.run, "t": fields["t"], "rev": rev, "layout": progress.layout}
        if rev > 0 or t_ms < progress.head_ms:
            yield "revision", header | fields
        if t_ms == progress.head_ms:
            yield "estimate", header | fields
            yield "covariance", header | covariance_fields(result, self._config.bus.encoding)
            yield "diagnostics", header | account.fields(estimate, progress.first_ms)

    def _stored(self, t_ms: int, run: str) -> tuple[int, dict[str, Any]]:
        """The step's next revision number, and its record so far."""
        query = "SELECT rev, data FROM steps WHERE t_ms = ?"
        row = self._store.db.execute(query, (t_ms,)).fetchone()
        if row is None:
            return 0, {"digest": None, "counted": ()}
        if (record := self._store.unseal(row[1])) is None:
            return row[0] + 1, {"digest": None, "counted": (WHOLE_STEP, *self._config.channels)}
        return (row[0] + 1, record) if record["run"] == run else (0, record | {"digest": None})
