"""Each primary's posterior on its own nodes, accurate far into its tails.

Leaving a response out can move a trait well beyond a person's points. But where each item loads
on one primary, that primary's posterior given the others is its curve times a normal density,
which can be summed over the nodes exactly. The points then supply only that density's mean.
"""

import numpy as np

from irtcmp.likelihood.marginal.primaries import Integrand
from irtcmp.model.model import Floats, Ints

_LOWEST_LOG = -200.0  # Products of smaller numbers would be subnormal, and slow.


class Tails:
    """For one chunk. Where the nodes are too far apart to sum over, points stand for themselves."""

    def __init__(self, f: Integrand) -> None:
        precision = np.linalg.inv(f.cholesky @ f.cholesky.T)
        self._f, self._precisions = f, precision.diagonal()
        self._regression = precision / self._precisions[:, None]
        sharpest = -np.diff(f.curves, 2).min(axis=2)
        spacing = f.nodes[1] - f.nodes[0]
        self._summed = sharpest + spacing**2 * self._precisions[:, None] < 2.0

    def centres(self, rows: Ints, theta: Floats) -> Floats:
        """(row, primary, point) prior means of each primary, given the others."""
        return theta - (self._summed.T[rows, :, None] * self._regression) @ theta

    def spread(self, weights: Floats) -> None:
        """Turn the (primary, person, node) weights of `centres` into those of the primaries."""
        gaps = np.subtract.outer(self._f.nodes, self._f.nodes) ** 2
        for curves, precision, summed, own in zip(
            self._f.curves, self._precisions, self._summed, weights
        ):
            prior = np.exp((-0.5 * precision * gaps).clip(min=_LOWEST_LOG))
            likelihood = np.exp((curves - curves.max(axis=1, keepdims=True)).clip(min=_LOWEST_LOG))
            own[summed] = ((own / (likelihood @ prior)) @ prior * likelihood)[summed]
