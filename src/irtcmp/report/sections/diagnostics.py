"""What might be wrong, what to do about it, and the evidence."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from irtcmp.comparison import Comparison, FitResult
from irtcmp.fits.convergence import Convergence
from irtcmp.report.charts import sampling
from irtcmp.report.page import Block, Bullets, Callout, Cell, Fold, Paragraph, Table, attempt
from irtcmp.report.page.blocks import Tone
from irtcmp.report.remarks import cell_name, cells_of_fits, index_notes, merged
from irtcmp.report.wording import column_name, number, on_backend

_TONES: dict[str, Tone] = {"unreliable": "doubt", "failed": "bad", "unsupported": "quiet"}
_TITLES = {
    "failed": "A fit failed",
    "unsupported": "A model could not be fitted",
    "posterior": "The draws may not represent the posterior",
    "maximum": "A maximum cannot be trusted",
    "conditional": "Conditional LOO is unsteady",
    "pareto": "Importance sampling is unsteady",
    "index": "An index failed or is in doubt",
    "noise": "There are too few draws to decide",
    "other": "Something could not be done",
}
_REMEDIES = {
    "failed": "Mend the cause, or try another backend, and run again in the same folder: "
    "finished fits are reused.",
    "unsupported": "Change the model as the message says, or fit it on another backend.",
    "posterior": "Sample for longer: leave draws out, so that the run goes on until it converges, "
    "or raise the backend's limits. If the traces stay apart, the data probably do not need one "
    "of the factors, so compare the model without it or tighten its priors.",
    "maximum": "Do not report these estimates. If a slope runs off, check that item, drop the "
    "weak factor, or use priors (gibbs, or em with method: map). Otherwise raise max_iterations "
    "or starts.",
    "conditional": "Add {kind: loo, focus: integrated} to the indices. It asks the same question "
    "with far steadier weights.",
    "pareto": "Use more draws. If k stays high, a few persons or rare categories sway the "
    "estimates: look for them, and do not rely on a small difference.",
    "index": "Rely on another index for this model.",
    "noise": "Raise the backend's draws, or use {kind: loo, focus: integrated}, which has far less "
    "Monte Carlo error.",
    "other": "Mend the cause and run again in the same folder.",
}


def cautions(comparison: Comparison) -> list[Callout]:
    """A box per remedy, with all the warnings that it answers."""
    found: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
    for fit in comparison.fit_results:
        if fit.reason:
            kind = "posterior" if fit.method == "posterior" else "maximum"
            subject = on_backend(comparison, fit.model, fit.backend)
            found[kind if fit.method else fit.status].append((subject, fit.reason))
    for cell in cells_of_fits(comparison):
        if cell.status == "failed":
            found["index"].append((cell_name(comparison, cell), cell.reason or ""))
        elif cell.result and cell.result.problem:
            kind = "conditional" if cell.column.focus == "conditional" else "pareto"
            kind = "index" if cell.result.pareto_k is None else kind
            found[kind].append((cell_name(comparison, cell), cell.result.problem))
    for decision in comparison.decisions:
        if decision.needs_draws:
            name = column_name(comparison, decision.column)
            found["noise"].append((name, "Monte Carlo error could change its verdict."))
    for problem in comparison.problems:
        found["other"].append(("", problem))
    return [
        Callout(
            _TITLES[kind],
            [Bullets(merged(remarks)), Paragraph(f"What to do: {_REMEDIES[kind]}")],
            "bad" if kind == "failed" else "doubt",
        )
        for kind, remarks in found.items()
    ]


def diagnostics(comparison: Comparison) -> Iterator[Block]:
    yield from (boxes := cautions(comparison))
    if not boxes:
        yield Paragraph("No fit and no index raised a warning.")
    measures: dict[tuple[str, str], Convergence] = {}
    folds = [
        Fold(
            f"Chains of {on_backend(comparison, cell.model, cell.backend)}",
            attempt("The plots of the chains", _chains, comparison, cell, measures),
            open=cell.status == "unreliable",
        )
        for cell in comparison.fit_results
        if cell.method == "posterior"
    ]
    yield _fits(comparison.fit_results, measures)
    yield Bullets(merged(index_notes(comparison)), "quiet")
    if comparison.agreements:
        yield _agreement(comparison)
    yield from folds
    if any(c.result and c.result.pareto_k is not None for c in comparison.index_results):
        yield from attempt("The plot of Pareto k", sampling.pareto_k, comparison)


def _chains(
    comparison: Comparison, cell: FitResult, measures: dict[tuple[str, str], Convergence]
) -> Iterator[Block]:
    fit = comparison.fit(cell.model, cell.backend, traits=False)
    measures[cell.model, cell.backend] = fit.convergence
    yield sampling.traces(fit)
    yield sampling.rhat(fit)


def _fits(fits: Sequence[FitResult], measures: dict[tuple[str, str], Convergence]) -> Table:
    known = [measures.get((fit.model, fit.backend)) for fit in fits]
    columns: dict[str, Sequence] = {
        "Model": [fit.model for fit in fits],
        "Backend": [fit.backend for fit in fits],
        "Status": [Cell(fit.status, tone=_TONES.get(fit.status, "plain")) for fit in fits],
        "Log-likelihood": [number(fit.loglik, 2) for fit in fits],
        "Integration error": [number(fit.loglik_error, 3) for fit in fits],
        "Draws": [
            f"{fit.info['chains']} \N{MULTIPLICATION SIGN} {fit.info['draws']:,}"
            if fit.method == "posterior"
            else ""
            for fit in fits
        ],
        "Largest R-hat": [number(each and each.rhat.max(), 3) for each in known],
        "Smallest ESS": [number(each and each.ess.min(), 0) for each in known],
        "Seconds": [number(fit.seconds) if fit.method else "" for fit in fits],
    }
    return Table("The fits", columns, left=3)


def _agreement(comparison: Comparison) -> Table:
    pairs = comparison.agreements
    columns = {
        "Model": [pair.model for pair in pairs],
        "Backends": [f"{pair.first}, {pair.second}" for pair in pairs],
        "Parameter": [pair.parameter for pair in pairs],
        "Its gap": [number(pair.largest_gap, 3) for pair in pairs],
        "Median gap, in SDs": [number(pair.median_gap_in_sd, 2) for pair in pairs],
        "Largest, in SDs": [number(pair.largest_gap_in_sd, 2) for pair in pairs],
        "Largest, in MC errors": [number(pair.largest_z) for pair in pairs],
    }
    note = (
        "The parameter is the one with the largest gap. Two samplers should agree within about "
        "four Monte Carlo errors. A maximum and a posterior mean differ by the pull of the priors."
    )
    return Table("Agreement of the backends' estimates", columns, note, left=3)
