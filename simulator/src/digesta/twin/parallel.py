"""Runs one job on many items, in local processes or on a Dask cluster, with results in order."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from threadpoolctl import threadpool_limits

from digesta.base.errors import InputError
from digesta.base.processes import spawn_pool
from digesta.estimator import prepare

Item = TypeVar("Item")
Result = TypeVar("Result")

CONNECT_SECONDS = 10
_DASK_AHEAD = 10_000


@dataclass(frozen=True)
class Failure:
    """In place of a result. It ends nothing but its own job."""

    cause: str

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        return cls(f"{type(error).__name__}: {error}")


def run_all(
    job: Callable[[Item], Result], items: Iterable[Item], workers: int, scheduler: str | None = None
) -> Generator[Result | Failure, None, None]:
    """`job` must be importable, and gives the same bits wherever it runs."""
    guarded = partial(_guarded, job)
    if scheduler is not None:
        yield from _on_dask(guarded, iter(items), scheduler)
    elif workers == 1:
        yield from map(guarded, items)
    else:
        prepare()
        yield from _in_processes(guarded, iter(items), workers)


def _guarded(job: Callable[[Item], Result], item: Item) -> Result | Failure:
    try:
        with threadpool_limits(1):
            return job(item)
    except Exception as error:
        return Failure.of(error)


def _in_processes(
    job: Callable[[Item], Result], items: Iterator[Item], workers: int
) -> Iterator[Result | Failure]:
    while True:
        pool, waiting = spawn_pool(workers), deque[Item]()
        try:
            for future in _submitted(pool, job, items, waiting, ahead=4 * (workers - 1)):
                yield future.result()
            return
        except BrokenExecutor as error:
            # A dead worker fails every job in flight. One at a time, only the culprit fails again.
            yield from _in_processes(job, iter(waiting), 1) if workers > 1 else [Failure.of(error)]
        finally:
            pool.shutdown(cancel_futures=True)


def _on_dask(
    job: Callable[[Item], Result], items: Iterator[Item], scheduler: str
) -> Iterator[Result | Failure]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask: pip install ".[cluster]".') from None
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler is {scheduler}, where no Dask answers: {error}") from None
    with closing(client):
        executor = client.get_executor(pure=False)
        yield from map(_outcome, _submitted(executor, job, items, deque(), _DASK_AHEAD))


def _submitted(
    pool: Executor,
    job: Callable[[Item], Result],
    items: Iterator[Item],
    waiting: deque[Item],
    ahead: int,
) -> Iterator[Future[Result]]:
    """Futures in order, only a few ahead. An item stays in `waiting` until its future is used."""
    futures = deque[Future[Result]]()
    for item in items:
        waiting.append(item)
        futures.append(pool.submit(job, item))
        if len(futures) > ahead:
            yield futures.popleft()
            waiting.popleft()
    for future in futures:
        yield future
        waiting.popleft()


def _outcome(future: Future[Result]) -> Result | Failure:
    error = future.exception()
    return future.result() if error is None else Failure.of(error)
