"""The comparison itself: values, differences, tests and absolute fit."""

from collections.abc import Iterator, Sequence

from irtcmp.comparison import Column, Comparison, IndexResult
from irtcmp.report.charts import gaps
from irtcmp.report.page import Block, Cell, Paragraph, Table, attempt
from irtcmp.report.wording import (
    DIRECTIONS,
    capitalised,
    column_name,
    interval,
    number,
    p_value,
    ranked,
)

_MARKS = "! marks an unreliable value; see Diagnostics."


def comparison_blocks(comparison: Comparison) -> Iterator[Block]:
    ranking = gaps.ranking_columns(comparison)
    contested = any(len(ranked(comparison, column)) > 1 for column in ranking)
    if not comparison.columns:
        yield Paragraph("No index has a value. Diagnostics says why.")
    if ranking:
        yield _leading(comparison, ranking[0])
    for backend in comparison.backends:
        columns = [column for column in ranking if column.backend == backend]
        if columns and columns != ranking[:1]:
            yield _values(comparison, columns)
    if contested:
        yield from attempt("The plot of differences", gaps.differences, comparison)
    for column in comparison.columns:
        if column.scale == "absolute":
            yield from attempt(column.label, _absolute, comparison, column)
        elif column not in ranking:
            yield from attempt(column.label, _tests, comparison, column)
    if contested:
        yield from attempt("The split by item", gaps.item_differences, comparison)


def _leading(comparison: Comparison, column: Column) -> Table:
    cells = ranked(comparison, column)
    sizes = {fit.model: fit.n_parameters for fit in comparison.fit_results}
    zero = "best reliable" if cells[0].difference else "best"
    columns: dict[str, Sequence] = {
        "Model": [cell.model for cell in cells],
        "Parameters": [number(sizes[cell.model], 0) for cell in cells],
        "Value": [_value(comparison, cell, error=False) for cell in cells],
        "Difference": [number(c.difference) if c.difference else zero for c in cells],
        "SE": [number(c.difference_se) if c.difference else "" for c in cells],
        "MC error": [number(c.difference_mcse) if c.difference else "" for c in cells],
        "Effective parameters": [number(c.result.n_effective) for c in cells if c.result],
        "Weight": [number(cell.weight, 2) for cell in cells],
    }
    glossary = {
        "SE": "SE is the difference's standard error, which comes from the sample.",
        "MC error": "MC error is its Monte Carlo error, which comes from the finite draws.",
        "Weight": "Weight is the model's share in the mixture that predicts best (stacking).",
    }
    notes = ["The index's pick is in bold."] * (comparison.winner is not None)
    notes += [text for title, text in glossary.items() if any(columns[title])]
    title = f"{capitalised(column_name(comparison, column))} ({DIRECTIONS[column.scale]})"
    return Table(title, columns, " ".join(notes + _marks(cells)))


def _values(comparison: Comparison, columns: Sequence[Column]) -> Table:
    cells = {column: comparison.cells(column) for column in columns}
    table: dict[str, Sequence] = {"Model": [cell.model for cell in cells[columns[0]]]}
    for column in columns:
        title = f"{capitalised(column.label)} {'↑' if column.scale == 'log' else '↓'}"
        table[title] = [_value(comparison, cell) for cell in cells[column]]
    every = [cell for own in cells.values() for cell in own]
    notes = ["The arrow points the better way, and each index's pick is in bold."]
    notes += ["± is the Monte Carlo error."] * any(c.result and c.result.mcse for c in every)
    return Table(f"All indices on {columns[0].backend}", table, " ".join(notes + _marks(every)))


def _value(comparison: Comparison, cell: IndexResult, error: bool = True) -> Cell:
    if cell.result is None:
        return Cell("failed", tone="bad") if cell.status == "failed" else Cell("n/a", tone="quiet")
    picked = any(d.column == cell.column and d.winner == cell.model for d in comparison.decisions)
    doubted = cell.status == "unreliable"
    return Cell(
        "! " * doubted + number(cell.result.value),
        f"±{number(cell.result.mcse)}" if error and cell.result.mcse else "",
        "good" if picked else "doubt" if doubted else "plain",
    )


def _marks(cells: Sequence[IndexResult]) -> list[str]:
    return [_MARKS] * any(cell.status == "unreliable" for cell in cells)


def _tests(comparison: Comparison, column: Column) -> Table:
    tests = [cell.test for cell in comparison.test_results if cell.column == column]
    notes = {note: k + 1 for k, note in enumerate(dict.fromkeys(t.note for t in tests if t.note))}
    columns = {
        "Model": [test.first for test in tests],
        "Against": [test.second for test in tests],
        "Favours": [test.favours or "neither" for test in tests],
        "Statistic": [number(test.statistic, 2) for test in tests],
        "df": [number(test.df, 0) for test in tests],
        "p": [p_value(test.p_value) for test in tests],
        "Note": [f"({notes[test.note]})" if test.note else "" for test in tests],
    }
    title = f"Tests of pairs: {column_name(comparison, column)}"
    return Table(title, columns, " ".join(f"({k}) {note}" for note, k in notes.items()), left=3)


def _absolute(comparison: Comparison, column: Column) -> Table:
    cells = [cell for cell in comparison.cells(column) if cell.result]
    details = [cell.result.details for cell in cells if cell.result]
    rmsea = [(d.get("rmsea"), d.get("rmsea_lower"), d.get("rmsea_upper")) for d in details]
    columns: dict[str, Sequence] = {
        "Model": [cell.model for cell in cells],
        str(details[0].get("statistic", "Value")): [_value(comparison, cell) for cell in cells],
        "df": [number(each.get("df"), 0) for each in details],
        "p": [p_value(each.get("p_value")) for each in details],
        "RMSEA [90% interval]": [interval(*each, digits=3) for each in rmsea],
        "SRMSR": [number(each.get("srmsr"), 3) for each in details],
        "CFI": [number(each.get("cfi"), 3) for each in details],
    }
    notes = ["Each model against the data. These figures pick no winner."]
    if any(columns["SRMSR"]):
        notes.append("RMSEA and SRMSR up to about 0.05 are commonly read as acceptable.")
    title = f"Absolute fit: {column_name(comparison, column)}"
    return Table(title, columns, " ".join(notes + _marks(cells)))
