"""A study's results in a terminal."""

from pathlib import Path

from irtcmp.report.study_tables import overview, summaries
from irtcmp.report.terminal.text import Lines, heading, paragraph, table
from irtcmp.studies import Study


def study_lines(study: Study) -> Lines:
    lines = heading("Study") + paragraph(overview(study))
    for summary in summaries(study):
        if summary.rows:
            columns = list(zip(summary.titles, zip(*summary.rows)))
            lines += heading(summary.title) + paragraph(summary.legend, "dim")
            lines += table(columns, summary.left)
        elif summary.notes:
            lines += heading(summary.title)
        for note in summary.notes:
            lines += paragraph(note, "yellow", "! ")
    return lines


def folder_lines(out: Path) -> Lines:
    return heading("Saved") + paragraph(f"{out}: selection.csv, replications.csv and more")
