"""What the orchestrator lends to a backend or an index while it works."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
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
        """`function` of each task, in order, on up to `jobs` threads and any that fall idle."""
        waiting, results = deque(enumerate(tasks)), dict[int, R]()
        helpers: list[Future[None]] = []

        def work(between: Callable[[], None] = lambda: None) -> None:
            try:
                for k, task in _drained(waiting):
                    between()
                    results[k] = function(task)
            finally:
                waiting.clear()  # After an error, no thread takes another task.

        def recruit() -> None:
            while len(helpers) < min(self.jobs - 1, len(waiting)):
                helpers.append(pool.submit(work))
            while (idle := self.idle) and len(helpers) < len(waiting) and idle.acquire(False):
                helpers.append(pool.submit(work))
                helpers[-1].add_done_callback(lambda _: idle.release())

        with ThreadPoolExecutor(len(waiting) + 1) as pool:
            work(recruit)
        for helper in helpers:
            helper.result()
        return [results[k] for k in range(len(results))]


def _drained(queue: deque[T]) -> Iterator[T]:
    with suppress(IndexError):
        while True:
            yield queue.popleft()
