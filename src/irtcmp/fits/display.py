"""How a fit shows itself at a prompt and in a notebook."""

from html import escape

from irtcmp.fits.fit import Fit

METHODS = {"posterior": "posterior draws", "ml": "maximum likelihood", "map": "posterior mode"}
_MOST_ITEMS = 60


def as_text(fit: Fit) -> str:
    facts = [f"  {name:<16}{value}" for name, value in _facts(fit).items()]
    return "\n".join([f"Fit {fit.model.name!r}", *facts, *(f"  {note}" for note in _notes(fit))])


def as_html(fit: Fit) -> str:
    """The text form, then a row of slopes and intercepts per item."""
    tidy = fit.item_parameters(errors=False)
    wide = tidy.pivot(index="item", columns="parameter", values="estimate")
    names = sorted(tidy["parameter"].unique(), key=lambda name: not name.startswith("slope["))
    table = wide.loc[list(fit.model.items), names].to_html(
        float_format="{:.2f}".format, na_rep="", max_rows=_MOST_ITEMS, index_names=False
    )
    return f"<pre>{escape(as_text(fit))}</pre>{table}"


def _facts(fit: Fit) -> dict[str, str]:
    model, (chains, draws, _) = fit.model, fit.estimate.values.shape
    families = ", ".join(dict.fromkeys(kind.family.kind for kind in model.item_types))
    method = f"{chains} x {draws:,} " * fit.sampled + METHODS[fit.estimate.method]
    facts = {
        "model": f"{families}, {model.structure.kind}, {fit.n_parameters:,} parameters",
        "factors": ", ".join(model.factors),
        "data": f"{fit.responses.n_persons:,} persons, {model.n_items:,} items",
        "backend": f"{fit.backend} ({method})",
    }
    if fit.loglik is not None:
        facts["log-likelihood"] = f"{fit.loglik:,.2f}"
    return facts | {"status": fit.status}


def _notes(fit: Fit) -> tuple[str, ...]:
    return (*fit.estimate.problems, *fit.model.notes, *fit.estimate.notes)
