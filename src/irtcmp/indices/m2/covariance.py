"""The sampling covariance of the observed moments, under the model.

It needs the joint moments of up to four items. Given the traits, items are independent, so it
is the covariance of the conditional means plus the mean of the conditional covariances. The
first is one matrix product over a set of trait values, and the second joins only moments that
share an item. Any set of values gives a true covariance matrix, so its error stays mild: unlike
an error in the expected moments, it is not multiplied by the sample size.
"""

import numpy as np

from irtcmp.indices.m2.moments import Moments
from irtcmp.model.model import Floats, Model
from irtcmp.plugin import Run

_GRID = {1: 201, 2: 71}  # Points per axis, by the number of factors.
_LOG2_POINTS = 13
_AT_ONCE = 1024  # Trait values, or patterns of missing answers.


def trait_rules(model: Model, values: Floats) -> list[tuple[Floats, Floats]]:
    """(point, item) predictors with their weights: one fine grid, or two Sobol sequences."""
    reach = model.slopes(values) @ np.linalg.cholesky(model.covariance(values))
    left, sizes, _ = np.linalg.svd(reach, full_matrices=False)
    axes, n = (left * sizes).T, len(sizes)  # The longest first, where Sobol points are best.
    if n in _GRID:
        nodes = np.stack(np.meshgrid(*[np.linspace(-6, 6, _GRID[n])] * n), axis=-1).reshape(-1, n)
        density = np.exp(-0.5 * (nodes**2).sum(axis=1))
        return [(nodes @ axes, density / density.sum())]

    from scipy.special import ndtri
    from scipy.stats.qmc import Sobol

    rules = []
    for seed in range(2):
        nodes = ndtri(Sobol(n, seed=seed).random_base2(_LOG2_POINTS) + 2.0**-31)
        rules.append((nodes @ axes, np.full(len(nodes), 1 / len(nodes))))
    return rules


def person_covariance(moments: Moments, eta: Floats, weights: Floats, run: Run) -> Floats:
    """Of one person's features and products."""
    total, mean = np.zeros((moments.size, moments.size)), np.zeros(moments.size)
    for first in range(0, len(eta), _AT_ONCE):
        run.progress("the covariance of the margins", first / len(eta))
        part = slice(first, first + _AT_ONCE)
        mean += _add_second_moments(total, moments, eta[part], weights[part])
    total -= np.outer(mean, mean)
    return total


def overlap(moments: Moments, run: Run) -> Floats:
    """n_ab / (n_a n_b), which turns a person's covariance into that of the observed means.

    Moment a is a mean over n_a persons, of whom n_ab also count toward moment b.
    """
    patterns, counts = np.unique(moments.answered, axis=1, return_counts=True)
    shared = np.zeros((moments.size, moments.size))
    for first in range(0, len(counts), _AT_ONCE):
        run.progress("the patterns of missing answers", first / len(counts))
        part = slice(first, first + _AT_ONCE)
        has = patterns[moments.items[0], part] & patterns[moments.items[1], part]
        scaled = has * np.sqrt(counts[part]) / moments.together[moments.items][:, None]
        shared += scaled @ scaled.T
    return shared


def _add_second_moments(total: Floats, moments: Moments, eta: Floats, weights: Floats) -> Floats:
    """Add these points' share of E[g g'] to `total`, and return their share of E[g]."""
    model, root = moments.model, np.sqrt(weights)
    chances = [np.exp(model.log_probs(j, x, moments.values)).T for j, x in enumerate(eta.T)]
    score = np.array([z @ p for z, p in zip(moments.scores, chances)])
    variance = np.array([z**2 @ p for z, p in zip(moments.scores, chances)]) - score**2
    features = [f.T @ p for f, p in zip(moments.features, chances)]
    means = np.vstack([*features, score[moments.first] * score[moments.second]]) * root
    total += means @ means.T

    for j, (p, f, own) in enumerate(zip(chances, moments.features, moments.own)):
        others, places = moments.partners(j)
        partner = score[others] * weights
        with_score = (f.T * moments.scores[j]) @ p - features[j] * score[j]
        singles = (f.T * (p @ weights)) @ f - (features[j] * weights) @ features[j].T
        mixed = with_score @ partner.T
        doubles = (partner * variance[j]) @ score[others].T
        both = np.append(own, places)
        total[np.ix_(both, both)] += np.block([[singles, mixed], [mixed.T, doubles]])
    products = (variance * weights) @ variance.T
    total[moments.pairs, moments.pairs] += products[moments.first, moments.second]
    return means @ root
