"""A finished comparison."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from irtcmp.comparison import tables
from irtcmp.comparison.records import (
    Agreement,
    Column,
    DataSummary,
    Decision,
    FitResult,
    Headline,
    IndexResult,
    TestResult,
)
from irtcmp.data.problems import hint
from irtcmp.errors import InputError
from irtcmp.plugin import Fit

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The model x backend x index grid with its verdicts, as records and as tables.

    Attributes:
        settings: `data`, `models`, `backends`, `indices`, `rule` and `seed`, as JSON values.
        versions: Of irtcmp, Python and the numerical libraries.
        opener: From a fit's record to the fit; the flag asks for the draws of its traits too.
        directory: The run directory, if there is one.
        problems: What could not be done or saved, beside the failed cells.
    """

    data: DataSummary
    headline: Headline
    fit_results: tuple[FitResult, ...]
    index_results: tuple[IndexResult, ...]
    test_results: tuple[TestResult, ...]
    decisions: tuple[Decision, ...]
    agreements: tuple[Agreement, ...]
    settings: Mapping[str, Any]
    versions: Mapping[str, str]
    opener: Callable[[FitResult, bool], Fit]
    directory: Path | None = None
    problems: tuple[str, ...] = ()

    @property
    def winner(self) -> str | None:
        """The model that the headline verdict names, if it names one."""
        return self.headline.winner

    @property
    def failed(self) -> bool:
        """Whether any fit or index failed, or anything could not be saved."""
        cells: list[FitResult | IndexResult] = [*self.fit_results, *self.index_results]
        return bool(self.problems) or any(cell.status == "failed" for cell in cells)

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(cell.model for cell in self.fit_results))

    @property
    def backends(self) -> list[str]:
        return list(dict.fromkeys(cell.backend for cell in self.fit_results))

    @property
    def columns(self) -> list[Column]:
        """The pairs of backend and index that have any value."""
        return list(dict.fromkeys(cell.column for cell in self.index_results if cell.result))

    def cells(self, column: Column) -> list[IndexResult]:
        """A column's cells, in the order of the models."""
        return [cell for cell in self.index_results if cell.column == column]

    def fit(self, model: str | None = None, backend: str | None = None, traits: bool = True) -> Fit:
        """A fit, by default the winner's, and on the headline's backend if that has one.

        Draws of the traits are large, and are read anew on each call that asks for `traits`.
        """
        model = model or self.winner or (self.models[0] if len(self.models) == 1 else None)
        if model is None:
            raise InputError(f"no model won, so name one of {', '.join(self.models)}")
        for role, name, known in ("model", model, self.models), ("backend", backend, self.backends):
            if name is not None and name not in known:
                raise InputError(f"there is no {role} {name!r}{hint(name, known)}")
        leading = self.headline.column.backend if self.headline.column else None
        cells = [c for c in self.fit_results if c.model == model and backend in (None, c.backend)]
        cell = min(cells, key=lambda c: (c.method is None, c.backend != leading))
        if cell.method is None:
            raise InputError(f"{model!r} has no fit on {cell.backend}: {cell.reason}")
        return self.opener(cell, traits)

    @property
    def fits(self) -> DataFrame:
        """A row per model and backend."""
        return tables.frame(tables.fit_rows(self.fit_results), tables.FIT_COLUMNS)

    @property
    def indices(self) -> DataFrame:
        """A row per model, backend and index, with errors and the difference from the best."""
        return tables.frame(tables.index_rows(self.index_results), tables.INDEX_COLUMNS)

    @property
    def verdicts(self) -> DataFrame:
        """A row per backend and index that picks a winner."""
        return tables.frame(tables.verdict_rows(self.decisions), tables.VERDICT_COLUMNS)

    @property
    def tests(self) -> DataFrame:
        """A row per test of two fits against each other."""
        return tables.frame(tables.test_rows(self.test_results), tables.TEST_COLUMNS)

    @property
    def agreement(self) -> DataFrame:
        """A row per model and pair of backends."""
        return tables.frame(tables.agreement_rows(self.agreements), tables.AGREEMENT_COLUMNS)

    @property
    def table(self) -> DataFrame:
        """The values alone: a row per model, and a column per backend and index."""
        return tables.wide(self.models, [c for c in self.index_results if c.result])

    @property
    def parameters(self) -> DataFrame:
        """Every fit's `parameters()`, a row per model, backend and parameter."""
        fitted = [cell for cell in self.fit_results if cell.method]
        return tables.stacked((cell, self.opener(cell, False).parameters()) for cell in fitted)
