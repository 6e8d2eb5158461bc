"""A model's factors: the path diagram, and the loadings."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from irtcmp.fits.solution import Solution, standardised
from irtcmp.fits.uncertainty import summarise
from irtcmp.model.model import Floats, Model
from irtcmp.plugin import Fit
from irtcmp.report.drawing import (
    GREY,
    INK,
    Area,
    Axis,
    Chart,
    Line,
    Mark,
    Panel,
    Points,
    Rule,
    Text,
    distinct,
    rows,
    segments,
    shortened,
    text_width,
)
from irtcmp.report.wording import number

SALIENT = 0.3  # The least loading that an exploratory model's diagram shows.
_MOST_BOXES = 32
_MOST_ROWS = 36
_ROW, _OVAL = 18.0, 15.0
_TURN = np.linspace(0, 2 * np.pi, 41)


def loading_table(fit: Fit) -> dict[str, Floats]:
    """`estimate`, `lower` and `upper` of the (item, factor) standardised loadings."""
    model = fit.model

    def flat(values: Floats, solution: Solution) -> Floats:
        return standardised(model, values, solution)[..., model.loads]

    table = {}
    for name, column in summarise(fit, flat, errors=False).items():
        table[name] = np.full(model.loads.shape, np.nan)
        table[name][model.loads] = column
    return table


def loadings(fit: Fit) -> Chart:
    """Each item's standardised loadings, with 95% intervals where there are draws."""
    model, table = fit.model, loading_table(fit)
    # An item's loadings share its row, and are spread a little so that their intervals show.
    place = model.loads.cumsum(axis=1) - (model.loads.sum(axis=1, keepdims=True) + 1) / 2
    spread = place * 0.55 / model.loads.sum(axis=1, keepdims=True).clip(min=1) * fit.sampled
    ends = np.array([table[name] for name in ("estimate", "lower", "upper")])
    limits = min(np.nanmin(ends), 0.0) - 0.05, max(np.nanmax(ends), 1.0)
    parts = np.array_split(np.arange(model.n_items), -(-model.n_items // _MOST_ROWS))
    panels = []
    for part in parts:
        marks: list[Mark] = [Rule(x=0)]
        for q in np.flatnonzero(model.loads[part].any(axis=0)).tolist():
            (x, lower, upper), y = ends[:, part, q], np.arange(len(part)) + spread[part, q]
            label = model.factors[q] if model.n_factors > 1 else None
            marks.append(segments(lower, y, upper, y, distinct(q), width=1.2))
            hollow = bool(model.specific[q])
            marks.append(
                Points(x, y, distinct(q), radius=3 + hollow / 2, hollow=hollow, label=label)
            )
        items = rows([model.items[j] for j in part], len(parts[0]))
        across, width = Axis("Standardised loading", limits), 320 if len(parts) == 1 else 240
        panels.append(Panel(marks, across, items, "", width, 16 * len(parts[0]) + 10))
    caption = "Posterior means with 95% intervals." if fit.sampled else "Point estimates."
    caption += " Hollow points are on specific factors." * bool(model.specific.any())
    return Chart(f"Loadings under {model.name}", caption, panels, columns=3)


def structure(fit: Fit) -> Chart:
    """A path diagram: broad factors on the left, items in the middle, specific factors right."""
    model, correlation = fit.model, fit.solution.correlation.mean(axis=(0, 1))
    loads = model.loads
    caption = "Ovals are factors and boxes are items."
    if model.rotation:
        loads = np.abs(loading_table(fit)["estimate"]) >= SALIENT
        caption += f" Every item loads on every factor; loadings of {SALIENT} or more are drawn."
    names, loads = _boxes(model, loads)
    factors = [shortened(factor, 84) for factor in model.factors]
    box, oval = max(map(text_width, names)) / 2 + 6, max(map(text_width, factors)) / 2 + 11
    height = max(
        _ROW * len(names), 2.8 * _OVAL * max(model.specific.sum(), (~model.specific).sum())
    )
    item_y = (np.arange(len(names)) + 0.5) * height / len(names)
    fan = np.array([np.ptp(item_y[own]) if own.any() else 0.0 for own in loads.T])
    reach = np.where(
        model.specific, *(_reach(fan[side]) for side in (model.specific, ~model.specific))
    )
    factor_x = np.where(model.specific, 1, -1) * (box + reach + oval)
    factor_y = _spaced(loads, item_y, model.specific, height)

    marks: list[Mark] = []
    pairs = np.argwhere(np.triu(np.abs(correlation) > 1e-9, 1))
    for i, k in pairs:
        marks += _arc(factor_x[[i, k]], factor_y[[i, k]], oval, correlation[i, k], len(pairs) == 1)
    for q, (x, y) in enumerate(zip(factor_x, factor_y)):
        side, colour = np.sign(x), distinct(q)
        marks += _arrows(x - side * oval, y, side * box, item_y[loads[:, q]], colour)
        ring = x + oval * np.cos(_TURN), y + _OVAL * np.sin(_TURN)
        marks += [Area(*ring, "#fff", outline=colour), Text(x, y, text=factors[q])]
    for name, y in zip(names, item_y):
        corners = box * np.array([-1, 1, 1, -1]), y + 7.5 * np.array([-1, -1, 1, 1])
        marks += [Area(*corners, "#f5f7f9", outline=GREY), Text(0, y, text=name, size=10)]
    caption += " A curve joins factors that correlate." * bool(len(pairs))

    drawn = np.hstack([mark.xy[0] for mark in marks])
    left, right = np.nanmin(drawn) - (36 if len(pairs) == 1 else 2), np.nanmax(drawn) + 2
    x_axis, y_axis = Axis(limits=(left, right)), Axis(limits=(height, 0))
    panel = Panel(marks, x_axis, y_axis, "", right - left, height, bare=True)
    return Chart(f"The structure of {model.name}", caption, [panel])


def _boxes(model: Model, loads: np.ndarray) -> tuple[list[str], np.ndarray]:
    """Names and (box, factor) loadings. Like items go together, and in a long test share a box."""
    groups: defaultdict[tuple[bool, ...], list[str]] = defaultdict(list)
    for item, row in zip(model.items, loads.tolist()):
        groups[tuple(row)].append(shortened(item, 110))
    boxes = []
    tiers = ~model.specific, model.specific
    for row in sorted(groups, key=lambda row: [_middle(np.array(row) & tier) for tier in tiers]):
        items = groups[row]
        if model.n_items > _MOST_BOXES and len(items) > 4:
            items = [*items[:2], f"{len(items) - 3} more", items[-1]]
        boxes += [(item, row) for item in items]
    return [name for name, _ in boxes], np.array([row for _, row in boxes])


def _middle(chosen: np.ndarray) -> float:
    """The mean position of the chosen factors, so that an item on two lies between them."""
    return float(np.flatnonzero(chosen).mean()) if chosen.any() else np.inf


def _reach(fans: Floats) -> float:
    """The room between factors and items, so that no arrow comes in too steeply."""
    return 55 + 0.22 * fans.max(initial=0.0)


def _spaced(loads: np.ndarray, item_y: Floats, specific: np.ndarray, height: float) -> Floats:
    """Each factor is level with its items, as far as its neighbours leave room."""
    y, gap = item_y @ loads / loads.sum(axis=0).clip(min=1), 2.8 * _OVAL
    for side in map(np.flatnonzero, (specific, ~specific)):
        order, steps = side[np.argsort(y[side], kind="stable")], gap * np.arange(len(side))
        lowered = np.maximum.accumulate((y[order] - steps).clip(min=gap / 2))
        y[order] = lowered.clip(max=height - gap * (len(side) - 0.5)) + steps
    return y


def _arrows(x0: float, y0: float, x1: float, y1: Floats, colour: str) -> Iterator[Mark]:
    yield segments(x0, y0, x1, y1, colour, width=0.9)
    for tip in x1 + 1j * y1:
        back = (complex(x0, y0) - tip) / abs(complex(x0, y0) - tip)
        head = tip + back * np.array([0, 6 + 2.2j, 6 - 2.2j])
        yield Area(head.real, head.imag, colour)


def _arc(x: Floats, y: Floats, oval: float, correlation: float, named: bool) -> Iterator[Mark]:
    """Between two factors, round the outside."""
    t, side = np.linspace(0, 1, 25), np.sign(x)
    (x0, x1), bulge = x + side * oval, side[0] * (10 + 0.13 * abs(y[1] - y[0]))
    xs, ys = x0 + t * (x1 - x0) + 4 * t * (1 - t) * bulge, y[0] + t * (y[1] - y[0])
    yield Line(xs, ys, GREY, width=1)
    if named:
        yield Text(xs[12] - 4, ys[12], INK, text=number(correlation, 2), align="right", size=10)
