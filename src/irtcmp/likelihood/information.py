"""Standard errors of a maximum, from the observed information."""

from collections.abc import Callable
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from irtcmp.data import Responses
from irtcmp.likelihood.marginal import Marginal
from irtcmp.likelihood.objective import Objective
from irtcmp.model.estimate import Estimate
from irtcmp.model.model import FIXED, Floats, Model

_STEP = 5e-4


def covariance(
    model: Model, responses: Responses, estimate: Estimate, tick: Callable[[], None] = lambda: None
) -> Floats:
    """(n_free, n_free) on the scale of `values`; NaN for a parameter that has no standard error.

    That is one on the boundary, or one along which the likelihood does not curve down. A MAP
    estimate's prior counts, with its hyperparameters held fixed. An exploratory model's matrix is
    the pseudo-inverse, with no variance along rotations. `tick` is as for `Marginal`.
    """
    values, n = estimate.values[0, 0], model.n_free
    objective = Objective(model, priors=estimate.method == "map")
    u = objective.transform.free(values, None if estimate.hyper is None else estimate.hyper[0, 0])
    rule = Marginal(model, model.encode(responses), values, 0, tick, pooled=True)
    gradient = objective(rule, u)[1][:n]
    moved = [objective(rule, u + _STEP * (np.arange(len(u)) == k))[1][:n] for k in range(n)]
    information = (gradient - moved) / _STEP

    turns = rotation_directions(model, values)
    basis = np.linalg.qr(turns, mode="complete")[0][:, turns.shape[1] :]
    sizes, axes = np.linalg.eigh(basis.T @ (information + information.T) / 2 @ basis)
    axes, curved = basis @ axes, sizes > 1e-6
    spread = objective.jacobian(u, np.arange(n)) @ axes[:, curved] / np.sqrt(sizes[curved])
    spread[on_boundary(model, values) | (np.linalg.norm(axes[:, ~curved], axis=1) > 0.1)] = np.nan
    return spread @ spread.T


def on_boundary(model: Model, values: Floats) -> NDArray[np.bool_]:
    """Per free parameter: an SD of about 0, or a correlation among dependent factors."""
    reached = np.zeros(model.n_free, dtype=bool)
    sds = model.sd_index[model.sd_index != FIXED]
    reached[sds] = values[sds] < 0.05
    correlation = model.correlation(values)
    dependent = np.linalg.inv(correlation).diagonal() > 250.0  # Squared multiple correlation 0.996.
    for position, (i, k) in zip(model.correlation_index, model.correlations.pairs):
        reached[position] = dependent[i] and dependent[k]
    return reached


def rotation_directions(model: Model, values: Floats) -> Floats:
    """(n_free, angle) directions in which an exploratory model's slopes only rotate."""
    pairs = list(combinations(range(model.n_factors), 2)) if model.rotation else []
    slopes, turns = model.slopes(values), np.zeros((model.n_free, len(pairs)))
    for turn, (q, r) in zip(turns.T, pairs):
        turn[model.slope_index[:, q]], turn[model.slope_index[:, r]] = slopes[:, r], -slopes[:, q]
    return turns
