"""Does the choice of model matter for what the test is used for?"""

from collections.abc import Iterator
from contextlib import suppress

from irtcmp.comparison import Comparison
from irtcmp.data.problems import listed
from irtcmp.errors import InputError
from irtcmp.plugin import Fit
from irtcmp.report.page import Block, Bullets, Paragraph, Table, attempt
from irtcmp.report.sections.models import fitted
from irtcmp.report.wording import interval, number

_STATISTICS = {"ecv": "ECV", "omega": "Omega", "omega_h": "Omega hierarchical", "puc": "PUC"}
_SHIFTS = {
    "correlation": ("Correlation", 3),
    "rms_shift": ("Typical shift", 2),
    "largest_shift": ("Largest shift", 2),
    "sd_ratio": ("Error ratio", 2),
}


def consequences(comparison: Comparison) -> Iterator[Block]:
    fits = []
    for name in fitted(comparison):
        with suppress(InputError):  # The model's own part says why it cannot be opened.
            fits.append(comparison.fit(name, traits=False))
    blocks = attempt("The signs of collapse", _collapse, fits)
    blocks += attempt("The shifts in scores", _shifts, fits)
    blocks += attempt("The bifactor statistics", _statistics, fits)
    if blocks:
        yield Paragraph("In a large sample, a model can win clearly and still change little.")
        if doubted := [fit.model.name for fit in fits if fit.reason]:
            yield Paragraph(f"Figures from an unreliable fit are rough: {listed(doubted)}.", "bad")
    yield from blocks


def _collapse(fits: list[Fit]) -> Iterator[Block]:
    if notes := [f"{fit.model.name}: {note}" for fit in fits for note in fit.collapse]:
        yield Bullets(notes)


def _shifts(fits: list[Fit]) -> Iterator[Block]:
    """Each model is set against the smallest unidimensional one, by preference of its family."""
    simple = sorted((f for f in fits if f.model.n_factors == 1), key=lambda f: f.n_parameters)
    rows = []
    for fit in fits if simple else ():
        if fit is not simple[0]:
            others = [other for other in simple if other is not fit]
            base = min(others, key=lambda other: other.model.item_types != fit.model.item_types)
            names = {"model": fit.model.name, "base": base.model.name}
            rows += [names | row for row in fit.score_shift(base).to_dict("records")]
    if not rows:
        return
    first = [row for row in rows if row["model"] == rows[0]["model"]]
    row = min(first, key=lambda row: row["correlation"])
    yield Paragraph(
        f"Under {row['model']}, scores on {row['factor']}"
        f"{', the factor that differs most,' * (len(first) > 1)} correlate "
        f"{row['correlation']:.3f} with those from {row['base']}. A person's score typically moves "
        f"by {row['rms_shift']:.2f} standard deviations, and its standard error is "
        f"{row['sd_ratio']:.2f} times as large."
    )
    columns = {key.title(): [row[key] for row in rows] for key in ("model", "factor")}
    columns["Against"] = [row["base"] for row in rows]
    for key, (title, digits) in _SHIFTS.items():
        columns[title] = [number(row[key], digits) for row in rows]
    note = (
        "Shifts are in standard deviations of the trait; the typical one is a root mean square. "
        "The error ratio is the scores' mean standard error over the unidimensional model's."
    )
    yield Table("How far scores move from a unidimensional model's", columns, note, left=3)


def _statistics(fits: list[Fit]) -> Iterator[Block]:
    rows: dict[tuple[str, str], dict[str, str]] = {}
    for fit in fits:
        for row in fit.dimensionality().itertuples():
            shown = interval(row.estimate, row.lower, row.upper)
            rows.setdefault((fit.model.name, row.factor), {})[row.statistic] = shown
    if not rows:
        return
    columns = {"Model": [model for model, _ in rows], "Factor": [factor for _, factor in rows]}
    for key, title in _STATISTICS.items():
        columns[title] = [row.get(key, "") for row in rows.values()]
    note = (
        "Each row is over the factor's own items. ECV is the factor's share of their common "
        "variance. Omega is the reliability of their sum, and omega hierarchical the part due to "
        "this factor alone. PUC is the share of item pairs with no specific factor in common. A "
        "general factor with ECV above 0.70 and omega hierarchical above 0.80 is commonly read as "
        "essentially unidimensional."
    )
    note += " Brackets hold 95% intervals." * any(fit.sampled for fit in fits)
    yield Table("The strength of general and specific factors", columns, note, left=2)
