"""Reading a node's store, also while the node runs: its history, and the same run afresh."""

import contextlib
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import structlog

from digesta.base.errors import InputError
from digesta.bridge.jobs import run_steps
from digesta.bridge.outputs import estimate_from
from digesta.bridge.progress import Progress
from digesta.bridge.store import Store
from digesta.bridge.store_files import check_layout, store_path
from digesta.estimator import Batch, Belief, Estimator
from digesta.estimator.estimate import Estimate
from digesta.estimator.smoothing import smooth
from digesta.formats.plant_file import PlantFile

log = structlog.get_logger()


def is_store(path: Path) -> bool:
    """Whether this is a store's folder or file, including one that was set aside."""
    return path.is_dir() or ".sqlite" in path.suffixes


def history(config: PlantFile, store: Path) -> Iterator[Estimate]:
    """The last revision of every step that the store still holds."""
    with _opened(Estimator(config), store) as opened:
        for (data,) in opened.db.execute("SELECT data FROM steps ORDER BY t_ms"):
            if (record := opened.unseal(data)) is not None:
                yield estimate_from(record)


def rerun(config: PlantFile, store: Path) -> Iterator[Estimate]:
    """The current run from its prior or, if that is pruned, from its oldest checkpoint."""
    estimator = Estimator(config)
    with _opened(estimator, store) as opened:
        yield from (estimate for _, estimate in _run_from(estimator, opened, _oldest(opened)))


def smoothed(
    config: PlantFile, store: Path, track: Callable[[Sequence[int]], Iterable[int]] = iter
) -> Iterator[Estimate]:
    """The same run, in which each estimate uses the later readings too."""
    with _opened(Estimator(config), store) as opened:
        belief, batches = _inputs_from(opened, _oldest(opened))
        lethal = opened.progress.lethal_steps
        safe = (Batch(batch.t_ms) if batch.t_ms in lethal else batch for batch in batches)
        yield from smooth(config, safe, Belief.from_bytes(belief) if belief else None, track)


def newest_belief(config: PlantFile, store: Path) -> Belief:
    """At the last closed step, with any late input that the node has yet to work in."""
    estimator = Estimator(config)
    with _opened(estimator, store) as opened:
        start = opened.checkpoint(opened.progress.first_ms, opened.progress.settled_ms)
        belief = None if start is None else Belief.from_bytes(start[1])
        for belief, _ in _run_from(estimator, opened, start):  # noqa: B007
            pass
        assert belief is not None
        return belief


def _oldest(store: Store) -> tuple[int, bytes] | None:
    progress = store.progress
    if progress.is_whole:
        return None
    return store.checkpoint(progress.lost_ms, progress.settled_ms, oldest=True)


def _run_from(
    estimator: Estimator, store: Store, start: tuple[int, bytes] | None
) -> Iterator[tuple[Belief, Estimate]]:
    return run_steps(estimator, *_inputs_from(store, start), store.progress.lethal_steps)


def _inputs_from(
    store: Store, start: tuple[int, bytes] | None
) -> tuple[bytes | None, Iterator[Batch]]:
    progress = store.progress
    if start is None and not progress.is_whole:
        raise InputError(f"{store.path} has no sound checkpoint. Only its history can be exported.")
    first_ms = min([progress.first_ms, *progress.marks.values()])
    t_ms, belief = start or (first_ms - progress.step_ms, None)
    return belief, store.batches(t_ms + progress.step_ms, progress.watermark_ms)


@contextlib.contextmanager
def _opened(estimator: Estimator, path: Path) -> Iterator[Store]:
    config = estimator.config
    path = store_path(path, config.name) if path.is_dir() else path
    if not path.is_file():
        raise InputError(f"There is no store {path}. Give the folder of the node's --store.")
    blank = Progress(estimator.layout.fingerprint, config.step_ms)
    try:
        with contextlib.closing(Store(path, blank, read_only=True)) as store:
            check_layout(store, blank, "Give the plant file that the node ran with.")
            if not store.progress.started:
                raise InputError(f"{path} holds no step yet. The node closes steps on ticks.")
            yield store
            if damaged := store.faults["corrupt"]:
                log.warning("damaged rows were passed over", path=str(path), rows=damaged)
    except sqlite3.Error as error:
        raise InputError(f"Cannot read the store {path}: {error}.") from None
