"""Blocks to HTML."""

from collections.abc import Sequence
from functools import cache
from itertools import count
from os import PathLike
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from irtcmp.comparison.failure import failure
from irtcmp.errors import printable
from irtcmp.report.drawing import Chart
from irtcmp.report.drawing.svg import panel_svg, swatch_svg
from irtcmp.report.page.blocks import Section


def write_page(
    path: str | PathLike[str], title: str, subtitle: str, sections: Sequence[Section]
) -> None:
    """Tables and figures are numbered in order, and the sections are listed at the top."""
    page = _template().render(
        title=title,
        subtitle=subtitle,
        sections=[section for section in sections if section.blocks],
        next_figure=count(1).__next__,
        next_table=count(1).__next__,
    )
    Path(path).write_text(printable(page), encoding="utf-8", errors="backslashreplace")


def _drawings(chart: Chart) -> list[str]:
    """Values that cannot be drawn cost only their chart."""
    try:
        return [panel_svg(panel, f"{chart.title} {panel.title}".strip()) for panel in chart.panels]
    except Exception as error:
        return [f"This figure could not be made. {failure(error)}"]


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "kind": lambda block: type(block).__name__,
        "drawings": _drawings,
        "rows": lambda columns: zip(*columns),
        "swatch": swatch_svg,
    }
    return environment.get_template("page.html")
