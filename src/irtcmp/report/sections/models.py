"""Each model for itself."""

from collections.abc import Iterator

import numpy as np

from irtcmp.comparison import Comparison
from irtcmp.fits.display import METHODS
from irtcmp.plugin import Fit
from irtcmp.report.charts import factors, observed
from irtcmp.report.charts.curves import CurveCharts
from irtcmp.report.page import Block, Bullets, Fold, Paragraph, Row, Table, attempt
from irtcmp.report.sections.glossary import model_phrase
from irtcmp.report.wording import capitalised, number

_MOST_CURVES = 200  # Items with a panel of their own.


def fitted(comparison: Comparison) -> list[str]:
    """The models that have a fit, the winner first."""
    names = dict.fromkeys(cell.model for cell in comparison.fit_results if cell.method)
    return sorted(names, key=lambda name: name != comparison.winner)


def models(comparison: Comparison) -> Iterator[Block]:
    for k, name in enumerate(fitted(comparison)):
        title = f"{name} (supported)" if name == comparison.winner else name
        yield Fold(title, attempt(f"The part on {name}", _model, comparison, name), open=k == 0)


def _model(comparison: Comparison, name: str) -> Iterator[Block]:
    fit = comparison.fit(name, traits=False)
    yield Paragraph(
        f"{capitalised(model_phrase(comparison.settings['models'][name]))}, with "
        f"{fit.n_parameters:,} parameters. The estimates are from {fit.backend} "
        f"({METHODS[fit.estimate.method]})."
    )
    if fit.reason:
        yield Paragraph(f"This fit is unreliable. {fit.reason}", "bad")
    yield Bullets([*fit.model.notes, *fit.estimate.notes])
    diagram = attempt("The diagram", factors.structure, fit)
    yield Row(diagram + attempt("The loadings", factors.loadings, fit))
    yield from attempt("The correlations", _correlations, fit)
    yield Fold("Item parameters", attempt("The table", _parameters, fit))
    curves = CurveCharts(fit)
    item_curves = attempt("The item curves", curves.items)
    yield Row(item_curves + attempt("The information", curves.information))
    yield Fold("Category response curves", attempt("The curves", _category_curves, curves))
    yield from attempt("Observed against expected", observed.observed_expected, fit)
    yield from attempt("The scores", observed.score_distributions, fit)


def _category_curves(curves: CurveCharts) -> Iterator[Block]:
    items = curves.fit.model.items
    yield curves.categories(items[:_MOST_CURVES])
    if len(items) > _MOST_CURVES:
        rest = "irtcmp.report.plots.category_curves draws any others."
        yield Paragraph(f"These are the first {_MOST_CURVES} items. {rest}", "quiet")


def _correlations(fit: Fit) -> Iterator[Block]:
    matrix = fit.solution.correlation.mean(axis=(0, 1))
    joined = np.flatnonzero((np.abs(matrix) > 1e-9).sum(axis=0) > 1)
    if len(joined) > 2:  # A single correlation is in the diagram.
        columns = {"Factor": [f"{k + 1}. {fit.model.factors[q]}" for k, q in enumerate(joined)]}
        for k, q in enumerate(joined[:-1]):
            columns[str(k + 1)] = [number(matrix[i, q], 2) * int(i > q) for i in joined]
        yield Table(f"Correlations of the factors under {fit.model.name}", columns)


def _parameters(fit: Fit) -> Table:
    """Slopes on specific factors share a column, where no item has two."""
    model, table = fit.model, fit.item_parameters(errors=False)
    specifics = {f"slope[{model.factors[q]}]" for q in np.flatnonzero(model.specific)}
    merged = specifics if model.loads[:, model.specific].sum(axis=1).max() == 1 else set()
    entries: dict[str, dict[str, str]] = {}
    for item, name, estimate, sd in table[["item", "parameter", "estimate", "sd"]].to_numpy():
        text = number(estimate, 2) + (f" ({number(sd, 2)})" if sd > 0 else "")
        entries.setdefault("slope[specific]" if name in merged else name, {})[item] = text
    names = sorted(entries, key=lambda name: not name.startswith("slope["))
    columns = {name: [entries[name].get(item, "") for item in model.items] for name in names}
    note = (
        "Posterior means, with standard deviations in brackets."
        if fit.sampled
        else "Standard errors are in parameters.csv, and in a fit's item_parameters()."
    )
    return Table(f"Slopes and intercepts under {model.name}", {"Item": model.items} | columns, note)
