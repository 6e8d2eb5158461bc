"""A comparison as the content of results.json, and back."""

from collections.abc import Callable, Mapping
from typing import Any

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
from irtcmp.comparison.result import Comparison
from irtcmp.fits.json_values import plain, restored
from irtcmp.plugin import Fit, IndexValue, Test

FORMAT = 1


def as_json(comparison: Comparison) -> dict[str, Any]:
    """Strict JSON values."""
    content = {
        "format": FORMAT,
        "n_persons": comparison.data.n_persons,
        "n_items": len(comparison.data.categories),
        "headline": tables.flat(comparison.headline),
        "fits": tables.fit_rows(comparison.fit_results),
        "indices": tables.index_rows(comparison.index_results),
        "verdicts": tables.verdict_rows(comparison.decisions),
        "tests": tables.test_rows(comparison.test_results),
        "agreement": tables.agreement_rows(comparison.agreements),
        "problems": comparison.problems,
        "data": tables.flat(comparison.data),
        "settings": comparison.settings,
        "versions": comparison.versions,
    }
    return plain(content)


def from_json(
    content: Mapping[str, Any],
    stored: Callable[[str], IndexValue | None],
    opener: Callable[[FitResult, bool], Fit],
) -> Comparison:
    """`stored` gives an index's value by its key, with the pointwise terms that JSON lacks."""
    if content["format"] != FORMAT:
        raise ValueError(f"format {content['format']} is not {FORMAT}")

    def record(cls: type, row: Mapping[str, Any], **given: Any) -> Any:
        return restored(cls, row, column=restored(Column, row) if "index" in row else None, **given)

    def value(row: Mapping[str, Any]) -> IndexValue | None:
        return None if row["value"] is None else stored(row["key"]) or restored(IndexValue, row)

    categories = {item: tuple(labels) for item, labels in content["data"]["categories"].items()}
    return Comparison(
        data=restored(DataSummary, content["data"], categories=categories),
        headline=record(Headline, content["headline"]),
        fit_results=tuple(restored(FitResult, row) for row in content["fits"]),
        index_results=tuple(record(IndexResult, r, result=value(r)) for r in content["indices"]),
        test_results=tuple(record(TestResult, r, test=restored(Test, r)) for r in content["tests"]),
        decisions=tuple(record(Decision, row) for row in content["verdicts"]),
        agreements=tuple(restored(Agreement, row) for row in content["agreement"]),
        settings=content["settings"],
        versions=content["versions"],
        opener=opener,
        problems=tuple(content["problems"]),
    )
