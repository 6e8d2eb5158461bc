"""How far apart the models are, and which items put them there."""

from typing import Literal

import numpy as np

from irtcmp.comparison import Column, Comparison, IndexResult
from irtcmp.errors import InputError
from irtcmp.fits.uncertainty import Z95
from irtcmp.model.model import Floats
from irtcmp.plugin import Fit, IndexValue, drivers
from irtcmp.report.charts.observed import item_misfit
from irtcmp.report.drawing import (
    ACCENT,
    GREY,
    INK,
    WARNING,
    Axis,
    Chart,
    Mark,
    Panel,
    Points,
    Rule,
    Text,
    rows,
    segments,
    shortened,
)
from irtcmp.report.wording import DIRECTIONS, capitalised, column_name, number, ranked

_MOST_ITEMS = 30


def ranking_columns(comparison: Comparison) -> list[Column]:
    """The columns whose values rank the models, with the verdict's first."""
    tested = {cell.column for cell in comparison.test_results}
    columns = [c for c in comparison.columns if c.scale != "absolute" and c not in tested]
    return sorted(columns, key=lambda column: column != comparison.headline.column)


def differences(comparison: Comparison) -> Chart:
    """Each model's distance from the best, per index, with sampling and Monte Carlo error."""
    columns = [c for c in ranking_columns(comparison) if len(ranked(comparison, c)) > 1]
    if not columns:
        raise InputError("no index has values for two models")
    doubted = any(c.status == "unreliable" for column in columns for c in comparison.cells(column))
    caption = f"Each model's value less that of the best {'reliable ' * doubted}model."
    if any(cell.difference_se for c in columns for cell in comparison.cells(c)):
        caption += (
            " Where a thin bar reaches zero, another sample of persons could reverse the order."
            " More draws would shorten the thick bars only."
        )
    panels = [_difference_panel(comparison, column) for column in columns]
    return Chart("Differences from the best model", caption, panels)


def _difference_panel(comparison: Comparison, column: Column) -> Panel:
    winner = next((d.winner for d in comparison.decisions if d.column == column), None)
    cells, marks = ranked(comparison, column), list[Mark]([Rule(x=0)])
    middle = ((cells[0].difference or 0.0) + (cells[-1].difference or 0.0)) / 2
    for y, cell in enumerate(cells):
        x = cell.difference or 0.0
        for error, colour, width, label in (
            (cell.difference_mcse, "#f5cd6b", 7, "Monte Carlo error (95%)"),
            (cell.difference_se, INK, 1.2, "Sampling error (95%)"),
        ):
            if x and error:
                low, high = x - Z95 * error, x + Z95 * error
                marks.append(segments(low, y, high, y, colour, width=width, label=label))
        if cell.model == winner:
            marks.append(Points(x, y, ACCENT, radius=5, label="The index's pick"))
        elif cell.status == "unreliable":
            marks.append(Points(x, y, WARNING, radius=4, hollow=True, label="Unreliable"))
        else:
            marks.append(Points(x, y))
        if x:
            text = number(x) + f" (SE {number(cell.difference_se)})" * bool(cell.difference_se)
            inward: Literal["left", "right"] = "left" if x < middle else "right"
            marks.append(Text(x, y, text=text, align=inward, size=10, rise=11))
    across = Axis(f"Difference ({DIRECTIONS[column.scale]})")
    title = capitalised(column_name(comparison, column))
    return Panel(marks, across, rows([c.model for c in cells]), title, 300, 30 * len(cells) + 12)


def item_differences(comparison: Comparison) -> Chart:
    """Which items separate the leading model from its nearest rival.

    An index whose unit is the response is split by item. Failing one, residuals are compared.
    """
    contests = [(c, ranked(comparison, c)) for c in ranking_columns(comparison)]
    pairs = [_rivals(comparison, cells) for _, cells in contests if len(cells) > 1]
    if not pairs:
        raise InputError("no index has values for two models")
    for first, second in pairs:
        a, b = first.result, second.result
        sound = first.column == pairs[0][0].column or first.status == second.status == "ok"
        if a and b and sound and a.unit == "response" and _has_terms(a) and _has_terms(b):
            fit = comparison.fit(first.model, first.column.backend, traits=False)
            by_item = drivers(a, b, fit.responses).by_item
            assert by_item is not None
            gains = by_item if first.column.scale == "log" else -by_item
            return _split(fit, second.model, column_name(comparison, first.column), gains)
    return _misfits(*(comparison.fit(c.model, c.column.backend, traits=False) for c in pairs[0]))


def _has_terms(value: IndexValue) -> bool:
    return value.pointwise is not None


def _rivals(comparison: Comparison, cells: list[IndexResult]) -> list[IndexResult]:
    return sorted(cells, key=lambda cell: cell.model != comparison.winner)[:2]


def _split(fit: Fit, rival: str, index: str, gains: Floats) -> Chart:
    name, (shown, cut) = fit.model.name, _largest(gains)
    x, y = gains[shown], np.arange(len(shown))
    marks: list[Mark] = [
        segments(0, y[side], x[side], y[side], colour, width=8, label=f"Better under {model}")
        for side, colour, model in ((x >= 0, ACCENT, name), (x < 0, WARNING, rival))
        if side.any()
    ]
    items = rows([fit.responses.items[j] for j in shown])
    panel = Panel(
        [*marks, Rule(x=0)],
        Axis(shortened(f"Gain in {index}", 320)),
        items,
        "",
        320,
        14 * len(y) + 14,
    )
    caption = (
        f"The difference in {index} between {name} and {rival}, split by item: {name} predicts "
        f"{(gains > 0).sum()} of the {len(gains)} items better.{cut} If a few items make most of "
        "the difference, read their content before you add a factor."
    )
    return Chart("Which items drive the difference", caption, [panel])


def _misfits(first: Fit, second: Fit) -> Chart:
    ours, theirs = item_misfit(first), item_misfit(second)
    shown, cut = _largest(theirs - ours)
    y = np.arange(len(shown))
    marks = [
        segments(ours[shown], y, theirs[shown], y, GREY, width=1),
        Points(theirs[shown], y, WARNING, radius=4.5, hollow=True, label=second.model.name),
        Points(ours[shown], y, ACCENT, label=first.model.name),
    ]
    across = Axis("Root mean square residual correlation", (0, None))
    items = rows([first.model.items[j] for j in shown])
    caption = (
        f"How far {first.model.name} and {second.model.name} miss each item's correlations with "
        f"the other items. A long line marks an item that separates the models.{cut}"
    )
    panel = Panel(marks, across, items, "", 320, 14 * len(y) + 14)
    return Chart("Which items drive the difference", caption, [panel])


def _largest(gains: Floats) -> tuple[np.ndarray, str]:
    """The positions of the items to show, in order of gain, and a sentence if that is not all."""
    shown = np.argsort(-np.abs(gains), kind="stable")[:_MOST_ITEMS]
    cut = f" The {_MOST_ITEMS} items that differ most are shown." * (len(gains) > _MOST_ITEMS)
    return shown[np.argsort(-gains[shown], kind="stable")], cut
