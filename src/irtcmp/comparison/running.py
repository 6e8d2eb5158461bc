"""Carry out a plan: compile, fit, and mend what a second look shows."""

from collections.abc import Callable, Mapping
from concurrent.futures import Executor, wait
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import combinations, product
from typing import Any

from irtcmp.comparison.blas import ONE_BLAS_THREAD
from irtcmp.comparison.conclusion import conclude
from irtcmp.comparison.crew import Crew, Watcher, thread_count
from irtcmp.comparison.failure import failure
from irtcmp.comparison.grid import Entry, Grid
from irtcmp.comparison.job import Job, Outcome, fit_job, perform, prepare
from irtcmp.comparison.plan import Cell, Plan
from irtcmp.comparison.records import Column, TestResult
from irtcmp.comparison.result import Comparison
from irtcmp.comparison.store import Store
from irtcmp.comparison.verdicts import contenders, leading
from irtcmp.errors import InputError
from irtcmp.likelihood.nesting import embed
from irtcmp.plugin import Fit, PairTest, Run

_LOWER = 1e-3  # A log-likelihood this far below that of a nested model calls for a restart.
# The nested model is often a saddle that a maximiser never leaves, so a restart begins a little
# way off it. Only if that fails does it begin right there, from where it cannot end lower.
_PULLS = (0.1, 0.0)
_MOST_LENGTHENINGS = 2
_MOST_AWAY = 64  # Jobs at a time on another's executor.


def run_plan(plan: Plan, store: Store, **options: Any) -> Comparison:
    """The comparison, with its verdict. The options are those of `fill_grid`."""
    with ONE_BLAS_THREAD():
        return conclude(fill_grid(plan, store=store, **options), store)


def fill_grid(
    plan: Plan,
    *,
    jobs: int | None = None,
    store: Store | None = None,
    executor: Executor | None = None,
    inspect: Callable[[Fit], Any] | None = None,
    ahead: Callable[[Fit], Any] = lambda fit: None,
    watcher: Watcher | None = None,
) -> Grid:
    """Every fit, index and test. A cell that fails is recorded as such, and the others go on.

    Args:
        jobs: The most threads to use; by default, one per core. It changes no result.
        store: Keeps fits and index values, and may hold some from before.
        executor: Does the jobs, instead of this process's threads.
        inspect: Sees each fit with all its draws. What it returns is `FitResult.inspected`.
        ahead: Fills a kept fit's caches with what will be asked of it, while other fits still run.
    """
    store, watcher, jobs = store or Store(), watcher or Watcher(), thread_count(jobs)
    crew = Crew(jobs, _MOST_AWAY if executor else min(jobs, plan.fits_at_once()), watcher)
    runner = _Runner(Grid(plan), store, crew, executor, inspect, ahead)
    with ONE_BLAS_THREAD():
        runner.fit_all()
        runner.restart_lower()
        runner.test_pairs()
        runner.lengthen()
    return runner.grid


def fit_first(plan: Plan, jobs: int | None, watcher: Watcher) -> Fit:
    """The fit of the plan's first cell, as `run_plan` would make it. Errors are raised."""
    cell = plan.cells[0]
    if cell.unsupported:
        raise InputError(f"{cell.name} cannot be fitted: {cell.unsupported}")
    plan.fits_at_once()
    task = partial(fit_job, Job(cell.model, plan.responses, cell.backend, (), plan.seed))
    with ONE_BLAS_THREAD():
        return Crew(thread_count(jobs), 1, watcher).do("Fitting", [(cell.name, task)])[0]


@dataclass(frozen=True)
class _Runner:
    grid: Grid
    store: Store
    crew: Crew
    executor: Executor | None
    inspect: Callable[[Fit], Any] | None
    ahead: Callable[[Fit], Any]
    prepared: set[Job] = field(default_factory=set)

    def fit_all(self) -> None:
        plan = self.grid.plan
        cells = [cell for cell in plan.cells if not cell.unsupported]
        cells.sort(key=lambda cell: -cell.model.n_free)  # The longest first, to end together.
        jobs = {
            cell: Job(
                cell.model,
                plan.responses,
                cell.backend,
                tuple(plan.indices[column] for column in cell.wanted),
                plan.seed,
            )
            for cell in cells
        }
        if not self.executor:
            fresh = [(cell, job) for cell, job in jobs.items() if not self.store.has_fit(job)]
            tasks = [(cell.name, partial(self._compile, job)) for cell, job in fresh]
            Crew(1, 1, self.crew.watcher).do("Preparing", tasks)
        self.grid.entries.update(self._settle_all("Fitting", jobs))

    def restart_lower(self) -> None:
        """Refit a model from any model nested in it that reached a higher likelihood."""
        fits = {cell: entry.fit for cell, entry in self.grid.fitted().items()}
        maxima = [cell for cell, fit in fits.items() if fit.estimate.method == "ml"]
        maxima.sort(
            key=lambda cell: (cell.model.n_parameters, self.grid.entries[cell].job.own_seed)
        )
        for large, small, pull in product(maxima, maxima, _PULLS):
            if small.label != large.label or not _below(fits[large], fits[small]):
                continue
            start = embed(small.model, fits[small].point, large.model)
            if start is not None:
                start += pull * (fits[large].point - start)
                job = replace(self.grid.entries[large].job, start=start)
                entry = self._settle_all("Restarting", {large: job})[large]
                if entry.fit and not _below(entry.fit, fits[large]):
                    note = f"Restarted from {small.model.name}, which it had ended below."
                    self.grid.entries[large], fits[large] = replace(entry, note=note), entry.fit

    def test_pairs(self) -> None:
        def test(column: Column, index: PairTest, first: Fit, second: Fit, run: Run) -> Any:
            names = f"{first.model.name} against {second.model.name}"
            run.progress(names, None)
            with self.grid.excusing(f"test {names} by {column.label}"):
                outcome = index.test(first, second, replace(run, seed=self.grid.plan.seed))
                return outcome and TestResult(column, outcome)

        tasks = [
            (column.label, partial(test, column, index, *pair))
            for column, index in self.grid.plan.indices.items()
            if isinstance(index, PairTest)
            for pair in combinations(self.grid.fits_with(column), 2)
        ]
        self.grid.tests.extend(filter(None, self.crew.do("Testing", tasks)))

    def lengthen(self) -> None:
        """Sample the contenders for longer while only Monte Carlo error clouds the headline.

        The longer runs replace the headline index's values alone. So no other result, and no
        saved fit, depends on which models happen to be compared.
        """
        plan, latest = self.grid.plan, {cell: e.job for cell, e in self.grid.fitted().items()}
        for _ in range(_MOST_LENGTHENINGS):
            decision = leading(self.grid.decisions(), plan.indices)
            if not (decision and decision.needs_draws):
                return
            column, index = decision.column, plan.indices[decision.column]
            names = contenders(index, plan.rule, self.grid.candidates(column, sound=True))
            jobs = {
                cell: replace(job, backend=longer, indices=(index,))
                for cell, job in latest.items()
                if cell.label == column.backend and cell.model.name in names
                if (longer := job.backend.longer())
            }
            latest.update(jobs)
            tasks = [(cell.name, partial(self._value, job)) for cell, job in jobs.items()]
            for cell, value in zip(jobs, self.crew.do("Sampling more", tasks)):
                if value:
                    self.grid.longer[cell, column] = value, jobs[cell].index_key(index)

    def _compile(self, job: Job, run: Run) -> None:
        with suppress(Exception):  # The job will meet it again, and fail alone.
            prepare(job, run)
            self.prepared.add(job)

    def _settle_all(self, stage: str, jobs: Mapping[Cell, Job]) -> dict[Cell, Entry]:
        tasks = [(cell.name, partial(self._settle, cell, job)) for cell, job in jobs.items()]
        return dict(zip(jobs, self.crew.do(stage, tasks)))

    def _settle(self, cell: Cell, job: Job, run: Run) -> Entry:
        """Do what the store lacks of a job, and store that."""
        reused, keys = self.store.has_fit(job), [job.index_key(index) for index in job.indices]
        values: dict[str, Any] = {key: self.store.value(key) for key in keys}
        lacking = {key: index for key, index in zip(keys, job.indices) if values[key] is None}
        fit = self.store.fit(job.key, traits=bool(lacking or self.inspect)) if reused else None
        if fit is None or lacking:
            rest = replace(job, indices=tuple(lacking.values()), prepared=job in self.prepared)
            outcome = self._perform(rest, fit, run, partial(self.store.keep_fit, job))
            if isinstance(outcome.fit, str):
                self.crew.watcher.note(f"Failed: {cell.name}")
                return Entry(job, None, failure=outcome.fit)
            fit = outcome.fit
            for key, value in zip(lacking, outcome.values):
                values[key] = value
                if not isinstance(value, str):
                    self.store.keep_value(key, value)
        took = "Reused" if reused else f"Fitted in {fit.seconds:.1f} s"
        self.crew.watcher.note(f"{took}: {cell.name}")
        kept = self.store.fit(job.key, traits=False)
        if not self.executor:
            run.progress("summarising", None)
            with suppress(Exception):  # Whoever asks will meet it again.
                self.ahead(kept)
        return Entry(
            job,
            kept,
            {column: (values[key], key) for column, key in zip(cell.wanted, keys)},
            reused=reused,
            inspected=self.inspect(fit) if self.inspect else None,
        )

    def _value(self, job: Job, run: Run) -> Any:
        """A job's one index, if its fit is sound. The fit is not kept."""
        key = job.index_key(job.indices[0])
        if known := self.store.value(key):
            return known
        fit, values = self._perform(job, None, run, lambda fit: None)
        if isinstance(fit, str) or fit.status != "ok" or isinstance(values[0], str):
            return None
        self.store.keep_value(key, values[0])
        return values[0]

    def _perform(
        self, job: Job, fit: Fit | None, run: Run, fitted: Callable[[Fit], None]
    ) -> Outcome:
        if self.executor is None:
            return perform(job, fit, run, fitted)
        future = self.executor.submit(perform, job, fit)
        try:
            while not wait([future], timeout=0.25).done:
                run.progress("waiting for a worker", None)
            outcome = future.result()
        except Exception as error:
            return (
                Outcome(fit, (failure(error),) * len(job.indices))
                if fit
                else Outcome(failure(error))
            )
        finally:
            future.cancel()
        if fit is None and not isinstance(outcome.fit, str):
            fitted(outcome.fit)
        return outcome


def _below(fit: Fit, other: Fit) -> bool:
    return (
        fit.loglik is not None and other.loglik is not None and fit.loglik < other.loglik - _LOWER
    )
