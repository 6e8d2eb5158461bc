"""Showing results: in a terminal, as one HTML page, and as matplotlib figures (`plots`).

`charts` describes each plot, and `drawing` renders a description. `sections` says what the report
holds, and `page` turns that into HTML.
"""

from __future__ import annotations

from os import PathLike
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from irtcmp.comparison import Comparison

__all__ = ["write_report"]


def write_report(comparison: Comparison, path: str | PathLike[str]) -> None:
    """Write one self-contained HTML file. A part that cannot be made says so in its place."""
    # Imported here, so that the terminal's modules load without them.
    from irtcmp.report.page import write_page
    from irtcmp.report.sections import sections

    write_page(path, "Model comparison", str(comparison.data), sections(comparison))
