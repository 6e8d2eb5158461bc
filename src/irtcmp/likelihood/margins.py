"""What a model implies for single items and for pairs of items, however many factors it has.

An item depends on the traits only through its predictor, which is normal. Expand a function of
each standardised predictor in orthonormal Hermite polynomials, with coefficients f_n and g_n.
If two predictors correlate rho, then E[f g] is the sum of f_n g_n rho^n (Mehler's formula). So
every pair's moments follow from one-dimensional integrals.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from irtcmp.data import MISSING
from irtcmp.kernels.ops import NUMPY
from irtcmp.model.family import ItemType
from irtcmp.model.model import Floats, Model

N_TERMS = 200
_NODES = np.linspace(-10.0, 10.0, 501)


class Predictors(NamedTuple):
    """(..., item) SDs and (..., item, item) correlations of the items' predictors."""

    sd: Floats
    correlation: Floats


class Series(NamedTuple):
    """An item's (..., category) proportions, and the (..., term) coefficients of its mean score.

    An item's score is the position of its category. The constant term is left at zero.
    """

    proportions: Floats
    coefficients: Floats

    @property
    def mean(self) -> Floats:
        return self.proportions @ np.arange(self.proportions.shape[-1])

    @property
    def variance(self) -> Floats:
        return self.proportions @ np.arange(self.proportions.shape[-1]) ** 2 - self.mean**2


class Pairs(NamedTuple):
    """(item, item) figures over the persons who answered both; NaN where they are undefined."""

    n: Floats
    covariance: Floats
    correlation: Floats


def predictors(model: Model, values: Floats) -> Predictors:
    covariance = model.predictor_covariance(values)
    sd = np.sqrt(covariance.diagonal(axis1=-2, axis2=-1).clip(min=1e-24))
    return Predictors(sd, covariance / sd[..., :, None] / sd[..., None, :])


def expand(kind: ItemType, inputs: Floats) -> Series:
    """From (..., input): the SD of an item's predictor, then its flat list of parameters."""
    sd, *flat = np.moveaxis(inputs, -1, 0)[..., None]
    columns = kind.log_probs(sd * _NODES, flat, NUMPY)
    probabilities = np.exp(np.stack(np.broadcast_arrays(*columns), axis=-2))
    coefficients = np.arange(kind.n_categories) @ probabilities @ _weights()
    coefficients[..., 0] = 0.0
    return Series(probabilities @ _weights()[:, 0], coefficients)


def item_series(model: Model, values: Floats) -> list[Series]:
    return [
        expand(model.item_type(j), np.append(sd, values[model.item_index[j]]))
        for j, sd in enumerate(predictors(model, values).sd)
    ]


def expected_covariance(model: Model, values: Floats) -> Floats:
    """(item, item), of the scores."""
    series, rho = item_series(model, values), predictors(model, values).correlation
    covariance = np.zeros_like(rho)
    for term in np.array([item.coefficients for item in series]).T[::-1]:
        covariance = covariance * rho + np.outer(term, term)
    np.fill_diagonal(covariance, [item.variance for item in series])
    return covariance


def observed_pairs(scores: NDArray[np.integer]) -> Pairs:
    """From (item, person) scores, which may be `MISSING`."""
    answered = (scores != MISSING).astype(float)
    x = scores * answered
    n, sums = answered @ answered.T, x @ answered.T
    with np.errstate(invalid="ignore", divide="ignore"):
        products = x @ x.T - sums * sums.T / n
        squares = x**2 @ answered.T - sums**2 / n
        spread = np.sqrt(squares * squares.T)
        return Pairs(n, products / (n - 1), np.where(spread > 0, products / spread, np.nan))


@cache
def _weights() -> Floats:
    """(node, term) trapezoid weights times the orthonormal Hermite polynomials."""
    density = np.exp(-0.5 * _NODES**2)
    terms = [0.0 * density, density / density.sum()]
    for n in range(1, N_TERMS):
        terms.append((_NODES * terms[-1] - np.sqrt(n - 1) * terms[-2]) / np.sqrt(n))
    return np.array(terms[1:]).T
