"""A comparison in a terminal: the fits, the indices, what to watch for, and the verdict last."""

from collections.abc import Sequence
from pathlib import Path

from rich.text import Text

from irtcmp.comparison import Column, Comparison, DataSummary, FitResult, IndexResult
from irtcmp.comparison.directory import REPORT
from irtcmp.data.problems import listed
from irtcmp.fits.display import METHODS
from irtcmp.report.remarks import cell_name, cells_of_fits, fit_notes, index_notes, merged
from irtcmp.report.terminal.text import Entry, Lines, bullets, heading, literal, paragraph, table
from irtcmp.report.wording import (
    DIRECTIONS,
    capitalised,
    number,
    on_backend,
    p_value,
    ranked,
)

STATUS_STYLES = {"ok": "green", "unreliable": "yellow", "unsupported": "dim", "failed": "red"}

_FIT_MEASURES = {"df": "df", "p_value": "p", "rmsea": "RMSEA", "srmsr": "SRMSR", "cfi": "CFI"}


def data_lines(data: DataSummary) -> Lines:
    """The notes begin with the counts, if the data were read from a table."""
    counts, *notes = data.notes or [f"{data}."]
    return heading("Data")[1:] + paragraph(counts) + bullets("", notes)


def result_lines(comparison: Comparison) -> Lines:
    lead, lines = comparison.headline.column, []
    for backend in comparison.backends:
        lines += _fits(backend, [fit for fit in comparison.fit_results if fit.backend == backend])
        columns = [column for column in comparison.columns if column.backend == backend]
        tested = {cell.column for cell in comparison.test_results}
        ranking = [c for c in columns if c.scale != "absolute" and c not in tested and c != lead]
        if lead in columns and lead not in tested:
            lines += _differences(comparison, lead)
        lines += _values(comparison, ranking, "Other indices" if lead in columns else "Indices")
        for column in columns:
            if column in tested:
                lines += _tests(comparison, column)
            elif column.scale == "absolute":
                lines += _absolute(comparison, column)
    return lines + _agreement(comparison) + _remarks(comparison) + _verdict(comparison)


def saved_lines(directory: Path) -> Lines:
    report = directory / REPORT
    where = f"Report: {report}" if report.exists() else f"Results: {directory}"
    return [Text(), literal(where)]


def _fits(backend: str, fits: Sequence[FitResult]) -> Lines:
    methods = dict.fromkeys(METHODS[fit.method] for fit in fits if fit.method)
    draws = [
        fit.info["chains"] * fit.info["draws"] if fit.method == "posterior" else None
        for fit in fits
    ]
    columns = _filled(
        ("model", [fit.model for fit in fits]),
        ("status", [Text(fit.status, STATUS_STYLES[fit.status]) for fit in fits]),
        ("parameters", [f"{fit.n_parameters:,}" for fit in fits]),
        ("log-likelihood", [number(fit.loglik, 2) for fit in fits]),
        ("draws", [number(n, 0) for n in draws]),
        ("seconds", [number(fit.seconds) if fit.method else "" for fit in fits]),
    )
    return heading(f"Fits on {backend}", ", ".join(methods)) + table(columns, left=2)


def _differences(comparison: Comparison, column: Column) -> Lines:
    cells = ranked(comparison, column)
    columns = _filled(
        ("model", [cell.model for cell in cells]),
        ("value ", _marked(comparison, cells)),
        (
            "difference",
            [number(cell.difference) if cell.difference else "best" for cell in cells],
        ),
        ("SE", [number(cell.difference_se) if cell.difference else "" for cell in cells]),
        ("effective\nparameters", [number(c.result.n_effective) for c in cells if c.result]),
        ("weight", [number(cell.weight, 2) for cell in cells]),
    )
    return heading(capitalised(column.label), DIRECTIONS[column.scale]) + table(columns)


def _values(comparison: Comparison, columns: Sequence[Column], title: str) -> Lines:
    if not columns:
        return []
    names = [cell.model for cell in comparison.cells(columns[0])]
    entries = [
        (_title(column), _marked(comparison, comparison.cells(column))) for column in columns
    ]
    higher = list(dict.fromkeys(c.index.upper() for c in columns if c.scale == "log"))
    aside = f"higher is better for {listed(higher)}" if higher else DIRECTIONS["deviance"]
    return heading(title, aside) + table([("model", names), *entries])


def _marked(comparison: Comparison, cells: Sequence[IndexResult]) -> list[Entry]:
    """A column's values with their Monte Carlo errors, and marks for the pick and for doubts."""
    winner = next((d.winner for d in comparison.decisions if d.column == cells[0].column), None)
    errors = [f" ±{number(c.result.mcse)}" if c.result and c.result.mcse else "" for c in cells]
    marks = ["*" * (cell.model == winner) + "!" * (cell.status == "unreliable") for cell in cells]
    return [
        Text.assemble(
            (number(cell.result.value), "bold" if cell.model == winner else "")
            if cell.result
            else ("failed", "red")
            if cell.status == "failed"
            else ("-", "dim"),
            (error.ljust(max(map(len, errors))), "dim"),
            (mark.ljust(max(1, *map(len, marks))), "yellow" if "!" in mark else "bold"),
        )
        for cell, error, mark in zip(cells, errors, marks)
    ]


def _tests(comparison: Comparison, column: Column) -> Lines:
    tests = [cell.test for cell in comparison.test_results if cell.column == column]
    columns = _filled(
        ("model", [test.first for test in tests]),
        ("against", [test.second for test in tests]),
        ("favours", [test.favours or "neither" for test in tests]),
        ("statistic", [number(test.statistic) for test in tests]),
        ("df", [number(test.df, 0) for test in tests]),
        ("p ", [p_value(test.p_value) + ("~" if test.note else " ") for test in tests]),
    )
    aside = "~ approximate, or with a note in tests.csv" if any(t.note for t in tests) else ""
    return heading(capitalised(column.label), aside) + table(columns, left=3)


def _absolute(comparison: Comparison, column: Column) -> Lines:
    cells = [cell for cell in comparison.cells(column) if cell.result]
    details = [cell.result.details for cell in cells if cell.result]
    shown = {"df": lambda x: number(x, 0), "p_value": p_value}
    measures = [
        (title, [shown.get(key, lambda x: number(x, 3))(each.get(key)) for each in details])
        for key, title in _FIT_MEASURES.items()
    ]
    names = "model", [cell.model for cell in cells]
    columns = _filled(names, ("value ", _marked(comparison, cells)), *measures)
    return heading(capitalised(column.label), "each model's own fit") + table(columns)


def _agreement(comparison: Comparison) -> Lines:
    if not (pairs := comparison.agreements):
        return []
    columns = _filled(
        ("model", [pair.model for pair in pairs]),
        ("backends", [f"{pair.first}, {pair.second}" for pair in pairs]),
        ("largest\ngap", [number(pair.largest_gap, 3) for pair in pairs]),
        ("median\nin SDs", [number(pair.median_gap_in_sd, 2) for pair in pairs]),
        ("largest\nin SDs", [number(pair.largest_gap_in_sd, 2) for pair in pairs]),
        ("largest in\nMC errors", [number(pair.largest_z) for pair in pairs]),
    )
    return heading("Agreement of backends", "gaps between estimates") + table(columns, left=2)


def _remarks(comparison: Comparison) -> Lines:
    fits = comparison.fit_results
    warnings = [(on_backend(comparison, f.model, f.backend), f.reason) for f in fits if f.reason]
    for cell in cells_of_fits(comparison):
        problem = cell.result.problem if cell.result else cell.reason
        if problem and cell.status != "unsupported":
            warnings.append((cell_name(comparison, cell), problem))
    warnings += [("", problem) for problem in comparison.problems]
    notes = merged([*fit_notes(comparison), *index_notes(comparison)])
    return (
        _legend(comparison)
        + bullets("Notes", notes)
        + bullets("Warnings", merged(warnings), "yellow")
    )


def _legend(comparison: Comparison) -> Lines:
    cells = comparison.index_results
    marks = {
        "* the index's pick": any(decision.winner for decision in comparison.decisions),
        "± Monte Carlo error": any(cell.result and cell.result.mcse for cell in cells),
        "! unreliable": any(cell.status == "unreliable" for cell in cells),
    }
    legend = "   ".join(mark for mark, used in marks.items() if used)
    return [Text(), *paragraph(legend, "dim")] if legend else []


def _verdict(comparison: Comparison) -> Lines:
    headline = comparison.headline
    lines = heading("Verdict")
    lines += paragraph(headline.sentence, "bold green" if headline.winner else "bold yellow")
    lines += paragraph(capitalised(headline.reason))
    return lines + bullets("", headline.caveats)


def _filled(*columns: tuple[str, Sequence[Entry]]) -> list[tuple[str, Sequence[Entry]]]:
    return [(title, entries) for title, entries in columns if any(entries)]


def _title(column: Column) -> str:
    return column.label.replace(" ", " \n") + " "
