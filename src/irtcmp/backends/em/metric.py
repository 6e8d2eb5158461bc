"""A first guess at the curvature: the cross-product of the persons' scores."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from irtcmp.likelihood.marginal import Marginal
from irtcmp.likelihood.objective import Objective
from irtcmp.model.directions import item_owners, rotation_directions, trait_directions
from irtcmp.model.model import Floats, Ints, Model

_RIDGE = 0.3  # Scores vanish at a boundary, though the curvature need not.


class Metric:
    """Multiplies by the guess's inverse.

    Each item has a block, and so have the parameters that items share. The entries between blocks
    are many and unsure. They matter where the traits can make up for a change in all the items,
    for there the likelihood is far flatter than any item suggests. So only those few directions
    are measured as a whole.
    """

    def __init__(self, objective: Objective, rule: Marginal, u: Floats) -> None:
        model = objective.model
        self._blocks = _blocks(item_owners(model))
        self._diagonal = _RIDGE + _prior_curvature(objective, u)
        jacobians = [objective.jacobian(u, index) for index in self._blocks]
        directions = trait_directions(objective.transform, u)
        moves = self._multiply(jacobians, directions)

        curvatures = [self._diagonal[x, None] * np.eye(x.shape[1]) for x in self._blocks]
        measured = directions.T * self._diagonal[: model.n_free] @ directions
        for rows, sign in _signed_rows(model, rule, objective.values(u)):
            for curvature, jacobian, index in zip(curvatures, jacobians, self._blocks):
                own = rows.T[index]
                curvature += sign * jacobian.mT @ (own @ own.mT) @ jacobian
            along = rows @ moves
            measured += sign * along.T @ along

        self._inverses = [np.linalg.inv(curvature) for curvature in curvatures]
        guessed = directions.T @ self._multiply(curvatures, directions)
        self._flat = directions @ _lengthening(guessed, measured, rule.n_persons)

    def __call__(self, gradient: Floats) -> Floats:
        result, own = gradient / self._diagonal, gradient[: len(self._flat), None]
        steps = self._multiply(self._inverses, own) + self._flat @ (self._flat.T @ own)
        result[: len(own)] = steps[:, 0]
        return result

    @property
    def variances(self) -> Floats:
        """The diagonal of the inverse."""
        result = 1.0 / self._diagonal
        for index, inverse in zip(self._blocks, self._inverses):
            result[index] = inverse.diagonal(axis1=1, axis2=2) + (self._flat[index] ** 2).sum(2)
        return result

    def _multiply(self, matrices: Sequence[NDArray[np.floating]], columns: Floats) -> Floats:
        """By the block-diagonal matrix."""
        result = np.empty_like(columns)
        for index, matrix in zip(self._blocks, matrices):
            result[index] = matrix @ columns[index]
        return result


def _blocks(labels: Ints) -> list[Ints]:
    """The positions that share a label, as a (block, member) array for each size of block."""
    members = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    return [np.array([x for x in members if len(x) == size]) for size in {*map(len, members)}]


def _signed_rows(model: Model, rule: Marginal, values: Floats) -> Iterator[tuple[Floats, float]]:
    """(row, free parameter) arrays, whose cross-products times the signs sum to the guess."""
    total, root = np.zeros((1, model.n_free)), np.sqrt(rule.n_persons)
    for counts, scores in rule.score_chunks(values):
        total += counts @ scores
        yield scores * np.sqrt(counts)[:, None], 1.0
    yield total / root, -1.0
    # Rotating gains nothing: hold it back.
    yield root * np.linalg.qr(rotation_directions(model, values))[0].T, 1.0


def _lengthening(guessed: Floats, measured: Floats, n_persons: int) -> Floats:
    """A root of what the inverse of `measured` has beyond that of `guessed`."""
    sizes, axes = np.linalg.eigh(guessed)
    independent = sizes > 1e-9 * sizes.max(initial=0.0)
    whitening = axes[:, independent] / np.sqrt(sizes[independent])
    shares, axes = np.linalg.eigh(whitening.T @ measured @ whitening)
    doubt = (len(shares) / n_persons) ** 2  # With few persons, some direction seems flat by chance.
    return whitening @ axes * np.sqrt(((1.0 + doubt) / (shares + doubt) - 1.0).clip(min=0.0))


def _prior_curvature(objective: Objective, u: Floats) -> Floats:
    if not objective.transform.priors:
        return np.zeros_like(u)
    base, places = objective.penalty(u)[1], np.arange(len(u))
    moved = [objective.penalty(u + 1e-4 * (places == k))[1][k] for k in places]
    return np.abs(base - moved) / 1e-4
