"""A methods paragraph to adapt for a paper, and what it takes to repeat the run."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from irtcmp.comparison import Column, Comparison, FitResult
from irtcmp.data.problems import listed
from irtcmp.fits.convergence import LEAST_ESS, MOST_RHAT
from irtcmp.fits.display import METHODS
from irtcmp.indices import irtcmp_indices
from irtcmp.model.model import Model
from irtcmp.report.charts.gaps import ranking_columns
from irtcmp.report.page import Block, Bullets, Fold, Paragraph, Section, Table, attempt
from irtcmp.report.sections.glossary import FOCI, index_phrase, model_phrase, references

_ESTIMATORS = {
    ("gibbs", "posterior"): "a blocked Gibbs sampler with Hamiltonian moves",
    ("pymc", "posterior"): "the No-U-Turn sampler (Hoffman & Gelman, 2014) on a PyMC model",
    ("em", "ml"): "marginal maximum likelihood (Bock & Aitkin, 1981)",
    ("em", "map"): "the mode of the marginal posterior",
}
_PUBLISHED_MARGINS = {"1.96 standard errors of the difference", "10 on the deviance scale"}


def methods(comparison: Comparison) -> Iterator[Block]:
    text = " ".join(_sentences(comparison))
    yield Paragraph(text)
    yield from attempt("The table of priors", _priors, comparison)
    yield Fold("Settings", [_settings(comparison)])
    yield Section("References", [Bullets(references(text))])


def _sentences(comparison: Comparison) -> Iterator[str]:
    settings, cited = comparison.settings, set[str]()
    models = [f"{name}, {model_phrase(each, cited)}" for name, each in settings["models"].items()]
    counted = f"{len(models)} item response models" if len(models) > 1 else "one model"
    yield f"We analysed the data ({comparison.data}) with {counted}: {'; '.join(models)}."
    if comparison.data.n_observed < comparison.data.n_persons * len(comparison.data.categories):
        yield "Missing responses were left out of the likelihood."
    for k, (label, options) in enumerate(settings["backends"].items()):
        if fits := [fit for fit in comparison.fit_results if fit.backend == label and fit.method]:
            yield f"Parameters were {'also ' * bool(k)}estimated by {_estimator(options, fits)}."
    used = {fit.method for fit in comparison.fit_results}
    if used & {"posterior", "map"}:
        presets = {each["priors"]["preset"] for each in settings["models"].values()}
        source = ", and draw on Fujimoto and Falk (2024)" * ("fujimoto_falk" in presets)
        yield f"The priors are in the table below{source}."
    if "posterior" in used:
        yield (
            f"A fit counted as converged if every parameter had an R-hat of at most {MOST_RHAT} "
            f"and an effective sample size of at least {LEAST_ESS} (Vehtari et al., 2021)."
        )
    if doubted := [f"{f.model} ({f.backend})" for f in comparison.fit_results if f.reason]:
        yield f"No reliable fit was obtained for {listed(doubted)}."
    if kinds := list(dict.fromkeys(column.index for column in comparison.columns)):
        yield f"We assessed the models by {listed([index_phrase(kind) for kind in kinds])}."
    yield from (
        text for focus, text in FOCI.items() if focus in {c.focus for c in comparison.columns}
    )
    if lead := comparison.headline.column:
        yield f"The choice of model was based on {lead.label}."
        if lead in ranking_columns(comparison):
            yield _rule(settings["rule"], lead)
    versions = dict(comparison.versions)
    own = versions.pop("irtcmp")
    others = ", ".join(f"{name} {version}" for name, version in versions.items())
    yield f"We used irtcmp {own} ({others}), with seed {settings['seed']}."


def _estimator(options: Mapping[str, Any], fits: Sequence[FitResult]) -> str:
    kind, method = options["kind"], str(fits[0].method)
    phrase = _ESTIMATORS.get((kind, method), f"the {kind} backend ({METHODS[method]})")
    if method != "posterior":
        return phrase
    chains, draws = (_span([fit.info[key] for fit in fits]) for key in ("chains", "draws"))
    phrase += f", with {chains} chain{'s' * (chains != '1')} of {draws} kept draws"
    if (thin := _span([fit.info.get("thin", 1) for fit in fits])) != "1":
        phrase += f" (one in every {thin})"
    return phrase + (
        f" after {options['warmup']} warm-up iterations" if "warmup" in options else ""
    )


def _span(values: Sequence[int]) -> str:
    return " to ".join(f"{value:,}" for value in sorted({min(values), max(values)}))


def _rule(options: Mapping[str, Any], lead: Column) -> str:
    if options["kind"] == "best":
        return "The model with the best value was chosen."
    if options["kind"] != "parsimony":
        return f"The model was chosen by the rule {options['kind']}."
    thresholds = {index.kind: index.threshold for index in irtcmp_indices()}
    if lead.index not in thresholds:
        margin = "the index's own margin"
    elif (own := thresholds[lead.index]) is None:
        margin = f"{options['z']:g} standard errors of the difference"
    else:
        size = own if options["threshold"] is None else options["threshold"]
        margin = f"{size:g} on the deviance scale"
    guarded = bool(lead.focus and options["monte_carlo"])
    opening = "Following Fujimoto and Falk (2024), the" if margin in _PUBLISHED_MARGINS else "The"
    return (
        f"{opening} model with fewer parameters was preferred unless the other led by more than "
        f"{margin}."
    ) + " A lead also had to exceed twice its Monte Carlo error." * guarded


def _priors(comparison: Comparison) -> Iterator[Block]:
    """Read from the fitted models, so that a plugin's own priors are there too."""
    users: defaultdict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for cell in comparison.fit_results:
        if cell.method in ("posterior", "map"):
            for row in _own_priors(comparison.fit(cell.model, cell.backend, traits=False).model):
                users[row][cell.model] = None
    if users:
        every = len(comparison.models)
        columns = {
            "Parameter": [name for name, _ in users],
            "Prior": [prior for _, prior in users],
            "Models": ["all" if len(each) == every else ", ".join(each) for each in users.values()],
        }
        note = (
            "An argument that is itself a distribution is estimated; for slopes, once per factor."
        )
        if any("keyed" in prior for _, prior in users):
            note += " A keyed prior is mirrored for items that run against their factor."
        yield Table("Priors", columns, note, left=3)


def _own_priors(model: Model) -> Iterator[tuple[str, str]]:
    broad = model.slope_index[:, ~model.specific]
    for block in model.blocks:
        if block.index.size:
            specific = block.name == "slope" and block.index.flat[0] not in broad
            yield "specific_" * specific + block.name, str(block.prior)
    if model.correlations.pairs:
        yield "correlation", str(model.priors.choose("correlation"))


def _settings(comparison: Comparison) -> Table:
    rows: dict[str, Any] = {}
    for part, value in comparison.settings.items():
        several = part in ("models", "backends", "indices")
        rows |= (
            {f"{part}: {name}": each for name, each in value.items()} if several else {part: value}
        )
    rows["hash of the coded data"] = comparison.data.digest
    values = [json.dumps(value, ensure_ascii=False, default=str) for value in rows.values()]
    return Table(
        "Every setting, with its defaults", {"Setting": list(rows), "Value": values}, left=2
    )
