"""Integrate over the primaries, once the clusters have been reduced to functions of them.

Each person has points of their own, in the uncorrelated coordinates z of theta = L z: those stay
good as a correlation approaches 1.
"""

import copy
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from irtcmp.kernels.jit import jit
from irtcmp.likelihood.marginal import curves
from irtcmp.likelihood.marginal.direct import Direct, Evaluation
from irtcmp.likelihood.marginal.parameters import Parameters
from irtcmp.likelihood.marginal.reduction import Cluster, Codes
from irtcmp.likelihood.marginal.specifics import Line, grid_nodes, prior_line
from irtcmp.likelihood.marginal.spheres import Rule
from irtcmp.model.model import Floats, Ints

_BATCH = 2**15  # Coordinates at a time, so that a batch stays in the processor's cache.
_ADAPTATIONS = 16
_SETTLED = 0.2  # A change in a proposal, in its own SDs.
_SPREADS = 0.4, 0.6  # Posterior SDs of a predictor, in residual SDs. Each asks for two more levels.


class Integrand(NamedTuple):
    """One chunk's log-likelihood as a function of the primaries.

    `curves` (primary, person, node) sums the tabulated clusters, if `tabulated` says there are any.
    `node_weights` are zeros of that shape, for the posterior.
    """

    y: Codes
    nodes: Floats
    curves: Floats
    node_weights: Floats
    tabulated: bool
    direct: list[Direct]
    cholesky: Floats

    def batches(self, rows: Ints, n_points: int, n_nodes: int = 1) -> Iterator[Ints]:
        nested = max((n_nodes if c.grid is None else len(c.grid) for c in self.direct), default=1)
        size = max(_BATCH // (n_points * len(self.cholesky) * nested), 1)
        return (rows[first : first + size] for first in range(0, len(rows), size))


class Proposal(NamedTuple):
    """Per person, z = centre + root x for standard normal x; per direct cluster, its specific."""

    centre: Floats
    root: Floats
    lines: list[Line | None]

    @property
    def widths(self) -> Floats:
        """Per person, the smallest SD of a factor given those after it."""
        sds = [*np.einsum("iqq->qi", self.root), *(line.sd for line in self.lines if line)]
        return np.min(sds, axis=0)


class Points:
    """The integrand for some persons, at their images of the (dimension, point) array `unit`.

    `nested` holds the standard normal nodes and masses for specifics that have no grid.
    """

    def __init__(
        self, f: Integrand, proposal: Proposal, rows: Ints, unit: Floats, nested: Rule
    ) -> None:
        self.f, self.rows = f, rows
        self.z = proposal.root[rows] @ unit
        self.z += proposal.centre[rows, :, None]
        self.theta = f.cholesky @ self.z
        self.direct = []
        for cluster, line in zip(f.direct, proposal.lines):
            if cluster.grid is None:
                nodes = line and line.nodes(rows, self.z, *nested)
            else:
                nodes = grid_nodes(cluster.grid)
            self.direct.append(Evaluation(cluster, f.y[rows], self.theta, nodes))

    def log_joint(self) -> Floats:
        """(row, point) log-likelihood plus log prior, without the prior's constant."""
        logs = -0.5 * np.einsum("iqm,iqm->im", self.z, self.z)
        logs += self.read(slopes=False).sum(axis=1)
        for cluster in self.direct:
            logs += cluster.loglik
        return logs

    def differentiate(self, weights: Floats, slots: Floats) -> Floats:
        """The weighted log-likelihood's gradient by theta. Direct clusters add to `slots`."""
        d_theta = self.read(slopes=True)
        d_theta *= weights[:, None]
        for cluster in self.direct:
            cluster.add_scores(weights, slots, d_theta)
        return d_theta

    def read(self, slopes: bool) -> Floats:
        """The tabulated clusters' (row, primary, point) log-likelihoods, or their slopes."""
        if not self.f.tabulated:
            return np.zeros_like(self.theta)
        return curves.read(self.f.curves, self.f.nodes, self.rows, self.theta, slopes)


def prior_proposal(n_persons: int, n_dims: int, direct: list[Cluster]) -> Proposal:
    return Proposal(
        np.zeros((n_persons, n_dims)),
        np.tile(np.eye(n_dims), (n_persons, 1, 1)),
        [prior_line(n_persons, n_dims) if cluster.adaptive else None for cluster in direct],
    )


def adapt(f: Integrand, n_slots: int, start: Proposal) -> Proposal:
    """Normal approximations to the posteriors, by Newton's method.

    The gradient and curvature are averaged over the current approximation, which makes this a
    variational fit and steadier than Laplace's. Each person stops when they have converged.
    No adaptive cluster of `f` may have a grid.
    """
    n, identity = len(f.y), np.eye(len(f.cholesky))
    proposal = copy.deepcopy(start)
    radius = min(len(identity), 3) ** 0.5
    unit = radius * np.hstack([identity, -identity])
    moving, nested = np.ones(n, dtype=bool), (np.array([1.0, -1.0]), np.full(2, 0.5))
    for iteration in range(_ADAPTATIONS):
        longest = 2.0 * 0.85**iteration
        for rows in f.batches(np.flatnonzero(moving), unit.shape[1], 2):
            points = Points(f, proposal, rows, unit, nested)
            d_z, change = _follow_lines(points, proposal.lines, n_slots, longest)
            centre, root = proposal.centre[rows], proposal.root[rows]
            slope = root.mT @ (d_z.mean(axis=2) - centre)[..., None]
            above, below = np.split(d_z, 2, axis=2)
            precision = root.mT @ (root - (above - below) / (2 * radius))
            _newton(precision, slope[..., 0], rows, longest, proposal.centre, proposal.root, change)
            moving[rows] = change > _SETTLED
    return proposal


def _follow_lines(
    points: Points, lines: list[Line | None], n_slots: int, longest: float
) -> tuple[Floats, Floats]:
    """Improve the lines. Returns the gradient by z along them, and each row's largest change."""
    transposed, n_primaries = points.f.cholesky.T, len(points.f.cholesky)
    d_theta, d_z = points.read(slopes=True), np.zeros_like(points.z)
    change, unread = np.zeros(len(points.rows)), np.zeros((1, n_slots))
    for cluster, line in zip(points.direct, lines):
        if line and cluster.nodes:
            d_traits = cluster.differentiate(np.ones(cluster.shape, np.float32), unread)
            own = transposed @ d_traits[:n_primaries].transpose(3, 1, 0, 2)
            d_specific = np.moveaxis(d_traits[n_primaries] - cluster.nodes.values, 2, 0)
            along, moved = line.improve(points.rows, points.z, own, d_specific, longest)
            d_z, change = d_z + along, np.maximum(change, moved)
        else:
            cluster.add_scores(np.ones(cluster.shape[:2]), unread, d_theta)
    return d_z + transposed @ d_theta, change


def extra_levels(at: Parameters, direct: list[Cluster], proposal: Proposal) -> Ints:
    """Per person, how much finer their nodes must be.

    A posterior is near normal while the items' predictors vary little over it. They vary much for
    a person at the floor or ceiling of a test, or who answered little.
    """
    variances = np.zeros(len(proposal.root))
    for cluster, line in zip(direct, proposal.lines):
        if line:
            slopes = at.slopes[np.ix_(cluster.items, cluster.with_specific(at.primaries))]
            slopes = slopes / at.model.residual_sds[cluster.items, None]
            sizes = (slopes**2).sum(axis=1) + 1e-12  # The steep items count most.
            moments = slopes.T * sizes @ slopes / sizes.sum()
            along = line.slope[:, None] @ proposal.root
            moves = np.concatenate([at.cholesky @ proposal.root, along], axis=1)
            own = (moments @ moves * moves).sum(axis=(1, 2)) + moments[-1, -1] * line.sd**2
            variances = np.maximum(variances, own)
    return 2 * np.searchsorted(_SPREADS, np.sqrt(variances))


@jit
def _newton(
    precision: Floats, slope: Floats, rows: Ints, longest: float,
    centre: Floats, root: Floats, changes: Floats,
) -> None:  # fmt: skip
    """One step, from derivatives by x. Cholesky's pivots are kept positive as they are found."""
    n = slope.shape[1]
    lower, step = np.empty((n, n)), np.empty(n)
    for r, i in enumerate(rows):
        change, length = changes[r], 1e-30
        for a in range(n):
            for b in range(a + 1):
                rest = 0.5 * (precision[r, a, b] + precision[r, b, a])
                for k in range(b):
                    rest -= lower[a, k] * lower[b, k]
                lower[a, b] = rest / lower[b, b] if b < a else np.sqrt(max(rest, 0.3))
                change = max(change, abs(lower[a, b] - (a == b)))
            for b in range(a):
                slope[r, a] -= lower[a, b] * slope[r, b]
                for k in range(n):
                    root[i, k, a] -= lower[a, b] * root[i, k, b]
            slope[r, a] /= lower[a, a]
            change = max(change, abs(slope[r, a]))
            for k in range(n):
                root[i, k, a] /= lower[a, a]
        for k in range(n):
            step[k] = 0.0
            for a in range(n):
                step[k] += root[i, k, a] * slope[r, a]
            length += step[k] * step[k]
        for k in range(n):
            centre[i, k] += step[k] * min(1.0, longest / np.sqrt(length))
        changes[r] = change
