"""The data's own margins, and the model's beside them. Draws are taken at their mean."""

import numpy as np
import pandas as pd

from irtcmp.data import MISSING, Responses
from irtcmp.fits.fit import Fit
from irtcmp.likelihood.margins import expected_covariance, item_series, observed_pairs
from irtcmp.model.keying import item_keys


def proportion_table(fit: Fit) -> pd.DataFrame:
    model, rows = fit.model, []
    for j, series in enumerate(item_series(model, fit.point)):
        answers = fit.y[j][fit.y[j] != MISSING]
        counts = np.bincount(answers, minlength=len(series.proportions))
        rows += [
            (model.items[j], label, count, count / len(answers), expected)
            for label, count, expected in zip(model.categories[j], counts, series.proportions)
        ]
    return pd.DataFrame(rows, columns=["item", "category", "count", "observed", "expected"])


def residual_table(fit: Fit) -> pd.DataFrame:
    """Pairs that nobody answered together have no row."""
    pairs, covariance = observed_pairs(fit.y), expected_covariance(fit.model, fit.point)
    sd, items = np.sqrt(covariance.diagonal()), np.array(fit.model.items, dtype=object)
    first, second = np.nonzero(np.triu(pairs.n, 1))
    observed = pairs.correlation[first, second]
    expected = covariance[first, second] / (sd[first] * sd[second])
    return pd.DataFrame(
        {
            "first": items[first],
            "second": items[second],
            "n": pairs.n[first, second].astype(int),
            "observed": observed,
            "expected": expected,
            "residual": observed - expected,
        }
    )


def cronbach_alpha(responses: Responses) -> float:
    """From pairwise covariances of places on the scales. An unseen pair counts as average."""
    n = len(responses.items)
    scores = [
        np.array([*map(scale.index, labels), MISSING])[codes]
        for codes, labels, scale in zip(responses.codes.T, responses.categories, responses.scales)
    ]
    keys, _ = item_keys(responses, np.ones((n, 1), dtype=bool))
    covariance = observed_pairs(np.array(scores)).covariance * keys * keys.T
    between = covariance[np.triu_indices(n, 1)]
    if np.isnan(between).all():
        return float("nan")
    shared = np.nanmean(between)
    return float(n * shared / (np.nanmean(covariance.diagonal()) + (n - 1) * shared))
