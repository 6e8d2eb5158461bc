"""A comparison's notes, for the terminal and the page alike."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TypeAlias

from irtcmp.comparison import Comparison, IndexResult
from irtcmp.data.problems import listed
from irtcmp.report.wording import on_backend

Remark: TypeAlias = tuple[str, str]
"""What it is about, if anything, and its text."""


def merged(remarks: Iterable[Remark]) -> list[str]:
    """Each text once, after all that it is about."""
    subjects: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for subject, text in remarks:
        subjects[text][subject] = None
    return [f"{listed(list(who))}: {text}".removeprefix(": ") for text, who in subjects.items()]


def fit_notes(comparison: Comparison) -> Iterator[Remark]:
    """A note names its backend, unless all of the model's fits have it."""
    fits = [fit for fit in comparison.fit_results if fit.method]
    for fit in fits:
        for note in fit.notes:
            is_shared = all(note in other.notes for other in fits if other.model == fit.model)
            yield fit.model if is_shared else on_backend(comparison, fit.model, fit.backend), note


def index_notes(comparison: Comparison) -> Iterator[Remark]:
    """Why a value is absent, or where it came from. An index need not apply to every backend."""
    columns = comparison.columns
    for cell in cells_of_fits(comparison):
        if cell.status == "unsupported" and cell.reason:
            if cell.column in columns:
                yield cell_name(comparison, cell), cell.reason
            elif all(column.label != cell.column.label for column in columns):
                yield cell.column.label, cell.reason
        if cell.note:
            yield cell_name(comparison, cell), cell.note


def cells_of_fits(comparison: Comparison) -> list[IndexResult]:
    """Without those that merely repeat that there is no fit."""
    fitted = {(fit.model, fit.backend) for fit in comparison.fit_results if fit.method}
    return [c for c in comparison.index_results if (c.model, c.column.backend) in fitted]


def cell_name(comparison: Comparison, cell: IndexResult) -> str:
    return on_backend(comparison, f"{cell.column.label} of {cell.model}", cell.column.backend)
