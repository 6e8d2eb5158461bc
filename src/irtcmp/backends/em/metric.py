"""A first guess at the curvature: the cross-product of the persons' scores."""

import numpy as np

from irtcmp.likelihood.marginal import Marginal
from irtcmp.likelihood.objective import Objective
from irtcmp.model.directions import item_owners, rotation_directions
from irtcmp.model.model import Floats

_LARGEST_DENSE = 1500
_PERSONS_PER_PARAMETER = 4.0  # At which the entries between items are halved.
_RIDGE = 0.3  # Scores vanish at a boundary, though the curvature need not.


class Metric:
    """Multiplies by the guess's inverse.

    With few persons per parameter, the entries between items are shrunk; with very many
    parameters, they are left out.
    """

    def __init__(self, objective: Objective, rule: Marginal, u: Floats) -> None:
        model = objective.model
        owners = item_owners(model)
        dense = model.n_free <= _LARGEST_DENSE
        labels = np.zeros_like(owners) if dense else owners
        self._groups = [np.flatnonzero(labels == label) for label in np.unique(labels)]
        products = [np.zeros((len(group), len(group))) for group in self._groups]
        sums, n = np.zeros(model.n_free), 0.0
        for counts, scores in rule.score_chunks(objective.values(u)):
            sums, n = sums + counts @ scores, n + counts.sum()
            scores *= np.sqrt(counts)[:, None]
            for product, group in zip(products, self._groups):
                part = scores if dense else scores[:, group]
                product += part.T @ part

        self._diagonal = _RIDGE + _prior_curvature(objective, u)
        turns = np.linalg.qr(rotation_directions(model, objective.values(u)))[0]
        self._inverses = []
        for product, group in zip(products, self._groups):
            product -= np.outer(sums[group], sums[group]) / n
            between = owners[group, None] != owners[group]
            product[between] *= n / (n + _PERSONS_PER_PARAMETER * len(group))
            product += n * turns[group] @ turns[group].T  # Rotating gains nothing: hold it back.
            jacobian = objective.jacobian(u, group)
            curvature = jacobian.T @ product @ jacobian + np.diag(self._diagonal[group])
            self._inverses.append(np.linalg.inv(curvature))

    def __call__(self, gradient: Floats) -> Floats:
        result = gradient / self._diagonal
        for group, inverse in zip(self._groups, self._inverses):
            result[group] = inverse @ gradient[group]
        return result

    @property
    def variances(self) -> Floats:
        """The diagonal of the inverse."""
        result = 1.0 / self._diagonal
        for group, inverse in zip(self._groups, self._inverses):
            result[group] = inverse.diagonal()
        return result


def _prior_curvature(objective: Objective, u: Floats) -> Floats:
    if not objective.transform.priors:
        return np.zeros_like(u)
    base, places = objective.penalty(u)[1], np.arange(len(u))
    moved = [objective.penalty(u + 1e-4 * (places == k))[1][k] for k in places]
    return np.abs(base - moved) / 1e-4
