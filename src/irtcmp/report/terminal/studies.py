"""A study's results in a terminal."""

from pathlib import Path

from irtcmp.report.study_tables import overview, sections
from irtcmp.report.terminal.text import Lines, heading, paragraph, table
from irtcmp.studies import Study


def study_lines(study: Study) -> Lines:
    lines = heading("Study") + paragraph(overview(study))
    for section in sections(study):
        if section.rows:
            columns = list(zip(section.titles, zip(*section.rows)))
            lines += heading(section.title) + paragraph(section.legend, "dim")
            lines += table(columns, section.left)
        elif section.notes:
            lines += heading(section.title)
        for note in section.notes:
            lines += paragraph(note, "yellow", "! ")
    return lines


def folder_lines(out: Path) -> Lines:
    return heading("Saved") + paragraph(f"{out}: selection.csv, replications.csv and more")
