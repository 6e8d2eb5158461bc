"""Standard errors of a maximum, from the observed information."""

from collections.abc import Callable
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from irtcmp.data import Responses
from irtcmp.likelihood.marginal import Marginal
from irtcmp.likelihood.objective import Objective
from irtcmp.model.estimate import Estimate
from irtcmp.model.model import FIXED, Floats, Ints, Model

_STEP = 1e-4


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
    limited = at_limit(model, values)
    if limited.any() and estimate.method != "map":
        # The Hessian would take such a parameter as known, and understate its item's other errors.
        jacobian = np.eye(n)
        information = np.zeros((n, n))
        for counts, scores in rule.score_chunks(values):
            information += scores.T * counts @ scores
    else:
        jacobian = objective.jacobian(u, np.arange(n))
        information = -_hessian(objective, rule, u, jacobian)

    turns = rotation_directions(model, values)
    basis = np.linalg.qr(turns, mode="complete")[0][:, turns.shape[1] :]
    sizes, axes = np.linalg.eigh(basis.T @ (information + information.T) / 2 @ basis)
    axes, curved = basis @ axes, sizes > 1e-6
    spread = jacobian @ axes[:, curved] / np.sqrt(sizes[curved])
    flat = np.linalg.norm(axes[:, ~curved], axis=1) > 0.1
    spread[flat | singular(model, values) | limited] = np.nan
    return spread @ spread.T


def _hessian(objective: Objective, rule: Marginal, u: Floats, jacobian: Floats) -> Floats:
    """By the free parameters' part of `u`. `jacobian` is that of their values.

    The entries between items are the missing information. The rest are differences of the
    gradient: with those entries known, one nudge serves a parameter of every item at once.
    """
    owners, gradient = item_owners(objective.model), objective(rule, u)[1]

    def column_sum(positions: Ints) -> Floats:
        moved = u.copy()
        moved[positions] += _STEP
        return (objective(rule, moved)[1] - gradient)[: len(owners)] / _STEP

    hessian = jacobian.T @ rule.missing_information(objective.values(u)) @ jacobian
    same = owners[:, None] == owners
    hessian[same] = 0.0
    ranks = np.where(owners >= 0, np.tril(same, -1).sum(axis=1), -1)
    for rank in range(ranks.max() + 1):
        nudged = np.flatnonzero(ranks == rank)
        own = column_sum(nudged) - hessian[:, nudged].sum(axis=1)
        hessian[:, nudged] += same[:, nudged] * own[:, None]
    for shared in np.flatnonzero(owners < 0):
        hessian[shared] = hessian[:, shared] = column_sum(np.array([shared]))
    return hessian


def item_owners(model: Model) -> Ints:
    """Per free parameter, the one item that uses it, or -1."""
    owners, users = np.full(model.n_free, -1), np.zeros(model.n_free, dtype=int)
    for j, (index, slopes) in enumerate(zip(model.item_index, model.slope_index)):
        own = np.append(index, slopes[slopes != FIXED])
        owners[own] = j
        users[own] += 1
    return np.where(users == 1, owners, -1)


def at_limit(model: Model, values: Floats) -> NDArray[np.bool_]:
    """Per free parameter: within 1% of an end of its interval, as guessing often is of 0."""
    reached = np.zeros(model.n_free, dtype=bool)
    for block in model.blocks:
        lower, upper = block.constraint.bounds
        if np.isfinite(upper - lower):
            share = (values[block.index] - lower) / (upper - lower)
            reached[block.index] = np.minimum(share, 1 - share) < 0.01
    return reached


def singular(model: Model, values: Floats) -> NDArray[np.bool_]:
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
