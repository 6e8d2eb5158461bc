"""Do tasks on threads while the calling thread shows progress and listens for Ctrl-C."""

import os
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import TypeAlias, TypeVar

import psutil

from irtcmp.errors import InputError
from irtcmp.plugin import Run

T = TypeVar("T")
Activity: TypeAlias = tuple[str, float | None]
"""What a task is doing and, if known, the fraction of that which is done."""

_GLANCE = 0.1  # Seconds between looks at the tasks.
_GRACE = 0.7  # Seconds that stopped tasks get to put their work away.


class Watcher:
    """Is told how a comparison is getting on. This one shows nothing."""

    def note(self, text: str) -> None:
        """Something happened that is worth a line. Any thread may call this."""

    def show(self, stage: str, done: int, total: int, running: Mapping[str, Activity]) -> None:
        """Called several times a second."""


def thread_count(jobs: int | None) -> int:
    """`jobs`, or by default the number of cores that this process may use."""
    if jobs is None:
        return (os.cpu_count() or 1) if psutil.MACOS else len(psutil.Process().cpu_affinity())
    if jobs < 1:
        raise InputError(f"jobs must be 1 or more, not {jobs}")
    return jobs


class Crew:
    """`jobs` threads in all, on up to `most` tasks at a time.

    Once no task is waiting, the threads of those that end are lent to the rest, through `Run.map`.
    """

    def __init__(self, jobs: int, most: int, watcher: Watcher) -> None:
        self.jobs, self.most, self.watcher = jobs, most, watcher

    def do(self, stage: str, tasks: Sequence[tuple[str, Callable[[Run], T]]]) -> list[T]:
        """The results of the named tasks, in order."""
        if not tasks:
            return []
        width = min(self.most, len(tasks))
        share = max(self.jobs // width, 1)
        idle = threading.Semaphore(max(self.jobs - width * share, 0))
        stopped, unstarted = threading.Event(), set(range(len(tasks)))
        running: dict[str, Activity] = {}

        def attend(k: int) -> T:
            name, task = tasks[k]

            def progress(message: str, fraction: float | None = None) -> None:
                if stopped.is_set():
                    raise KeyboardInterrupt
                running[name] = message, fraction

            unstarted.remove(k)
            try:
                progress("")
                return task(Run(jobs=share, progress=progress, idle=idle))
            finally:
                running.pop(name, None)
                if not unstarted:
                    idle.release(share)

        pool, futures = ThreadPoolExecutor(width), []
        try:
            futures += [pool.submit(attend, k) for k in range(len(tasks))]
            while True:
                done, left = wait(futures, _GLANCE, FIRST_EXCEPTION)
                if not left or any(future.exception() for future in done):
                    return [future.result() for future in futures if future in done]
                self.watcher.show(stage, len(done), len(tasks), running.copy())
        finally:
            stopped.set()
            pool.shutdown(wait=False, cancel_futures=True)
            wait([future for future in futures if not future.cancelled()], _GRACE)
