"""One cloud's work, spread over processes that each build their own copy of the model."""

import pickle
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache, partial
from itertools import pairwise
from typing import Any, Generic, TypeVar

from digesta.base.errors import InputError
from digesta.base.processes import spawn_pool

Built = TypeVar("Built")
Result = TypeVar("Result")

MAX_WORKERS = 256


class WorkerError(RuntimeError):
    """A worker process ended in the middle of a step."""


class Workers(Generic[Built]):
    """A spawn pool that starts on first use, and again after a worker has died."""

    def __init__(self, builder: Callable[[], Built], count: int) -> None:
        self.count, self._builder = checked_count(count), _importable(builder)
        self._pool: ProcessPoolExecutor | None = None

    def shares(self, points: int, block: int) -> list[slice]:
        """A cloud's columns in nearly equal runs, cut only between blocks."""
        blocks = -(-points // block)
        cuts = {blocks * worker // self.count * block for worker in range(self.count + 1)}
        return [slice(start, stop) for start, stop in pairwise(sorted(cuts))]

    def map(self, work: Callable[..., Result], tasks: Sequence[tuple[Any, ...]]) -> list[Result]:
        """`work(builder(), *task)` for each task, where each worker calls the builder once."""
        self._pool = self._pool or spawn_pool(self.count)
        try:
            return list(self._pool.map(partial(_run, self._builder, work), tasks))
        except BrokenProcessPool as error:
            self.shutdown()
            raise WorkerError(
                "A worker process died: the model crashed it, it ran out of memory, or the script "
                'lacks `if __name__ == "__main__":`. The next step starts new workers.'
            ) from error

    def shutdown(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)
            self._pool = None


def checked_count(workers: int) -> int:
    if not isinstance(workers, int) or not 1 <= workers <= MAX_WORKERS:
        raise InputError(f"The number of workers is {workers!r}. Give 1 to {MAX_WORKERS}.")
    return workers


def _importable(builder: Callable[[], object]) -> bytes:
    remedy = "Define it with `def` at the top level of a module, where workers can import it."
    interactive = not hasattr(sys.modules["__main__"], "__file__")
    if not callable(builder):
        raise InputError(f"The builder {builder!r} is not a function. {remedy}")
    try:
        pickled = pickle.dumps(builder)
    except (pickle.PicklingError, AttributeError, TypeError):
        raise InputError(
            f"The builder {builder!r} is a lambda or a local function, or holds one. {remedy}"
        ) from None
    if interactive and getattr(builder, "func", builder).__module__ == "__main__":
        raise InputError(f"The builder {builder!r} was typed into a notebook or prompt. {remedy}")
    return pickled


@cache
def _built(builder: bytes) -> object:
    return pickle.loads(builder)()


def _run(builder: bytes, work: Callable[..., Result], task: tuple[Any, ...]) -> Result:
    return work(_built(builder), *task)
