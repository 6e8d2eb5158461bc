"""Numbers and names as a page or a terminal prints them."""

import math

from irtcmp.comparison import Column, Comparison, IndexResult
from irtcmp.plugin import to_deviance

DIRECTIONS = {"log": "higher is better", "deviance": "lower is better"}


def number(value: float | None, digits: int = 1) -> str:
    """With a true minus sign; blank if there is none."""
    if value is None or math.isnan(value):
        return ""
    return f"{value:z,.{digits}f}".replace("-", "\N{MINUS SIGN}")


def p_value(p: float | None) -> str:
    return "<0.001" if p is not None and p < 0.001 else number(p, 3)


def interval(
    estimate: float | None, lower: float | None, upper: float | None, digits: int = 2
) -> str:
    """An estimate, with its interval if it has one."""
    shown, *ends = (number(value, digits) for value in (estimate, lower, upper))
    return f"{shown} [{ends[0]}, {ends[1]}]" if all(ends) and lower != upper else shown


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def on_backend(comparison: Comparison, subject: str, backend: str) -> str:
    """The backend is named only where there are several."""
    return f"{subject} on {backend}" if len(comparison.backends) > 1 else subject


def column_name(comparison: Comparison, column: Column) -> str:
    return on_backend(comparison, column.label, column.backend)


def ranked(comparison: Comparison, column: Column) -> list[IndexResult]:
    """The cells that have a value, from best to worst."""
    cells = [cell for cell in comparison.cells(column) if cell.result]
    return sorted(cells, key=lambda cell: to_deviance(column.scale) * (cell.difference or 0.0))
