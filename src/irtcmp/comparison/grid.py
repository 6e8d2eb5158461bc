"""The results of a plan as they come in, and the records that follow from them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from irtcmp.comparison.failure import failure
from irtcmp.comparison.job import Job
from irtcmp.comparison.plan import Cell, Plan
from irtcmp.comparison.records import Column, Decision, FitResult, IndexResult, TestResult
from irtcmp.comparison.verdicts import decide
from irtcmp.plugin import Candidate, Fit, IndexValue

_LONGER = "From a longer run than the saved fit, to settle the verdict."


@dataclass(frozen=True, eq=False)
class Entry:
    """What became of a cell's job. `values` holds each value, or why it failed, with its key."""

    job: Job
    fit: Fit | None
    values: Mapping[Column, tuple[IndexValue | str, str]] = field(default_factory=dict)
    failure: str | None = None
    note: str | None = None
    reused: bool = False
    inspected: Any = None


class Fitted(NamedTuple):
    job: Job
    fit: Fit


@dataclass(frozen=True, eq=False)
class Grid:
    """`longer` holds the values, with their keys, that longer runs gave."""

    plan: Plan
    entries: dict[Cell, Entry] = field(default_factory=dict)
    longer: dict[tuple[Cell, Column], tuple[IndexValue, str]] = field(default_factory=dict)
    tests: list[TestResult] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    @contextmanager
    def excusing(self, deed: str) -> Iterator[None]:
        """Note an error as a problem and go on, so that it does not cost the other results."""
        try:
            yield
        except Exception as error:
            if (problem := f"Could not {deed}: {failure(error)}") not in self.problems:
                self.problems.append(problem)

    def fitted(self) -> dict[Cell, Fitted]:
        """The cells that have a fit, in the plan's order."""
        entries = ((cell, self.entries.get(cell)) for cell in self.plan.cells)
        return {
            cell: Fitted(entry.job, entry.fit) for cell, entry in entries if entry and entry.fit
        }

    def fits_with(self, column: Column) -> list[Fit]:
        """The fits that have a value in the column."""
        return [fit for fit, _ in self._values(column)]

    def candidates(self, column: Column, sound: bool = False) -> list[Candidate]:
        """The models that have a value in the column; if `sound`, only those of reliable fits."""
        return [
            Candidate(fit.model.name, fit.n_parameters, value)
            for fit, value in self._values(column)
            if fit.status == "ok" or not sound
        ]

    def decisions(self) -> tuple[Decision, ...]:
        decisions = []
        for column, index in self.plan.indices.items():
            if column.scale != "absolute" and (everyone := self.candidates(column)):
                sound = self.candidates(column, sound=True)
                tests = [cell.test for cell in self.tests if cell.column == column]
                with self.excusing(f"apply the rule to {column.label}"):
                    decisions.append(decide(column, index, self.plan.rule, everyone, sound, tests))
        return tuple(decisions)

    def fit_results(self) -> list[FitResult]:
        return [self._fit_result(cell) for cell in self.plan.cells]

    def index_results(self, column: Column) -> list[IndexResult]:
        cells = (cell for cell in self.plan.cells if column in cell.columns)
        return [self._index_result(cell, column) for cell in cells]

    def _values(self, column: Column) -> list[tuple[Fit, IndexValue]]:
        return [
            (fit, value)
            for cell, (_, fit) in self.fitted().items()
            if column in cell.wanted and not isinstance(value := self._value(cell, column)[0], str)
        ]

    def _value(self, cell: Cell, column: Column) -> tuple[IndexValue | str, str]:
        return self.longer.get((cell, column)) or self.entries[cell].values[column]

    def _fit_result(self, cell: Cell) -> FitResult:
        model = cell.model
        blank = FitResult(
            model.name, cell.label, "unsupported", cell.unsupported, model.n_parameters
        )
        if cell.unsupported:
            return blank
        entry = self.entries[cell]
        if entry.fit is None:
            return replace(blank, status="failed", reason=entry.failure)
        fit, estimate = entry.fit, entry.fit.estimate
        size = dict(zip(("chains", "draws"), estimate.values.shape)) if fit.sampled else {}
        return replace(
            blank,
            status="unreliable" if fit.reason else "ok",
            reason=fit.reason,
            method=estimate.method,
            loglik=fit.loglik,
            loglik_error=estimate.loglik_error,
            seconds=fit.seconds,
            notes=(*model.notes, *estimate.notes, *filter(None, [entry.note])),
            info={**estimate.info, **size},
            key=entry.job.key,
            reused=entry.reused,
            inspected=entry.inspected,
        )

    def _index_result(self, cell: Cell, column: Column) -> IndexResult:
        name = cell.model.name
        if obstacle := cell.columns[column]:
            return IndexResult(name, column, "unsupported", obstacle)
        fit = self.entries[cell].fit
        if fit is None:
            return IndexResult(name, column, "failed", "The fit failed.")
        value, key = self._value(cell, column)
        if isinstance(value, str):
            return IndexResult(name, column, "failed", value)
        doubts = " ".join(filter(None, [fit.reason and "The fit is unreliable.", value.problem]))
        return IndexResult(
            name,
            column,
            "unreliable" if doubts else "ok",
            doubts or None,
            value,
            note=_LONGER if (cell, column) in self.longer else None,
            key=key,
        )
