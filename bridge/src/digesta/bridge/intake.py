"""Judging messages and journaling them. What `take` has returned from may be acknowledged."""

import secrets
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from digesta.base.times import MS_PER_DAY, day_start_ms, rfc3339
from digesta.bridge import watermark
from digesta.bridge.decoding import Decoder
from digesta.bridge.entries import Entry, Invalid, Tick
from digesta.bridge.logs import QuietLog
from digesta.bridge.messages import MAX_PAYLOAD_BYTES, Message, Rejected
from digesta.bridge.progress import Progress
from digesta.bridge.store import Store, seal
from digesta.estimator.readings import step_end_ms
from digesta.formats.plant_file import PlantFile

OUTCOMES = (
    "accepted", "late", "duplicate", "conflict", "too_late", "future", "untimed", "invalid",
)  # fmt: skip
REJECTIONS = ("malformed", "oversize", "version", "unmapped")
BROKER_DROPS = "$SYS/broker/publish/messages/dropped"
WALL_AHEAD_MS = 120_000
STREAM_AHEAD_MS = 2 * MS_PER_DAY
REJECTED_BYTES_KEPT = 1024
ADVICE = {
    "conflict": "another value has the same time or id; send a higher rev to replace it",
    "too_late": "its step is further back than a rewind reaches",
    "future": "it is too far ahead of the node's clock, or in a stream of the last tick",
    "untimed": "it has no time, and may have waited at the broker",
}


@dataclass
class Receipt:
    """What became of some messages."""

    inputs: Counter[tuple[str, str]] = field(default_factory=Counter)
    """By channel and outcome."""
    rejected: Counter[str] = field(default_factory=Counter)


@dataclass
class Ticket:
    """Marks the ticks of one connection. Once one is back, the broker's backlog is through."""

    id: str = field(default_factory=lambda: f"node-{secrets.token_hex(8)}")
    returned: int = 0


class Intake:
    def __init__(self, config: PlantFile, store: Store) -> None:
        self._store, self._decoder, self._bus = store, Decoder(config), config.bus
        self._is_stream = config.bus.clock == "stream"
        self._slow_channels = {feed.name for feed in config.feeds} | {
            sensor.name for sensor in config.sensors if sensor.kind == "lab"
        }
        self._daily_totals = {feed.name for feed in config.feeds if feed.reports == "daily_total"}
        self._zone = config.log.zone or "UTC"
        self._log = QuietLog(plant=config.name)

    def take(
        self, messages: Sequence[Message], ticket: Ticket, clock_trusted: bool = True
    ) -> Receipt:
        """Judge and commit. While the clock is not trusted, messages are held for later."""
        receipt, seen = Receipt(), Ticket(ticket.id, ticket.returned)
        with self._store.transaction() as progress:
            for message in messages:
                if message.topic == BROKER_DROPS:
                    self._note_drops(progress, message.payload)
                elif clock_trusted:
                    self._judge(progress, message, seen, receipt)
                else:
                    held = seal([message.topic, message.payload[: MAX_PAYLOAD_BYTES + 1]])
                    self._store.db.execute("INSERT INTO held (data) VALUES (?)", (held,))
        ticket.returned = seen.returned
        return receipt

    def release(self, now_ms: int) -> Receipt | None:
        """Judge some of the held messages by a clock that is sound again. None if none is left."""
        rows = self._store.db.execute("SELECT * FROM held ORDER BY seq LIMIT 100").fetchall()
        if not rows:
            return None
        receipt = Receipt()
        with self._store.transaction() as progress:
            for topic, payload in filter(None, (self._store.unseal(data) for _, data in rows)):
                self._judge(progress, Message(topic, payload, now_ms), Ticket(), receipt)
            self._store.db.execute("DELETE FROM held WHERE seq <= ?", (rows[-1][0],))
        return receipt

    def _judge(
        self, progress: Progress, message: Message, ticket: Ticket, receipt: Receipt
    ) -> None:
        try:
            content = self._decoder.read(message.topic, message.payload)
        except Rejected as error:
            self._reject(message, error.reason, str(error), receipt)
            kept = message._replace(payload=message.payload[:REJECTED_BYTES_KEPT])
            self._journal(progress, kept, error.reason)
            return
        if isinstance(content, Tick):
            self._tick(progress, content, message, ticket)
            return
        verdicts = set()
        for item in content:
            if item.channel is not None:
                outcome = self._outcome(progress, item, message, ticket)
                receipt.inputs[item.channel, outcome] += 1
                verdicts.add(outcome)
        unknown = [item for item in content if isinstance(item, Invalid) and item.channel is None]
        if unknown:
            self._reject(message, "unmapped", unknown[0].why, receipt)
            verdicts.add("unmapped")
        self._journal(progress, message, " ".join(sorted(verdicts)))

    def _reject(self, message: Message, reason: str, cause: str, receipt: Receipt) -> None:
        receipt.rejected[reason] += 1
        self._log.warning("rejected", reason, reason=reason, topic=message.topic[:200], cause=cause)

    def _journal(self, progress: Progress, message: Message, verdict: str) -> None:
        row = (progress.watermark_ms, message.arrived_ms, message.topic, message.payload, verdict)
        self._store.db.execute("INSERT INTO journal VALUES (NULL, ?, ?, ?, ?, ?)", row)

    def _tick(self, progress: Progress, tick: Tick, message: Message, ticket: Ticket) -> None:
        before = (progress.run, progress.watermark_ms)
        if not self._is_stream and tick.id != ticket.id:
            if not str(tick.id).startswith("node-"):
                self._log.warning("a tick from elsewhere is ignored; it needs --clock stream")
        elif tick.start is not None:
            watermark.begin_stream(self._store, progress, tick.start)
        else:
            ticket.returned += 1
            if tick.t_ms < progress.watermark_ms and not message.redelivered:
                self._log.warning(
                    "a tick is behind the last step and does nothing; --reset starts over",
                    tick=rfc3339(tick.t_ms),
                    last_step=rfc3339(progress.watermark_ms),
                )
            watermark.close_steps(self._store, progress, tick.t_ms)
        if (progress.run, progress.watermark_ms) != before:
            self._journal(progress, message, "tick")

    def _outcome(
        self, progress: Progress, item: Entry | Invalid, message: Message, ticket: Ticket
    ) -> str:
        if isinstance(item, Invalid):
            outcome, cause = "invalid", item.why
        else:
            t_ms = self._arrival_ms(progress, message, ticket) if item.t_ms is None else item.t_ms
            outcome = "untimed" if t_ms is None else self._admit(progress, item, t_ms, message)
            cause = ADVICE.get(outcome, "")
        if cause:
            kind = f"{item.channel} {outcome}"
            self._log.warning("not used", kind, channel=item.channel, outcome=outcome, cause=cause)
        return outcome

    def _arrival_ms(self, progress: Progress, message: Message, ticket: Ticket) -> int | None:
        """When a reading without a time was taken, if that can be known."""
        if message.retained or message.redelivered:
            return None
        if self._is_stream:
            return progress.watermark_ms + progress.step_ms if progress.started else None
        return message.arrived_ms if ticket.returned else None

    def _admit(self, progress: Progress, entry: Entry, t_ms: int, message: Message) -> str:
        if entry.channel in self._daily_totals and entry.end_ms is None:
            t_ms = day_start_ms(t_ms, self._zone)  # As in a log: it covers the day that it names.
        entry = entry._replace(t_ms=t_ms)
        known, earliest_ms = self._store.entry(entry.key), t_ms
        if known is not None:
            if known._replace(rev=entry.rev) == entry:
                if entry.rev > known.rev:
                    self._store.save_entry(entry)
                return "duplicate"
            if entry.rev <= known.rev:
                return "conflict"
            earliest_ms = min(t_ms, known.t_ms or t_ms)
        is_slow = entry.id is not None or entry.channel in self._slow_channels
        oldest_ms, newest_ms = self._window_ms(progress, message, is_slow)
        if t_ms > newest_ms:
            return "future"
        if earliest_ms <= oldest_ms:
            return "too_late"
        self._store.save_entry(entry)
        end_ms = step_end_ms(earliest_ms, progress.step_ms)
        if end_ms > progress.watermark_ms:
            return "accepted"
        is_deep = progress.watermark_ms - end_ms > progress.checkpoint_interval_ms
        mark = "deep" if is_deep and not (is_slow or self._is_stream) else "soon"
        progress.marks[mark] = min(end_ms, progress.marks.get(mark, end_ms))
        return "late"

    def _window_ms(
        self, progress: Progress, message: Message, is_slow: bool
    ) -> tuple[float, float]:
        """Inputs are accepted after the first time, and up to the second."""
        if self._is_stream and not progress.started:
            return progress.floor_ms, float("inf")
        days = self._bus.late_lab_days if is_slow else self._bus.late_reading_hours / 24
        now_ms = progress.watermark_ms if progress.started else message.arrived_ms
        oldest_ms = max(progress.floor_ms, now_ms - days * MS_PER_DAY - 1)
        if not self._is_stream:
            return oldest_ms, message.arrived_ms + WALL_AHEAD_MS
        ahead_ms = max(STREAM_AHEAD_MS, 2 * progress.step_ms)
        return oldest_ms, max(now_ms, progress.next_run_ms) + ahead_ms

    def _note_drops(self, progress: Progress, payload: bytes) -> None:
        if payload.isdigit() and len(payload) < 19:
            if 0 <= progress.broker_dropped < int(payload):
                self._store.faults["broker_dropped"] += 1
            progress.broker_dropped = int(payload)
