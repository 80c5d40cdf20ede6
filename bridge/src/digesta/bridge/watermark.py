"""Closing steps: how a tick moves the watermark, and where runs begin and end."""

from digesta.bridge.progress import LONGEST_GAP_MS, NEVER, Progress
from digesta.bridge.store import Store
from digesta.estimator.readings import step_end_ms


def close_steps(store: Store, progress: Progress, tick_ms: int) -> None:
    """Close every step that ends by this time. Within a transaction."""
    closed_ms = tick_ms // progress.step_ms * progress.step_ms
    if progress.next_run_ms != NEVER:
        progress.next_run_ms = max(progress.next_run_ms, closed_ms)
        return
    if not progress.started:
        # As in a replay, the run begins with its earliest input.
        first_ms = _next_input_step(store, progress.floor_ms)
        if first_ms is not None and first_ms > closed_ms:
            return
        progress.first_ms = progress.watermark_ms = closed_ms if first_ms is None else first_ms
    longest_gap_ms = max(LONGEST_GAP_MS, 2 * progress.step_ms)
    while closed_ms - progress.watermark_ms > longest_gap_ms:
        following_ms = _next_input_step(store, progress.watermark_ms)
        if following_ms is None or following_ms - progress.watermark_ms > longest_gap_ms:
            progress.next_run_ms = closed_ms
            return
        progress.watermark_ms = following_ms
    progress.watermark_ms = max(progress.watermark_ms, closed_ms)


def begin_run_after(store: Store, progress: Progress, floor_ms: int) -> None:
    """Go on from the prior, with the input after this time. Earlier estimates stay in the store."""
    closed_ms = max(progress.watermark_ms, progress.next_run_ms)
    progress.begin_run(floor_ms=floor_ms)
    store.db.execute("DELETE FROM checkpoints")
    close_steps(store, progress, closed_ms)


def begin_stream(store: Store, progress: Progress, run: str) -> None:
    """A new stream may cover the same times as the last, so it takes its place."""
    if run != progress.run:
        progress.begin_run(run)
        for table in ("journal", "inputs", "steps", "checkpoints"):
            store.db.execute(f"DELETE FROM {table}")


def _next_input_step(store: Store, after_ms: int) -> int | None:
    t_ms = store.one("SELECT min(t_ms) FROM inputs WHERE t_ms > ?", after_ms)
    return None if t_ms is None else step_end_ms(t_ms, store.progress.step_ms)
