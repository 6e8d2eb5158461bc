"""Records as flat rows: the same in results.json, the CSV files and the DataFrames."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, Any, TypeAlias

from irtcmp.comparison.records import Agreement, Decision, FitResult, IndexResult, TestResult

if TYPE_CHECKING:
    from pandas import DataFrame

Rows: TypeAlias = list[dict[str, Any]]

VALUE_FIELDS = ("value", "se", "mcse", "integration_error", "n_effective", "details")
_INDEX = ("backend", "index", "focus")

FIT_COLUMNS = (
    *("model", "backend", "status", "method", "n_parameters", "loglik", "loglik_error"),
    *("seconds", "file", "reason"),
)
INDEX_COLUMNS = (
    *("model", *_INDEX, "status", "value", "se", "mcse", "integration_error", "n_effective"),
    *("difference", "difference_se", "difference_mcse", "weight", "scale", "reason", "note"),
)
VERDICT_COLUMNS = (*_INDEX, "winner", "reason")
TEST_COLUMNS = (*_INDEX[:2], "first", "second", "statistic", "df", "p_value", "favours", "note")
AGREEMENT_COLUMNS = tuple(field.name for field in fields(Agreement))


def fit_rows(cells: Iterable[FitResult]) -> Rows:
    return [flat(cell, without="inspected") for cell in cells]


def index_rows(cells: Iterable[IndexResult]) -> Rows:
    return [
        flat(cell, without="result")
        | {name: cell.result and getattr(cell.result, name) for name in VALUE_FIELDS}
        for cell in cells
    ]


def verdict_rows(decisions: Iterable[Decision]) -> Rows:
    return [flat(decision) for decision in decisions]


def test_rows(cells: Iterable[TestResult]) -> Rows:
    return [flat(cell.column) | flat(cell.test) for cell in cells]


def agreement_rows(agreements: Iterable[Agreement]) -> Rows:
    return [flat(agreement) for agreement in agreements]


def flat(record: Any, without: str | None = None) -> dict[str, Any]:
    """A record's fields, with those of its `column` in the column's place."""
    row: dict[str, Any] = {}
    for field in fields(record):
        value = getattr(record, field.name)
        if field.name == "column":
            row |= flat(value) if value else {}
        elif field.name != without:
            row[field.name] = value
    return row


def frame(rows: Rows, columns: Sequence[str]) -> DataFrame:
    import pandas as pd

    return pd.DataFrame(rows, columns=list(columns))


def wide(models: Sequence[str], cells: Iterable[IndexResult]) -> DataFrame:
    import pandas as pd

    values: dict[tuple[str, str], dict[str, float]] = {}
    for row in index_rows(cells):
        values.setdefault((row["backend"], row["label"]), {})[row["model"]] = row["value"]
    return pd.DataFrame(values, index=pd.Index(models, name="model"))


def stacked(parts: Iterable[tuple[FitResult, DataFrame]]) -> DataFrame:
    """The fits' own tables, one below the other, after columns that say whose each row is."""
    import pandas as pd

    frames = {(cell.model, cell.backend): table for cell, table in parts}
    if not frames:
        return frame([], ["model", "backend"])
    table = pd.concat(frames, names=["model", "backend"])
    unnamed = [level for level, name in enumerate(table.index.names) if name is None]
    return table.droplevel(unnamed).reset_index()
