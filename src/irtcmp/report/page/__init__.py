"""A page as data, and as one HTML file that needs no network and no scripts.

    section = Section("Rates", [Paragraph("..."), Table("Selection", columns), chart])
    write_page(path, "A study", "200 replications", [section])

Every string is text: nothing that a caller passes is read as markup.
"""

from irtcmp.report.page.blocks import (
    Block,
    Bullets,
    Callout,
    Cell,
    Fold,
    Paragraph,
    Row,
    Section,
    Table,
    attempt,
)
from irtcmp.report.page.html import write_page

__all__ = [
    "Block",
    "Bullets",
    "Callout",
    "Cell",
    "Fold",
    "Paragraph",
    "Row",
    "Section",
    "Table",
    "attempt",
    "write_page",
]
