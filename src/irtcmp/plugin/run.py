"""What the orchestrator lends to a backend or an index while it works."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from threading import Semaphore
from typing import TypeVar

from irtcmp.model.model import Floats

T = TypeVar("T")
R = TypeVar("R")


def _silent(message: str, fraction: float | None = None) -> None:
    pass


@dataclass(frozen=True)
class Run:
    """Results may depend on `seed`, and must not depend on `jobs`.

    Attributes:
        seed: For `numpy.random.default_rng` or `SeedSequence`.
        jobs: The most threads to use.
        progress: Call it about twice a second with what is going on and, if known, the fraction
            done. It raises `KeyboardInterrupt` once the run has been stopped.
        start: Values of the model's free parameters for a maximiser to begin from, if not its own.
        idle: Counts the threads that finished fits have left unused. `map` borrows them.
    """

    seed: int = 0
    jobs: int = 1
    progress: Callable[[str, float | None], None] = _silent
    start: Floats | None = None
    idle: Semaphore | None = None

    def map(self, function: Callable[[T], R], tasks: Iterable[T]) -> list[R]:
        """`function` of each task, in order, on up to `jobs` threads and any that are idle."""
        tasks, threads = list(tasks), self.jobs
        while self.idle and threads < len(tasks) and self.idle.acquire(blocking=False):
            threads += 1
        if threads == 1:
            return [function(task) for task in tasks]
        pool = ThreadPoolExecutor(threads)
        try:
            return list(pool.map(function, tasks))
        finally:
            pool.shutdown(cancel_futures=True)
            if self.idle and threads > self.jobs:
                self.idle.release(threads - self.jobs)
