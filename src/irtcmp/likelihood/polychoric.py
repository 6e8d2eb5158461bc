"""The normal-ogive factor model of the items, from their one- and two-way margins alone."""

import math
from dataclasses import replace
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from irtcmp.data import MISSING, Responses
from irtcmp.model.keying import item_correlations
from irtcmp.model.model import Floats, Model

_SERIES_TERMS = 6
_MAX_COMMUNALITY = 0.9
_FEWEST = 0.1  # The least root mean square of a factor's loadings: zero is a saddle point.


class Ogive(NamedTuple):
    """Per item its thresholds, the standardised loadings, and the free factor correlations."""

    thresholds: list[Floats]
    loadings: Floats
    correlations: Floats


def fit_ogive(model: Model, responses: Responses) -> Ogive:
    """Least squares on the polychoric correlations. Ties and fixed slopes count as free."""
    y = model.encode(responses)
    thresholds = []
    for row, labels in zip(y, model.categories):
        counts = np.bincount(row[row != MISSING], minlength=len(labels)) + 0.25
        below = counts.cumsum()[:-1] / counts.sum()
        thresholds.append(np.array([NormalDist().inv_cdf(p) for p in below]))
    pearson, pairs = item_correlations(replace(responses, codes=y.T))
    np.fill_diagonal(pairs, 0.0)
    target = polychoric(pearson, thresholds)
    return Ogive(thresholds, *_least_squares(model, target, pairs / max(pairs.max(), 1.0)))


def polychoric(pearson: Floats, thresholds: list[Floats]) -> Floats:
    """The latent correlations that give the codes these correlations.

    A code is a step function of a normal variable. With c its Hermite coefficients, two codes
    have covariance sum_k c_k c'_k rho^k (Mehler's formula), which Newton's method inverts.
    """
    cuts = np.concatenate(thresholds)
    hermite = np.polynomial.hermite_e.hermevander(cuts, _SERIES_TERMS - 1)
    hermite *= np.exp(-0.5 * cuts**2)[:, None] / math.sqrt(2 * math.pi)
    c = np.add.reduceat(hermite, np.cumsum([0, *map(len, thresholds[:-1])]))
    c /= np.sqrt(np.cumprod(np.arange(1, _SERIES_TERMS + 1)))
    for row, own in zip(c, thresholds):
        above = normal_cdf(-own)
        row /= math.sqrt((2 * np.arange(len(own)) + 1) @ above - above.sum() ** 2)
    rho = pearson.copy()
    for _ in range(4):
        value = slope = np.zeros_like(rho)
        for k in range(_SERIES_TERMS, 0, -1):
            term = np.outer(c[:, k - 1], c[:, k - 1])
            value, slope = (value + term) * rho, slope * rho + k * term
        rho = (rho - ((value - pearson) / slope.clip(min=0.05)).clip(-0.3, 0.3)).clip(-0.95, 0.95)
    return rho


def normal_cdf(x: Floats) -> Floats:
    return 0.5 * np.vectorize(math.erfc, otypes=[float])(-x / math.sqrt(2.0))


def _least_squares(model: Model, target: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Damped alternating least squares, with a weak pull toward the principal components."""
    loads, n = model.loads, model.n_factors
    anchor = _components(model, target * (weights > 0))
    loadings, free = anchor.copy(), np.zeros(len(model.correlations.pairs))
    rows, columns = np.array(model.correlations.pairs, dtype=int).reshape(-1, 2).T
    both = loads[:, :, None] & loads[:, None, :]
    ridge = 0.02 * weights.mean()
    for _ in range(60):
        structure = loadings @ model.correlations.matrix(free)
        outer = (structure[:, :, None] * structure[:, None, :]).reshape(len(loads), -1)
        gram = (weights @ outer).reshape(-1, n, n) * both + (ridge + 1e-9) * np.eye(n)
        moment = ((weights * target) @ structure + ridge * anchor) * loads
        step = 0.6 * (np.linalg.solve(gram, moment[..., None])[..., 0] - loadings)
        loadings = _bounded(loadings + step, model.correlations.matrix(free))
        if len(free):
            residual = target - loadings @ model.correlations.matrix(free) @ loadings.T
            gain = loadings.T @ (weights * residual) @ loadings
            size = (loadings**2).T @ weights @ loadings**2 + ridge + 1e-9
            free = _definite(model, free + 0.6 * (gain / size)[rows, columns])
        if np.abs(step).max() < 2e-3:
            break
    spread = np.sqrt((loadings**2).sum(axis=0) / loads.sum(axis=0))
    loadings = np.where(spread < _FEWEST, _FEWEST * np.sign(anchor), loadings)
    return _bounded(loadings, model.correlations.matrix(free)), free


def _components(model: Model, target: Floats) -> Floats:
    """Each factor's first principal axis, broadest factor first, with those before taken out."""
    residual, loadings = target.copy(), np.zeros(model.loads.shape)
    np.fill_diagonal(residual, np.abs(target).max(axis=1))
    for q in np.argsort(-model.loads.sum(axis=0), kind="stable"):
        members = model.loads[:, q]
        sizes, axes = np.linalg.eigh(residual[np.ix_(members, members)])
        axis = axes[:, -1] * math.sqrt(max(sizes[-1], _FEWEST**2 * members.sum()))
        fixed = model.slope_fixed[members, q]
        facing = axis @ (fixed if fixed.any() else model.keys[members, q])
        loadings[members, q] = axis if facing >= 0 else -axis
        residual -= 0.8 * np.outer(loadings[:, q], loadings[:, q])
    return loadings


def _bounded(loadings: Floats, correlation: Floats) -> Floats:
    communality = (loadings @ correlation * loadings).sum(axis=1, keepdims=True)
    return loadings / np.sqrt((communality / _MAX_COMMUNALITY).clip(min=1.0))


def _definite(model: Model, free: Floats) -> Floats:
    """The correlations, shrunk until their matrix is safely positive definite."""
    least = min(0.03, 0.5 * np.linalg.eigvalsh(model.correlations.matrix(0 * free))[0])
    while np.linalg.eigvalsh(model.correlations.matrix(free))[0] < least:
        free = 0.98 * free
    return free
