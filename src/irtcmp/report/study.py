"""A study's HTML page."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from os import PathLike

from irtcmp.fits.uncertainty import Z95
from irtcmp.report import study_tables
from irtcmp.report.drawing import (
    ACCENT,
    Axis,
    Chart,
    Mark,
    Panel,
    Points,
    distinct,
    rows,
    segments,
)
from irtcmp.report.page import Block, Bullets, Fold, Paragraph, Section, Table, attempt, write_page
from irtcmp.report.study_tables import condition, condition_title, figure, index_name
from irtcmp.studies import Study
from irtcmp.studies.tables import Row

_MOST_CONDITIONS = 60  # Beyond which the detail is left to the CSV files.


def write_study_report(study: Study, path: str | PathLike[str]) -> None:
    """One self-contained file."""
    detailed = sum(map(bool, study.counts)) <= _MOST_CONDITIONS
    charts = {"Accuracy": _accuracy_chart, "Scores": _score_chart} if detailed else {}
    sections = []
    for title, parts in groupby(study_tables.summaries(study), key=lambda part: part.title):
        blocks = [block for part in parts for block in _blocks(part)]
        if blocks and title in charts:
            blocks = attempt("The plot", charts[title], study) + blocks
        sections.append(Section(title, blocks))
    details = _selection(study) if detailed else [Paragraph("See rates.csv.")]
    sections.append(Section("Selection", list(details)))
    write_page(path, "Simulation study", study_tables.overview(study), sections)


def wilson(percent: float, count: int) -> tuple[float, float]:
    """Wilson's 95% interval of a rate, which has a width even at 0 and 100."""
    share, extra = percent / 100, Z95**2 / count
    half = (extra * (share * (1 - share) + extra / 4)) ** 0.5
    return 100 * (share + extra / 2 - half) / (1 + extra), 100 * (share + extra / 2 + half) / (
        1 + extra
    )


def _blocks(summary: study_tables.Summary) -> Iterator[Block]:
    if summary.rows:
        titles = (title.replace("\n", " ") for title in summary.titles)
        columns = dict(zip(titles, zip(*summary.rows)))
        yield Table(summary.title, columns, summary.legend, summary.left)
    if summary.notes:
        yield Bullets(summary.notes, "bad")


def _accuracy_chart(study: Study) -> Chart:
    rule, panels = study.rules[0], []
    counted = [row for row in study.rows["accuracy"] if row["rule"] == rule and "correct" in row]
    for name, own in study_tables.grouped(counted, lambda row: index_name(study, row)).items():
        places = range(len(own))
        low, high = zip(*(wilson(row["correct"], row["replications"]) for row in own))
        marks: list[Mark] = [
            segments(low, places, high, places, ACCENT),
            Points([row["correct"] for row in own], places, ACCENT),
        ]
        x, y = Axis("% correct", (-3, 103), grid=True), rows([condition(study, r) for r in own])
        panels.append(Panel(marks, x, y, name, 200, 20 + 16 * len(own)))
    caption = f"With 95% intervals, by the rule {rule}. Rows are {_flat_title(study)}."
    return Chart("How often the true model wins", caption, panels)


def _score_chart(study: Study) -> Chart:
    scores = study.rows["scores"]
    conditions = list(dict.fromkeys(condition(study, row) for row in scores))
    marks: list[Mark] = []
    models = study_tables.grouped(scores, lambda row: row["model"])
    for k, (model, own) in enumerate(models.items()):
        y = [
            conditions.index(condition(study, row)) + 0.6 * (k + 0.5) / len(models) - 0.3
            for row in own
        ]
        claimed, real = ([row[name] for row in own] for name in ("posterior_sd", "rmse"))
        marks += [
            segments(claimed, y, real, y, distinct(k)),
            Points(claimed, y, distinct(k), hollow=True),
            Points(real, y, distinct(k), label=model),
        ]
    x = Axis("in SDs of the trait", (0, None), grid=True)
    panel = Panel(marks, x, rows(conditions), width=420, height=20 + 26 * len(conditions))
    caption = f"Hollow: the mean posterior SD. Filled: the RMSE. Rows are {_flat_title(study)}."
    return Chart("The precision that scores claim, and the error that they have", caption, [panel])


def _selection(study: Study) -> Iterator[Block]:
    first = [row for row in study.rows["rates"] if row["rule"] == study.rules[0]]
    for name, own in study_tables.grouped(first, lambda row: condition(study, row)).items():
        wins = _by_model(study, own, "percent", "Percent of wins")
        yield Fold(name, [wins, _by_model(study, own, "mean", "Mean index")])


def _by_model(study: Study, rates: Sequence[Row], name: str, title: str) -> Table:
    """A row per index, and a column per model."""
    grid = study_tables.grouped((r for r in rates if name in r), lambda r: index_name(study, r))
    columns: dict[str, list[str]] = {"": list(grid)}
    for own in grid.values():
        for row in own:
            shown = figure(row[name], 1, row[f"{name}_se"])
            columns.setdefault(row["model"] or "(no winner)", []).append(shown)
    return Table(title, columns, "With standard errors over the replications.")


def _flat_title(study: Study) -> str:
    return condition_title(study).replace("\n", " ")
