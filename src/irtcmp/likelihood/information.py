"""Standard errors of a maximum, from the information about its parameters."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from irtcmp.data import MISSING, Responses
from irtcmp.likelihood.boundary import at_limit, singular
from irtcmp.likelihood.marginal import Marginal
from irtcmp.likelihood.objective import Objective
from irtcmp.likelihood.simulate import simulate
from irtcmp.model.directions import item_owners, rotation_directions
from irtcmp.model.estimate import Estimate
from irtcmp.model.model import Floats, Ints, Model

_STEP = 1e-2  # Taken both ways. In float32, a short one would hardly move a small `guessing`.
_FINEST = 2
_PROBES = 3
_ALLOWED = 0.02  # Error in a variance; twice that with over two joint factors.
_SIMULATED = 40  # Persons per parameter, which leaves the errors about 1% too large.


def covariance(
    model: Model,
    responses: Responses,
    estimate: Estimate,
    tick: Callable[[], None] = lambda: None,
    observed: bool = False,
) -> Floats:
    """(n_free, n_free) on the scale of `values`; NaN for a parameter that has no standard error.

    That is one on the boundary, or one along which the likelihood does not curve down. A MAP
    estimate's prior counts, with its hyperparameters held fixed. An exploratory model's matrix is
    the pseudo-inverse, with no variance along rotations. `tick` is as for `Marginal`.

    The observed information takes a parameter at an end of its range as known, and so understates
    its item's other errors. The expected one then stands in, unless `observed` is set.
    """
    values, n = estimate.values[0, 0], model.n_free
    objective = Objective(model, priors=estimate.method == "map")
    u = objective.transform.free(values, None if estimate.hyper is None else estimate.hyper[0, 0])
    y, limited = model.encode(responses), at_limit(model, values)
    if limited.any() and estimate.method != "map" and not observed:
        spread, flat = _inverse_root(model, values, _expected(model, y != MISSING, values, tick))
    else:
        rule = _first_rule(model, y, values, tick)
        jacobian = objective.jacobian(u, np.arange(n)[None])[0]
        allowed = _ALLOWED * (2 if rule.n_primaries > 2 else 1)
        finest = 0 if rule.n_primaries == model.n_factors > 2 else _FINEST  # No grid, many points.
        while True:
            root, flat = _inverse_root(model, values, -_hessian(objective, rule, u, jacobian))
            if rule.level >= finest or _doubt(objective, rule, u, root) < allowed:
                break
            rule = rule.finer()
        spread = jacobian @ root
    spread[flat | singular(model, values) | limited] = np.nan
    return spread @ spread.T


def _inverse_root(
    model: Model, values: Floats, information: Floats
) -> tuple[Floats, NDArray[np.bool_]]:
    """A root of the inverse, and which parameters lie along a direction without curvature."""
    turns = rotation_directions(model, values)
    basis = np.linalg.qr(turns, mode="complete")[0][:, turns.shape[1] :]
    sizes, axes = np.linalg.eigh(basis.T @ (information + information.T) / 2 @ basis)
    axes, curved = basis @ axes, sizes > 1e-6
    return axes[:, curved] / np.sqrt(sizes[curved]), np.linalg.norm(axes[:, ~curved], axis=1) > 0.1


def _first_rule(
    model: Model, y: NDArray[np.int8], values: Floats, tick: Callable[[], None]
) -> Marginal:
    """A line's few nodes give a posterior's variance too roughly to be worth a try."""
    rule = Marginal(model, y, values, 0, tick, pooled=True)
    return rule.moved(values, _FINEST, np.inf) if rule.on_lines else rule


def _doubt(objective: Objective, rule: Marginal, u: Floats, root: Floats) -> float:
    """Roughly the largest share by which the next finer rule would change a variance.

    In a sharp test, the scores' posterior variance nearly cancels the items' own curvature, which
    magnifies a rule's error. The two rules' curvatures are compared along draws of the estimate.
    """
    finer, n = rule.finer(), len(root)

    def gap(step: Floats) -> Floats:
        moved = u + np.pad(step, (0, len(u) - n))
        return (objective(finer, moved)[1] - objective(rule, moved)[1])[:n]

    draws = np.random.default_rng(0).normal(size=(_PROBES, root.shape[1])) @ root.T
    size, base = _STEP / np.abs(draws).max(initial=_STEP), gap(np.zeros(n))
    changes = np.array([gap(size * draw) - base for draw in draws]) / size @ root @ root.T
    return float(np.sqrt(((changes**2).mean(axis=0) / ((root**2).sum(axis=1) + 1e-30)).max()))


def _expected(
    model: Model, answered: NDArray[np.bool_], values: Floats, tick: Callable[[], None]
) -> Floats:
    """From the scores of many simulated persons, with the data's (item, person) gaps."""
    n_persons = answered.shape[1]
    copies = math.ceil(_SIMULATED * max(model.n_free, 200) / n_persons)
    y = simulate(model, values, copies * n_persons, np.random.default_rng(0))[0].T.copy()
    y[~np.tile(answered, copies)] = MISSING
    total = np.zeros((model.n_free, model.n_free))
    for counts, scores in Marginal(model, y, values, 0, tick, pooled=True).score_chunks(values):
        total += scores.T * counts @ scores
    return total / copies


def _hessian(objective: Objective, rule: Marginal, u: Floats, jacobian: Floats) -> Floats:
    """By the free parameters' part of `u`. `jacobian` is that of their values.

    The entries between items are the missing information. The rest are differences of the
    gradient: with those entries known, one nudge serves a parameter of every item at once.
    """
    owners = item_owners(objective.model)

    def column_sum(positions: Ints) -> Floats:
        step = np.zeros_like(u)
        step[positions] = _STEP
        change = objective(rule, u + step)[1] - objective(rule, u - step)[1]
        return change[: len(owners)] / (2 * _STEP)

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
