"""Do the replications that a folder lacks, one round over all cells after another."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from functools import partial
from itertools import islice

from irtcmp.comparison import Plan, Watcher, thread_count
from irtcmp.comparison.crew import Activity, Crew
from irtcmp.comparison.failure import failure
from irtcmp.comparison.workers import Workers, dask_workers, local_workers
from irtcmp.plugin import Run
from irtcmp.studies.archive import Archive
from irtcmp.studies.cells import Cell
from irtcmp.studies.replication import Record, has_failures, replicate

_GLANCE = 0.25  # Seconds between looks at the workers.
_RECOUNT = 5.0  # Seconds between counts of a cluster's workers.


class Backlog(Watcher):
    """The replications still to do, and how long they will take.

    One with a failure is tried again, on the same data: the cause may have been the machine's.
    """

    def __init__(
        self, cells: Sequence[Cell], replications: int, archive: Archive, watcher: Watcher
    ) -> None:
        self.cells = list({cell.key: cell for cell in cells}.values())
        self.replications, self.archive, self.watcher = replications, archive, watcher
        self.finished = {
            cell: {
                k for k, record in archive.records(cell, replications) if not has_failures(record)
            }
            for cell in self.cells
        }
        self.left = Counter({cell: replications - len(self.finished[cell]) for cell in self.cells})
        self._timed: Counter[Cell] = Counter()
        self._seconds = dict.fromkeys(self.cells, 0.0)
        self._began = time.monotonic()
        self._end: float | None = None

    def __iter__(self) -> Iterator[tuple[Cell, int]]:
        self._began = time.monotonic()
        for replication in range(1, self.replications + 1):
            yield from ((c, replication) for c in self.cells if replication not in self.finished[c])

    def keep(self, cell: Cell, replication: int, record: Record) -> None:
        self.archive.keep(cell, replication, record)
        if has_failures(record):
            self.watcher.note(f"Something failed in replication {replication} of {cell.name}")
        self.left[cell] -= 1
        self._timed[cell] += 1
        self._seconds[cell] += record["seconds"]
        spent, now = sum(self._seconds.values()), time.monotonic()
        typical = spent / self._timed.total()
        ahead = sum(
            left * (self._seconds[c] / self._timed[c] if self._timed[c] else typical)
            for c, left in self.left.items()
        )
        self._end = now + (now - self._began) * ahead / spent
        self.tell()

    def tell(self) -> None:
        total = len(self.cells) * self.replications
        done = total - self.left.total()
        left = "not yet known" if self._end is None else _duration(self._end - time.monotonic())
        self.watcher.show("Replications", done, total, {"time left": (left, done / total)})

    def show(self, stage: str, done: int, total: int, running: Mapping[str, Activity]) -> None:
        """A replication in this process reports here, and the study's progress is shown."""
        self.tell()


def work_off(
    backlog: Backlog,
    pilots: Sequence[Plan],
    jobs: int | None,
    scheduler: str | None,
    arrived: Callable[[], None],
) -> None:
    """Call `arrived` after each replication is saved."""
    n_workers = min(thread_count(jobs), backlog.left.total())
    if not n_workers:
        return
    if scheduler:
        with dask_workers(scheduler) as workers:
            _hand_out(backlog, workers, arrived)
    elif n_workers > 1:
        with local_workers(n_workers) as workers:
            for _ in range(n_workers):  # They start and import while this process compiles.
                workers.executor.submit(_wake)
            Crew(1, 1, backlog.watcher).do("Preparing", [("models", partial(_compile, pilots))])
            _hand_out(backlog, workers, arrived)
    else:
        for cell, replication in backlog:
            backlog.keep(cell, replication, replicate(cell, replication, backlog))
            arrived()


def _hand_out(backlog: Backlog, workers: Workers, arrived: Callable[[], None]) -> None:
    """Only a few tasks are out at a time, so that they keep their order and memory stays flat."""
    tasks = iter(backlog)
    out: dict[Future[Record], tuple[Cell, int]] = {}
    room, counted = 0, -_RECOUNT
    while backlog.left.total():
        if time.monotonic() > counted + _RECOUNT:
            room, counted = 2 * max(workers.capacity(), 1), time.monotonic()
        for task in islice(tasks, max(room - len(out), 0)):
            out[workers.executor.submit(replicate, *task)] = task
        done, _ = wait(out, _GLANCE, FIRST_COMPLETED)
        for future in sorted(done, key=lambda future: future.exception() is not None):
            cell, replication = out.pop(future)
            if isinstance(error := future.exception(), Exception):
                raise ChildProcessError(
                    f"a worker could not finish replication {replication} of {cell.name} "
                    f"({failure(error).splitlines()[0]}). What was finished is kept; run again "
                    "to go on, with fewer jobs if memory ran out"
                )
            backlog.keep(cell, replication, future.result())
            arrived()
        backlog.tell()


def _wake() -> None:
    """To call this, a worker must import all that a replication needs."""


def _compile(pilots: Sequence[Plan], run: Run) -> None:
    """Once here, instead of in every worker. Models of the same item types share their code."""
    seen = []
    for plan in pilots:
        for cell in plan.cells:
            if not cell.unsupported and (kind := (cell.backend, cell.model.item_types)) not in seen:
                seen.append(kind)
                with suppress(Exception):  # The replications will meet it again, and record it.
                    cell.backend.prepare(cell.model, plan.responses, run)


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"about {max(seconds, 1):.0f} s"
    return f"about {seconds / 60:.0f} min" if seconds < 5400 else f"about {seconds / 3600:.1f} h"
