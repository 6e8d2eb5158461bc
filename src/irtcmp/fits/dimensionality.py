"""Does the multidimensionality matter? Bifactor statistics, and signs of a model's collapse.

The statistics are those of Rodriguez, Reise & Haviland (2016), on standardised loadings. Each
factor's are taken over its own items, so they serve two-tier and custom patterns as well.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from irtcmp.data.problems import listed
from irtcmp.fits.fit import Fit
from irtcmp.fits.solution import Solution, standardised
from irtcmp.fits.uncertainty import summarise
from irtcmp.model.model import Floats, Model

MERGED = 0.95  # The correlation from which two factors act as one.
VANISHED = 0.2  # The typical loading below which a specific factor does next to nothing.
_STATISTICS = ("ecv", "omega", "omega_h")


def dimensionality_table(fit: Fit, errors: bool) -> pd.DataFrame:
    model = fit.model
    if not model.specific.any():
        return pd.DataFrame(columns=["statistic", "factor", "estimate", "sd", "lower", "upper"])
    rows = [(statistic, factor) for factor in model.factors for statistic in _STATISTICS]
    table = pd.DataFrame(rows, columns=["statistic", "factor"])
    table = table.assign(**summarise(fit, partial(_statistics, model, _keys(fit)), errors))
    for q in np.flatnonzero(~model.specific).tolist():
        puc = _uncontaminated(model, q)
        table.loc[len(table)] = ["puc", model.factors[q], puc, 0.0, puc, puc]
    return table


def collapse_notes(fit: Fit) -> tuple[str, ...]:
    return (*_merged(fit), *_vanished(fit))


def _statistics(model: Model, keys: Floats, values: Floats, solution: Solution) -> Floats:
    loadings, correlation = standardised(model, values, solution), solution.correlation
    communality = (loadings @ correlation * loadings).sum(axis=-1)
    ecv = (loadings**2).sum(axis=-2) / (communality @ model.loads)
    # Row q has the loadings of the sum score of factor q's items.
    sums = keys.T @ loadings
    common = (sums @ correlation * sums).sum(axis=-1)
    total = common + (1 - communality) @ model.loads
    own = sums.diagonal(axis1=-2, axis2=-1) ** 2
    return np.stack([ecv, common / total, own / total], axis=-1).reshape(*ecv.shape[:-1], -1)


def _keys(fit: Fit) -> Floats:
    """(item, factor) weights of each factor's sum score: 0, or the way that the item runs.

    A broad factor's own loadings tell that. A subscale is keyed by all that its items share.
    """
    model = fit.model
    loadings = standardised(model, fit.estimate.values, fit.solution).mean(axis=(0, 1))
    keys = loadings.copy()
    for q in np.flatnonzero(model.specific):
        own = loadings[model.loads[:, q]]
        shared = own @ model.correlation(fit.point) @ own.T
        keys[model.loads[:, q], q] = np.linalg.eigh(shared)[1][:, -1]
    return np.where(keys < 0, -1.0, 1.0) * model.loads


def _uncontaminated(model: Model, factor: int) -> float:
    """The share of the pairs of a factor's items that have no specific factor in common."""
    specifics = model.loads[model.loads[:, factor]][:, model.specific]
    contaminated = (specifics @ specifics.T)[np.triu_indices(len(specifics), 1)]
    return 1.0 - contaminated.sum() / max(len(contaminated), 1)


def _merged(fit: Fit) -> Iterator[str]:
    """A sentence for each set of factors that such correlations link."""
    model = fit.model
    correlation = model.correlation(fit.point)
    near = np.abs(correlation) >= MERGED
    for members in np.unique(np.linalg.matrix_power(near, model.n_factors), axis=0)[::-1]:
        if members.sum() > 1:
            own = correlation[np.tril(np.outer(members, members), -1)]
            names = listed([model.factors[q] for q in np.flatnonzero(members)])
            span = " to ".join(dict.fromkeys(f"{r:.3f}" for r in (own.min(), own.max())))
            yield f"{names} correlate {span}, so they act as one factor."


def _vanished(fit: Fit) -> Iterator[str]:
    """A factor shows only in products of two items' loadings, so one large loading is no sign."""
    model, gone = fit.model, []
    if not model.specific.any():
        return
    loadings = standardised(model, fit.estimate.values, fit.solution)
    for q in np.flatnonzero(model.specific & (model.loads.sum(axis=0) > 1)):
        own = loadings[..., model.loads[:, q], q]
        own = own.reshape(-1, own.shape[-1])
        products = (own.T @ own / len(own))[np.triu_indices(own.shape[1], 1)]
        if (typical := np.sqrt(np.abs(products).mean())) < VANISHED:
            gone.append(f"{model.factors[q]} ({typical:.2f})")
    if gone:
        yield f"These specific factors have all but vanished (typical loading): {listed(gone)}."
