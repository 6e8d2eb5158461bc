"""Cheap functions of a draw that explain most of how an integrated index's total varies.

They come from the log-likelihood's expansion about the posterior mean.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from irtcmp.caching import cached_property
from irtcmp.data import MISSING
from irtcmp.likelihood.marginal import Marginal
from irtcmp.model.directions import item_owners
from irtcmp.model.model import Floats

_FOLDS = 5  # Sets of items, left out in turn to stand for leaving out each response.


class Forms(NamedTuple):
    """Vectors and matrices, to be applied to a draw's offset from the mean."""

    linear: list[Floats]
    quadratic: list[Floats]

    def plus(self, other: "Forms") -> "Forms":
        """For both sets of persons."""
        return Forms(*([a + b for a, b in zip(*pair)] for pair in zip(self, other)))

    def at(self, offsets: Floats) -> Floats:
        """(draw, form), from (draw, parameter) `offsets`."""
        singles = offsets.astype(np.float32)
        squares = [np.vecdot(singles @ m.astype(np.float32), offsets) for m in self.quadratic]
        return np.stack([*(offsets @ vector for vector in self.linear), *squares], axis=1)


class Expansion:
    """For the persons of `rule`, who gave (item, person) `y`, about `point`."""

    def __init__(
        self, rule: Marginal, y: NDArray[np.int8], point: Floats, tick: Callable[[], None]
    ) -> None:
        self._rule, self._y, self._point, self._tick = rule, y, point, tick

    @cached_property
    def _coarsest(self) -> Marginal:
        return self._rule.moved(self._point, 0, np.inf)

    def of_persons(self, few: bool) -> Forms:
        """The gradient, which comes first, and the cross-product of the persons' scores.

        With `few` persons that product is far from the Hessian, so the Hessian's parts within and
        between items are added.
        """
        scores = self._rule.scores(self._point)
        forms = Forms([scores.sum(axis=0)], [scores.T @ scores])
        if few:
            owners = item_owners(self._rule.model)
            between = self._coarsest.missing_information(self._point) * (owners[:, None] != owners)
            forms.quadratic.extend([forms.quadratic[0] * (owners[:, None] == owners), between])
        return forms

    def of_responses(self) -> Forms:
        """The same first two, for the scores of each fold of items given the other folds."""
        model, scores = self._rule.model, self._coarsest.scores(self._point)
        forms = Forms([np.zeros(model.n_free)], [np.zeros((model.n_free,) * 2)])
        places = np.arange(model.n_items)
        folds = (places + places // _FOLDS) % _FOLDS  # Scales may be in blocks or interleaved.
        for fold in np.unique(folds):
            others = self._y.copy()
            others[folds == fold] = MISSING
            own = scores - Marginal(model, others, self._point, 0, self._tick).scores(self._point)
            forms.linear[0] += own.sum(axis=0)
            forms.quadratic[0] += own.T @ own
        return forms
