"""Each primary's posterior on its own nodes, accurate far into its tails.

Leaving a response out can move a trait well beyond a person's points. But where each item loads
on one primary, that primary's posterior given the others is its curve times a normal density,
which can be summed over the nodes exactly. The points then supply only that density's mean.
"""

import numpy as np
from numpy.typing import NDArray

from irtcmp.kernels import vmath
from irtcmp.kernels.jit import jit, simd
from irtcmp.likelihood.marginal.primaries import Integrand
from irtcmp.likelihood.marginal.vectors import WIDTH, full, larger, largest, load, store
from irtcmp.model.model import Floats, Ints

_LOWEST_LOG = -200.0  # Products of smaller numbers would be subnormal, and slow.
_ROWS = 128  # Persons at a time, so that they stay in the processor's cache.


class Tails:
    """For one chunk. Where the nodes are too far apart to sum over, points stand for themselves."""

    def __init__(self, f: Integrand) -> None:
        precision = np.linalg.inv(f.cholesky @ f.cholesky.T)
        self._f, self._precisions = f, precision.diagonal()
        self._identity = np.eye(len(precision))
        self._regression = precision / self._precisions[:, None]
        spacing = f.nodes[1] - f.nodes[0]
        self._summed = _gentle(f.curves, 2.0 - spacing**2 * self._precisions)

    def centres(self, rows: Ints, theta: Floats) -> Floats:
        """(row, primary, point) prior means of each primary, given the others."""
        return (self._identity - self._summed.T[rows, :, None] * self._regression) @ theta

    def spread(self, weights: Floats) -> None:
        """Turn the (primary, person, node) weights of `centres` into those of the primaries."""
        nodes = self._f.nodes
        places = np.arange(len(nodes))
        logs = -0.5 * self._precisions[:, None] * (nodes - nodes[0]) ** 2
        priors = np.exp(logs.clip(min=_LOWEST_LOG)).take(abs(places[:, None] - places), axis=1)
        for curves, prior, summed, own in zip(self._f.curves, priors, self._summed, weights):
            for first in range(0, len(own), _ROWS):
                rows = slice(first, first + _ROWS)
                if summed[rows].any():
                    likelihood = _likelihood(curves[rows])
                    shares = likelihood @ prior
                    np.divide(own[rows], shares, out=shares)
                    _multiply(shares @ prior, likelihood, summed[rows], own[rows])


@simd
def _gentle(curves: Floats, limits: Floats) -> NDArray[np.bool_]:
    """Per (primary, person), whether the curve bends down by less than the limit at every node."""
    out = np.empty(curves.shape[:2], np.bool_)
    for q in range(len(curves)):
        for i in range(curves.shape[1]):
            curve, limit, sharp = curves[q, i], limits[q], 0
            for g in range(len(curve) - 2):
                sharp += 2.0 * curve[g + 1] - curve[g] - curve[g + 2] >= limit
            out[q, i] = sharp == 0
    return out


@jit
def _likelihood(curves: Floats) -> Floats:
    """Each row's exponential, scaled to a largest value of 1."""
    out, n = np.empty(curves.shape), curves.shape[1]
    for i in range(len(curves)):
        highest = load(curves, i * n)
        for m in range(i * n + WIDTH, i * n + n, WIDTH):
            highest = larger(highest, load(curves, m))
        top = full(largest(highest))
        for m in range(i * n, i * n + n, WIDTH):
            store(out, m, larger(load(curves, m) - top, full(_LOWEST_LOG)))
    flat = out.ravel()
    for m in range(len(flat)):
        flat[m] = vmath.exp(flat[m])
    return out


@jit
def _multiply(a: Floats, b: Floats, wanted: NDArray[np.bool_], out: Floats) -> None:
    n = out.shape[1]
    for i in range(len(out)):
        if wanted[i]:
            for m in range(i * n, i * n + n, WIDTH):
                store(out, m, load(a, m) * load(b, m))
