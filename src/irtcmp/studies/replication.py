"""One replication, from simulation to the record that is kept of it. It runs on any machine.

A record is JSON. It has the `version` of irtcmp, its `seconds`, and:
    fits: Per model and backend, the status, the log-likelihood, and what was measured.
    columns: Per backend and index, the models' `values`, the differences of all `pairs`, any
        `tests`, and the `verdicts` by the fingerprint of each rule.
"""

import time
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from importlib.metadata import version
from itertools import combinations
from typing import Any, TypeAlias

from irtcmp.comparison import (
    Column,
    FitResult,
    IndexResult,
    TestResult,
    Watcher,
    fill_grid,
    make_plan,
)
from irtcmp.comparison.failure import failure
from irtcmp.errors import InputError
from irtcmp.fits.json_values import plain
from irtcmp.plugin import Candidate, Index, difference
from irtcmp.rules.best import Best
from irtcmp.studies.cells import Cell
from irtcmp.studies.judging import FIGURES, judge
from irtcmp.studies.measures import measure

Record: TypeAlias = dict[str, Any]

_FIT_FIELDS = "model", "backend", "status", "reason", "n_parameters", "loglik", "seconds", "info"


def replicate(cell: Cell, replication: int, watcher: Watcher | None = None) -> Record:
    """Whatever fails is recorded as failed. The data are never drawn again."""
    began, results = time.perf_counter(), _Results(cell)
    try:
        results.compute(replication, watcher)
    except Exception as error:
        results.refusals = dict.fromkeys(cell.models, failure(error)) | results.refusals
    record = {
        "version": version("irtcmp"),
        "fits": [results.fit_row(*pair) for pair in cell.fits],
        "columns": [results.column_row(*pair) for pair in cell.columns.items()],
        "seconds": time.perf_counter() - began,
    }
    return plain(record)


def has_failures(record: Record) -> bool:
    values = (value for column in record["columns"] for value in column["values"])
    rows = [*record["fits"], *values]
    return any(row["status"] == "failed" or "problem" in row for row in rows)


class _Results:
    """`refusals` says why a model could not even be planned for these data."""

    def __init__(self, cell: Cell) -> None:
        self.cell = cell
        self.refusals: dict[str, str] = {}
        self.fits: dict[tuple[str, str], FitResult] = {}
        self.values: dict[tuple[str, Column], IndexResult] = {}
        self.tests: Sequence[TestResult] = ()

    def compute(self, replication: int, watcher: Watcher | None) -> None:
        analysis, sample = self.cell.analysis, self.cell.source.sample(replication)
        responses, models = sample.responses(), []
        for item, labels in zip(responses.items, responses.categories):
            if len(labels) < 2:
                raise InputError(f"the answers to {item} do not vary in this data set")
        for spec in analysis.models:
            try:
                models.append(spec.build(responses))
            except InputError as error:
                self.refusals[spec.name] = str(error)
        rule = analysis.rules[0] if analysis.lengthen else Best()  # Which never asks for more.
        plan = make_plan(
            responses, models, analysis.backends, analysis.indices, rule, analysis.seed
        )
        inspect = partial(measure, sample, analysis.measures) if analysis.measures else None
        grid = fill_grid(plan, jobs=1, inspect=inspect, watcher=watcher)
        self.fits = {(fit.model, fit.backend): fit for fit in grid.fit_results()}
        self.values = {(v.model, c): v for c in plan.indices for v in grid.index_results(c)}
        self.tests = grid.tests

    def fit_row(self, model: str, backend: str) -> dict[str, Any]:
        fit = self.fits.get((model, backend)) or FitResult(
            model, backend, "failed", self.refusals[model]
        )
        return {name: getattr(fit, name) for name in _FIT_FIELDS} | (fit.inspected or {})

    def column_row(self, column: Column, index: Index) -> dict[str, Any]:
        values, everyone, sound = [], [], set()
        for model in self.cell.models:
            cell = self.values.get((model, column)) or IndexResult(
                model, column, "failed", self.refusals[model]
            )
            values.append({"model": model, "status": cell.status, "reason": cell.reason})
            if cell.result:
                fit = self.fits[model, column.backend]
                values[-1] |= {name: getattr(cell.result, name) for name in FIGURES}
                everyone.append(Candidate(model, fit.n_parameters, cell.result))
                sound |= {model} if fit.status == "ok" else set()
        tests = [each.test for each in self.tests if each.column == column]
        return {
            **asdict(column),
            "values": values,
            "pairs": [_pair(index, *pair) for pair in combinations(everyone, 2)],
            "tests": [asdict(test) for test in tests],
            "verdicts": {
                self.cell.rule_keys[name]: judge(column, index, rule, everyone, sound, tests)
                for name, rule in self.cell.analysis.named_rules.items()
            },
        }


def _pair(index: Index, first: Candidate, second: Candidate) -> dict[str, Any]:
    names = {"first": first.name, "second": second.name}
    if index.scale == "absolute":
        return names | {"difference": first.result.value - second.result.value, "se": None}
    gap = difference(index, first.result, second.result)
    return names | {"difference": gap.value, "se": gap.se, "mcse": gap.mcse}
