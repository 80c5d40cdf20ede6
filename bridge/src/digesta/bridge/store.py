"""One plant's SQLite file. Values carry a CRC, since SQLite misses damage inside a value."""

import contextlib
import copy
import sqlite3
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import msgpack

from digesta.base.errors import InputError
from digesta.bridge.entries import Entry
from digesta.bridge.progress import Progress
from digesta.estimator.readings import Batch, group_steps

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"dgst")
WAL_BYTES = 4 * 2**20
SCHEMA = f"""
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE state (name TEXT PRIMARY KEY, data BLOB);
CREATE TABLE journal (
    seq INTEGER PRIMARY KEY, watermark_ms INT, arrived_ms INT,
    topic TEXT, payload BLOB, verdict TEXT
);
CREATE TABLE held (seq INTEGER PRIMARY KEY, data BLOB);
CREATE TABLE inputs (key TEXT PRIMARY KEY, t_ms INT, data BLOB) WITHOUT ROWID;
CREATE INDEX inputs_by_time ON inputs (t_ms);
CREATE TABLE steps (t_ms INTEGER PRIMARY KEY, rev INT, data BLOB);
CREATE TABLE checkpoints (t_ms INTEGER PRIMARY KEY, data BLOB);
CREATE TABLE outbox (seq INTEGER PRIMARY KEY AUTOINCREMENT, topic TEXT, data BLOB);
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


def seal(value: Any) -> bytes:
    data: bytes = msgpack.packb(value)
    return zlib.crc32(data).to_bytes(4) + data


def is_damage(error: BaseException) -> bool:
    """A full or failing disk raises a subclass; the class itself means that the file is bad."""
    return type(error) is sqlite3.DatabaseError


class Store:
    """Use it from one thread at a time, and write only within `transaction`."""

    def __init__(self, path: Path, blank: Progress, read_only: bool = False) -> None:
        self.path = path
        self.faults: Counter[str] = Counter()
        """Found since the owner last cleared it."""
        address = f"{path.resolve().as_uri()}?mode={'ro' if read_only else 'rwc'}"
        self.db = sqlite3.connect(address, uri=True, isolation_level=None, check_same_thread=False)
        try:
            self._prepare(read_only)
            saved = self.state("progress")
            self.state("outputs")  # Damage is better found now than in the middle of a run.
        except BaseException:
            self.db.close()
            raise
        self.progress = blank if saved is None else Progress(**saved)
        self._saved = saved

    def _prepare(self, read_only: bool) -> None:
        if read_only:
            self.db.execute("BEGIN")  # One snapshot, whatever a node writes meanwhile.
        elif self.one("SELECT count(*) FROM sqlite_master") == 0:
            self.db.executescript(SCHEMA)
        if self.one("PRAGMA application_id") != APPLICATION_ID:
            raise InputError(f"{self.path} is not a digesta store. Name another folder.")
        if (version := self.one("PRAGMA user_version")) != FORMAT_VERSION:
            raise InputError(
                f"{self.path} has store format {version}, but this build reads {FORMAT_VERSION}. "
                "Use the version of digesta that wrote it, or give --reset to set it aside."
            )
        if not read_only:
            if (verdict := self.one("PRAGMA quick_check(1)")) != "ok":
                raise sqlite3.DatabaseError(verdict)
            self.db.execute(f"PRAGMA journal_size_limit = {WAL_BYTES}")
            self.db.execute("PRAGMA cache_size = -512")

    def close(self) -> None:
        self.db.close()

    def one(self, query: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        row = self.db.execute(query, values).fetchone()
        return None if row is None else row[0]

    @contextlib.contextmanager
    def transaction(self, durable: bool = True) -> Iterator[Progress]:
        """Gives a copy of the progress, which takes effect with the commit.

        A transaction that is not durable skips the flush, so a power cut may undo it whole.
        """
        progress = copy.deepcopy(self.progress)
        self.db.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
        self.db.execute("BEGIN IMMEDIATE")
        try:
            yield progress
            if (fields := asdict(progress)) != self._saved:
                self.save_state("progress", fields)
            self.db.execute("COMMIT")
        except BaseException:
            self.db.rollback()
            raise
        self.progress, self._saved = progress, fields

    def unseal(self, data: object) -> Any:
        """The value, or None if it is absent or damaged. Damage is counted."""
        if isinstance(data, bytes) and zlib.crc32(data[4:]).to_bytes(4) == data[:4]:
            return msgpack.unpackb(data[4:])
        self.faults["corrupt"] += data is not None
        return None

    def state(self, name: str) -> Any:
        data = self.one("SELECT data FROM state WHERE name = ?", name)
        if (value := self.unseal(data)) is None and data is not None:
            raise sqlite3.DatabaseError(f"the record of its {name} is damaged")
        return value

    def save_state(self, name: str, value: Any) -> None:
        self.db.execute("REPLACE INTO state VALUES (?, ?)", (name, seal(value)))

    def entry(self, key: str) -> Entry | None:
        fields = self.unseal(self.one("SELECT data FROM inputs WHERE key = ?", key))
        return None if fields is None else Entry(*fields)

    def save_entry(self, entry: Entry) -> None:
        self.db.execute(
            "REPLACE INTO inputs VALUES (?, ?, ?)", (entry.key, entry.t_ms, seal(entry))
        )

    def batches(self, first_ms: int, last_ms: int) -> Iterator[Batch]:
        """The steps' accepted inputs, in an order that does not depend on their arrival."""
        step_ms = self.progress.step_ms
        query = "SELECT data FROM inputs WHERE t_ms > ? AND t_ms <= ? ORDER BY t_ms, key"
        rows = (
            self.unseal(data) for (data,) in self.db.execute(query, (first_ms - step_ms, last_ms))
        )
        inputs = (Entry(*fields).to_input() for fields in rows if fields is not None)
        return group_steps(filter(None, inputs), step_ms, first_ms, last_ms)

    def checkpoint(
        self, from_ms: int, to_ms: int, oldest: bool = False
    ) -> tuple[int, bytes] | None:
        """The newest sound belief in this span, or the oldest, and its time."""
        order = "ASC" if oldest else "DESC"
        query = (
            f"SELECT t_ms, data FROM checkpoints WHERE t_ms BETWEEN ? AND ? ORDER BY t_ms {order}"
        )
        for t_ms, data in self.db.execute(query, (from_ms, to_ms)):
            if (belief := self.unseal(data)) is not None:
                return t_ms, belief
        return None

    def pages_bytes(self, which: str) -> int:
        """The size of `page_count` or `freelist_count`."""
        return int(self.one(f"PRAGMA {which}") * self.one("PRAGMA page_size"))
