"""Outputs that are committed but that the broker has not yet taken."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from digesta.bridge.store import Store, seal

WINDOW = 20
LIMIT_BYTES = 64 * 2**20
_TOTALS = """
PRAGMA temp_store = MEMORY;
CREATE TEMP TABLE outbox_size AS SELECT count(*) messages, total(length(data)) bytes FROM outbox;
CREATE TEMP TRIGGER added AFTER INSERT ON outbox BEGIN
    UPDATE outbox_size SET messages = messages + 1, bytes = bytes + length(NEW.data);
END;
CREATE TEMP TRIGGER removed AFTER DELETE ON outbox BEGIN
    UPDATE outbox_size SET messages = messages - 1, bytes = bytes - ifnull(length(OLD.data), 0);
END;
"""


class Row(NamedTuple):
    seq: int
    topic: str
    """The part after `out/`."""
    payload: bytes


def keep_totals(store: Store) -> None:
    """Call it first. Adding up the rows on each commit would make a long backlog quadratic."""
    store.db.executescript(_TOTALS)


def count(store: Store) -> int:
    return int(store.one("SELECT messages FROM outbox_size"))


def add(store: Store, messages: Iterable[tuple[str, bytes]], limit_bytes: int) -> None:
    """Within a transaction. Past the limit, covariances go first, and then the oldest rows."""
    rows = ((topic, seal(payload)) for topic, payload in messages)
    store.db.executemany("INSERT INTO outbox (topic, data) VALUES (?, ?)", rows)
    excess = store.one("SELECT bytes FROM outbox_size") - limit_bytes
    if excess <= 0:
        return
    query = "SELECT seq, length(data) FROM outbox ORDER BY topic != 'covariance', seq"
    for seq, size in store.db.execute(query).fetchall():
        store.db.execute("DELETE FROM outbox WHERE seq = ?", (seq,))
        store.faults["outbox_dropped"] += 1
        if (excess := excess - size) <= 0:
            return


def waiting(store: Store, paused_topics: Collection[str] = ()) -> list[Row]:
    """The next rows to publish, in order."""
    blanks = ", ".join("?" * len(paused_topics))
    query = f"SELECT * FROM outbox WHERE topic NOT IN ({blanks}) ORDER BY seq LIMIT {WINDOW}"
    found = store.db.execute(query, tuple(paused_topics)).fetchall()
    rows = [Row(seq, topic, store.unseal(data)) for seq, topic, data in found]
    if damaged := [row.seq for row in rows if row.payload is None]:
        remove(store, damaged)
        return waiting(store, paused_topics)
    return rows


def remove(store: Store, delivered: Iterable[int]) -> None:
    # No flush: if a power cut undoes this, the rows are only sent again.
    with store.transaction(durable=False):
        store.db.executemany("DELETE FROM outbox WHERE seq = ?", ((seq,) for seq in delivered))
