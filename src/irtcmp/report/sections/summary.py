"""The answer, and the data that it is about."""

from collections import defaultdict
from collections.abc import Iterator

from irtcmp.comparison import Comparison
from irtcmp.report.page import Block, Bullets, Callout, Cell, Fold, Paragraph, Table
from irtcmp.report.sections.diagnostics import cautions
from irtcmp.report.wording import capitalised, column_name


def verdict(comparison: Comparison) -> Iterator[Block]:
    headline, points = comparison.headline, list(comparison.headline.caveats)
    if warned := bool(cautions(comparison)):
        points.append("There are warnings: read them under Diagnostics.")
    disputed = any(d.winner not in (None, headline.winner) for d in comparison.decisions)
    blocks: list[Block] = [Paragraph(capitalised(headline.reason)), Bullets(points)]
    firm = headline.winner and not (warned or disputed)
    yield Callout(headline.sentence, blocks, "good" if firm else "doubt")
    if headline.winner:
        yield Paragraph(
            "The verdict is among these models only. It does not say that the winner fits well, "
            "nor that the choice changes anyone's score; the sections below look at both.",
            "quiet",
        )
    if len(decisions := comparison.decisions) > 1 and len(comparison.models) > 1:
        picks = [
            Cell(d.winner or "no model", tone="plain" if d.winner == headline.winner else "doubt")
            for d in decisions
        ]
        columns: dict[str, list] = {
            "Index": [capitalised(column_name(comparison, d.column)) for d in decisions],
            "Picks": picks,
            "Why": [capitalised(d.reason) for d in decisions],
        }
        table = Table("The verdict of each index", columns, left=3)
        yield Fold("What each index says", [table], open=disputed)


def data(comparison: Comparison) -> Iterator[Block]:
    """The notes begin with the counts, if the data were read from a table."""
    counts, *notes = comparison.data.notes or [f"{comparison.data}."]
    yield Paragraph(counts)
    yield Bullets(notes)
    scales = defaultdict(list)
    for item, labels in comparison.data.categories.items():
        scales[labels].append(item)
    columns = {
        "Items": [", ".join(items) for items in scales.values()],
        "Categories, lowest first": [" < ".join(labels) for labels in scales],
    }
    yield Fold("Items and categories", [Table("The items as they were read", columns, left=2)])
