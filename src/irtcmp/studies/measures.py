"""How near a fit comes to the truth: in its parameters, and in its persons' scores."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from irtcmp.comparison.failure import failure
from irtcmp.fits.uncertainty import Z95
from irtcmp.model.model import FIXED, Floats
from irtcmp.plugin import Fit
from irtcmp.studies.sources import Sample, same_form, spec_of
from irtcmp.studies.spec import Measure


def measure(sample: Sample, wanted: Collection[Measure], fit: Fit) -> dict[str, Any]:
    """Rows of `recovery` and of `scores`, and the `problem` if any could not be had."""
    found: dict[str, Any] = {}
    try:
        # An exploratory model's parameters have no one true orientation.
        is_true = same_form(spec_of(fit.model), spec_of(sample.model)) and not fit.model.rotation
        if is_true and ("recovery" in wanted or "coverage" in wanted):
            found["recovery"] = list(_recovery(fit, sample, "coverage" in wanted))
        if "scores" in wanted:
            found["scores"] = list(_scores(fit, sample))
    except Exception as error:
        found["problem"] = f"Could not be measured: {failure(error)}"
    return found


def _recovery(fit: Fit, sample: Sample, intervals: bool) -> Iterator[dict[str, Any]]:
    """A row per kind of parameter, over all its elements."""
    model = fit.model
    true = _true_values(fit, sample)
    kinds = np.array([label.partition("[")[0] for label in model.labels], dtype=object)
    broad = model.slope_index[:, ~model.specific]
    kinds[np.setdiff1d(model.slope_index, [FIXED, *broad.ravel()])] = "specific_slope"
    errors, covered = fit.point - true, np.full(model.n_free, np.nan)
    if intervals:
        lower, upper = fit.parameters()[["lower", "upper"]].to_numpy(float).T
        covered = np.where(np.isnan(lower), np.nan, (lower <= true) & (true <= upper))
    for kind in dict.fromkeys(kinds[~np.isnan(true)]):
        members = (kinds == kind) & ~np.isnan(true)
        judged = covered[members & ~np.isnan(covered)]
        yield {
            "parameter": kind,
            "bias": errors[members].mean(),
            "mse": (errors[members] ** 2).mean(),
            "coverage": 100 * judged.mean() if len(judged) else None,
        }


def _true_values(fit: Fit, sample: Sample) -> Floats:
    """In the fit's order and orientation; NaN for an item that lost a category, or was turned."""
    model, truth = fit.model, sample.model
    by_label = dict(zip(truth.labels, sample.values))
    true = np.array([by_label.get(label, np.nan) for label in model.labels])
    agreement = (model.slopes(fit.point) * truth.slopes(sample.values)).sum(axis=0)
    signs, free = np.where(agreement < 0, -1, 1), model.slope_index != FIXED
    true[model.slope_index[free]] = (truth.slopes(sample.values) * signs)[free]
    true[model.correlation_index] *= [signs[i] * signs[k] for i, k in model.correlations.pairs]
    for j, (ours, theirs) in enumerate(zip(model.categories, truth.categories)):
        if ours != theirs:
            true[model.item_index[j]] = np.nan
    return true


def _scores(fit: Fit, sample: Sample) -> Iterator[dict[str, Any]]:
    """A row per broad factor, in units of the trait's SD.

    It is held against the true trait of its name, or else the broad one that it follows best.
    """
    model, truth, persons = fit.model, sample.model, fit.responses.rows
    table, sds = fit.scores().iloc[persons], model.trait_sds(fit.point)
    traits = (sample.theta[persons] / truth.trait_sds(sample.values)).T
    for q in np.flatnonzero(~model.specific):
        factor = model.factors[q]
        score, sd = table[[factor, f"{factor}_sd"]].to_numpy().T / sds[q]
        correlations = np.corrcoef(score, traits)[0, 1:]
        nearest = np.argmax(np.abs(correlations) * ~truth.specific)
        k = truth.factors.index(factor) if factor in truth.factors else nearest
        errors = np.copysign(1, correlations[k]) * score - traits[k]
        yield {
            "factor": factor,
            "score_sd": score.std(ddof=1),
            "posterior_sd": sd.mean(),
            "mse": (errors**2).mean(),
            "correlation": abs(correlations[k]),
            "coverage": 100 * (np.abs(errors) <= Z95 * sd).mean(),
        }
