"""The moments that the statistic compares: observed, expected, and their derivatives.

Each item has some features, which are functions of its category. Each pair of items has the
product of their scores. Scores are centred at the model's means: that changes nothing in
complete data, and with missing data it makes the direction of an item's scale irrelevant.
"""

import numpy as np
from numpy.typing import NDArray

from irtcmp.caching import cached_property
from irtcmp.data import MISSING
from irtcmp.likelihood.margins import (
    N_TERMS,
    Series,
    expand,
    expected_covariance,
    item_series,
    predictors,
)
from irtcmp.model.model import Floats, Ints, Model

_FEWEST_PERSONS = 10  # For a pair to count. The mean of fewer is far from normal.
_STEP = 1e-5


class Moments:
    """A vector: every item's features, then the pairs that enough persons answered.

    Attributes:
        features: Per item, (category, feature): the score if `collapsed`, else an indicator of
            each category but the first.
        scores: Per item, the centred score of each category.
        own: Per item, the places of its features in the vector.
        first, second: Per pair, its items.
        pairs: Per pair, its place in the vector.
    """

    def __init__(self, model: Model, values: Floats, y: NDArray[np.int8], collapsed: bool) -> None:
        self.model, self.values, self.y = model, values, y
        self.series = item_series(model, values)
        self.scores = [np.arange(len(item.proportions)) - item.mean for item in self.series]
        self.features = [z[:, None] if collapsed else np.eye(len(z))[:, 1:] for z in self.scores]
        self.answered = y != MISSING
        self.together = self.answered.astype(float) @ self.answered.T
        self.first, self.second = np.nonzero(np.triu(self.together >= _FEWEST_PERSONS, 1))
        widths = [feature.shape[1] for feature in self.features]
        self.size = sum(widths) + len(self.first)
        *self.own, self.pairs = np.split(np.arange(self.size), np.cumsum(widths))

    def partners(self, item: int) -> tuple[Ints, Ints]:
        """The items that are paired with this one, and the places of those pairs."""
        has = (self.first == item) | (self.second == item)
        return (self.first + self.second)[has] - item, self.pairs[has]

    @cached_property
    def items(self) -> tuple[Ints, Ints]:
        """Per moment, the two items that a person must have answered; one item twice over."""
        owners = np.repeat(np.arange(len(self.own)), [len(places) for places in self.own])
        return np.append(owners, self.first), np.append(owners, self.second)

    @cached_property
    def observed(self) -> Floats:
        z = np.array([score[row] for score, row in zip(self.scores, self.y)]) * self.answered
        sums = [f[row[row != MISSING]].sum(axis=0) for f, row in zip(self.features, self.y)]
        sums.append((z @ z.T)[self.first, self.second])
        return np.concatenate(sums) / self.together[self.items]

    @cached_property
    def expected(self) -> Floats:
        means = [item.proportions @ f for item, f in zip(self.series, self.features)]
        products = expected_covariance(self.model, self.values)[self.first, self.second]
        return np.concatenate([*means, products])

    def jacobian(self) -> Floats:
        """(moment, free parameter). To first order, the means move no centred product."""
        model, values = self.model, self.values
        rho, identity = predictors(model, values).correlation, np.eye(model.n_free)
        above, below = (predictors(model, values + step * identity) for step in (_STEP, -_STEP))
        d_sd, d_rho = ((high - low) / (2 * _STEP) for high, low in zip(above, below))
        coefficients = np.array([item.coefficients for item in self.series])
        orders = np.arange(1, N_TERMS)
        result = np.zeros((self.size, model.n_free))
        for j, change in enumerate(self._series_derivatives()):
            d_inputs = np.vstack([d_sd[:, j], identity[model.item_index[j]]])
            result[self.own[j]] = (change.proportions @ self.features[j]).T @ d_inputs
            # A pair's moment is the sum of f_n g_n rho^n. Each item brings its own half.
            others, places = self.partners(j)
            r = rho[j, others, None]
            partner = coefficients[others, 1:] * np.vander(r[:, 0], N_TERMS - 1, increasing=True)
            result[places] += (r * partner) @ change.coefficients[:, 1:].T @ d_inputs
            by_rho = partner @ (orders * coefficients[j, 1:])
            result[places] += 0.5 * by_rho[:, None] * d_rho[:, j, others].T
        return result

    def _series_derivatives(self) -> list[Series]:
        """Per item, by each input of `expand`."""
        derivatives = []
        for j, sd in enumerate(predictors(self.model, self.values).sd):
            inputs = np.append(sd, self.values[self.model.item_index[j]])
            # Steps stay short of zero, where a parameter's range may end.
            steps = np.abs(inputs / 2).clip(1e-8, _STEP)
            both = expand(
                self.model.item_type(j), inputs + np.multiply.outer([1, -1], np.diag(steps))
            )
            derivatives.append(Series(*((x[0] - x[1]) / (2 * steps[:, None]) for x in both)))
        return derivatives
