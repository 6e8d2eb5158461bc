"""A study's design and results in a terminal."""

from irtcmp.report.study_tables import overview, summaries
from irtcmp.report.terminal.plans import plan_lines
from irtcmp.report.terminal.text import Lines, heading, paragraph, table
from irtcmp.studies import Design, Study


def design_lines(design: Design) -> Lines:
    """The study's size, its variables, and the plan of its first condition."""
    cells = design.cells
    n_fits = design.replications * sum(len(cell.fits) for cell in cells)
    size = (
        f"Cells: {len(cells):,}. Replications of each: {design.replications:,}. Fits: {n_fits:,}."
    )
    lines = heading("Study")[1:] + paragraph(size)
    for name in cells[0].levels:
        levels = dict.fromkeys(str(cell.levels[name]) for cell in cells)
        lines += paragraph(f"{name}: {', '.join(levels)}", bullet="- ")
    if len(design.pilots) > 1:
        lines += paragraph("The models differ between conditions. These are the first one's.")
    return lines + plan_lines(design.pilots[0])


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
