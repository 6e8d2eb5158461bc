"""A fit beside its data: margins, and the persons' scores."""

import numpy as np
from pandas import DataFrame

from irtcmp.model.model import Floats
from irtcmp.plugin import Fit
from irtcmp.report.drawing import ACCENT, GREY, Axis, Chart, Line, Panel, Points, bars, distinct
from irtcmp.report.wording import number

_MOST_POINTS = 600
_NAMED = 30


def observed_expected(fit: Fit) -> Chart:
    """Category proportions and item correlations, in the data and under the model."""
    shares, pairs = fit.proportions(), fit.residuals().dropna()
    panels = [_agreement("Category proportions", shares, "{0.item}: {0.category}")]
    caption = "A model that fits puts every point near the line."
    if len(pairs):
        panels.append(_agreement("Item correlations", pairs, "{0.first} with {0.second}"))
        gaps = pairs["residual"].to_numpy()
        worst = pairs.iloc[np.abs(gaps).argmax()]
        caption += (
            f" The correlations' residuals have a root mean square of "
            f"{np.sqrt((gaps**2).mean()):.3f}; the largest is {number(worst['residual'], 2)}, for "
            f"{worst['first']} with {worst['second']}."
        )
    if max(len(shares), len(pairs)) > _MOST_POINTS:
        caption += f" A panel shows {_MOST_POINTS} points: the worst, and a sample of the rest."
    return Chart(f"Observed against expected under {fit.model.name}", caption, panels)


def item_misfit(fit: Fit) -> Floats:
    """Per item, the root mean square of its residual correlations with the others."""
    pairs, place = fit.residuals().dropna(), {item: j for j, item in enumerate(fit.model.items)}
    items = np.array([place[item] for side in ("first", "second") for item in pairs[side]], int)
    squares = np.bincount(items, np.tile(pairs["residual"].to_numpy() ** 2, 2), len(place))
    return np.sqrt(squares / np.bincount(items, minlength=len(place)).clip(min=1))


def _agreement(title: str, table: DataFrame, naming: str) -> Panel:
    """The worst points are named, each by `naming` filled in from its row."""
    x, y = table["expected"].to_numpy(), table["observed"].to_numpy()
    worst, rest = np.split(np.argsort(-np.abs(y - x), kind="stable"), [_NAMED])
    rest = rest[np.linspace(0, len(rest) - 1, min(len(rest), _MOST_POINTS - _NAMED)).astype(int)]
    names = [naming.format(row) for row in table.iloc[worst].itertuples()]
    ends = [min(x.min(), y.min()), max(x.max(), y.max())]
    marks = [
        Line(ends, ends, GREY, width=1, dashed=True),
        Points(x[rest], y[rest], ACCENT, radius=2.2, opacity=0.5),
        Points(x[worst], y[worst], ACCENT, radius=2.2, opacity=0.5, names=names),
    ]
    return Panel(marks, Axis("Expected"), Axis("Observed"), title, 260, 260)


def score_distributions(fit: Fit) -> Chart:
    """Per factor, a histogram of the persons' scores."""
    traits, panels = fit.standard_traits, []
    reach = max(3.0, np.ceil(np.abs(traits.mean).max()))
    edges, z = np.linspace(-reach, reach, 26), np.linspace(-reach, reach, 49)
    heights = [np.histogram(scores, edges, density=True)[0] for scores in traits.mean.T]
    normal = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    up = Axis("Density", (0, 1.05 * max(np.max(heights), normal.max())))
    for q, factor in enumerate(fit.model.factors):
        spread, error = traits.mean[:, q].var(), (traits.sd[:, q] ** 2).mean()
        marks = [
            bars(edges, heights[q], distinct(q), opacity=0.6),
            Line(z, normal, width=1, dashed=True, label="The trait in the population"),
        ]
        across = Axis(f"Score (reliability {spread / (spread + error):.2f})", (-reach, reach))
        panels.append(Panel(marks, across, up, factor, 230, 120))
    caption = (
        "Expected a posteriori scores, in standard deviations of each trait. They are drawn "
        "toward zero, and the more so the less reliable they are."
    )
    return Chart(f"Scores under {fit.model.name}", caption, panels, columns=3)
