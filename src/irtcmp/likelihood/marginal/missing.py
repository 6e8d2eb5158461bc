"""The missing information: the posterior covariance of the complete-data scores (Louis, 1982).

An item's scores depend on the traits through its predictor, so they are tabulated along it and
read off at each person's points. Given the primaries, clusters are independent. The covariance
is therefore that of the clusters' mean scores, plus each cluster's own over its specific.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from irtcmp.data import MISSING
from irtcmp.kernels.jit import simd
from irtcmp.likelihood.marginal.direct import Singles
from irtcmp.likelihood.marginal.parameters import Parameters
from irtcmp.likelihood.marginal.reduction import Cluster, Codes
from irtcmp.likelihood.marginal.specifics import Nodes
from irtcmp.likelihood.marginal.tables import derivatives, log_probabilities
from irtcmp.model.model import Floats, Ints

_NODES = np.linspace(-8.0, 8.0, 513)  # In SDs of an item's predictor.
_LEFT_OUT = 5e-4  # At most this much of a person's posterior, in its lightest points.
_FAR_BELOW = 16.0  # A fall in the log posterior of a specific, past which nodes are left out.
_WORTH_A_LOOK = 500  # Items times nodes, from which finding those nodes pays.
_AT_ONCE = 2**19  # Scores.


class _Lookup(NamedTuple):
    """A cluster's items, with their slopes on its factors in units of the tables' spacing.

    `tables` is (cell, node, function): the log-probability, its derivative by the predictor, and
    those by the item's parameters.
    """

    items: Ints
    first_cell: Ints
    n_parameters: Ints
    loads: NDArray[np.bool_]
    slopes: Singles
    tables: Singles


class MissingInformation:
    """A sum over persons, to which `add` brings some at a time."""

    def __init__(self, at: Parameters, clusters: list[Cluster]) -> None:
        self._at = at
        self._lookups, slots = zip(*(_tabulate(at, cluster) for cluster in clusters))
        self._slots, ends = np.concatenate(slots), np.cumsum([*map(len, slots)])
        self._columns = [slice(end - len(own), end) for own, end in zip(slots, ends)]
        self._total = np.zeros((len(self._slots),) * 2)

    def add(
        self, y: Codes, counts: Floats, theta: Floats, weights: Floats, nodes: list[Nodes | None]
    ) -> None:
        """(row, item) answers, with posteriors as (row, point) weights on (row, primary, point).

        `nodes` are those of each cluster's specific.
        """
        kept = (weights > _LEFT_OUT / weights.shape[1]).sum(axis=1).max()
        heaviest = np.argsort(-weights, axis=1)[:, :kept]

        def at_heaviest(x: Floats, rows: slice) -> Singles:
            """Of what broadcasts to (row, point, anything)."""
            whole = np.broadcast_to(x, (*weights.shape, x.shape[2]))[rows]
            return np.take_along_axis(whole, heaviest[rows, :, None], axis=1).astype(np.float32)

        size = max(_AT_ONCE // (kept * len(self._slots)), 1)
        for first in range(0, len(y), size):
            rows = slice(first, first + size)
            own, means = np.take_along_axis(weights[rows], heaviest[rows], axis=1), []
            points, shares = at_heaviest(theta.mT, rows), counts[rows, None] * own
            for k, specific in enumerate(nodes):
                values, logs = (at_heaviest(x, rows) for x in specific or np.zeros((2, 1, 1, 1)))
                means.append(self._add_cluster(k, y[rows], points, values, logs, shares))
            _add_covariances(np.concatenate(means, 2), own, counts[rows], self._total)

    def matrix(self) -> Floats:
        """(free parameter, free parameter), without what the correlations' scores would add."""
        total = np.zeros((self._at.n_slots,) * 2)
        total[np.ix_(self._slots, self._slots)] = self._total
        return self._at.pull_back(np.ascontiguousarray(self._at.pull_back(total).T))

    def _add_cluster(
        self, k: int, y: Codes, theta: Singles, nodes: Singles, logs: Singles, shares: Floats
    ) -> Singles:
        """Add cluster k's own covariance, and return its (row, point, column) mean scores."""
        lookup, own = self._lookups[k], self._columns[k]
        traits = np.empty((*nodes.shape, lookup.slopes.shape[1]), np.float32)
        traits[..., -1] = nodes
        traits[..., : theta.shape[2]] = theta[:, :, None]
        logs = logs.reshape(shares.size, -1)
        if len(lookup.items) * nodes.shape[2] > _WORTH_A_LOOK:
            traits, logs = _likeliest(lookup, y, traits.reshape(*logs.shape, -1), logs)
        scores = np.zeros((*logs.shape, own.stop - own.start), np.float32)
        _read(lookup, y, traits.reshape(logs.size, -1), logs.ravel(), scores.reshape(logs.size, -1))
        if nodes.shape[2] > 1:
            weights = np.exp((logs - logs.max(axis=1, keepdims=True)).clip(min=-20.0))
            scores = _add_covariances(scores, weights, shares.ravel(), self._total[own, own])
        return scores.reshape(*shares.shape, -1)


def _tabulate(at: Parameters, cluster: Cluster) -> tuple[_Lookup, Ints]:
    """The cluster's tables, and the slot of each score that `_read` gives."""
    items, first = cluster.items, at.items.parameter_start
    cells = np.ix_(items, cluster.with_specific(at.primaries))
    sizes = np.array([len(at.model.categories[j]) for j in items])
    slopes = at.slopes[items]
    sds = np.sqrt((slopes @ at.model.correlation(at.values) * slopes).sum(axis=1)).clip(min=0.1)
    along = at, items, sizes, sds[:, None] * _NODES
    lookup = _Lookup(
        items,
        sizes.cumsum() - sizes,
        np.diff(first)[items],
        at.model.loads[cells],
        (at.slopes[cells] / (sds[:, None] * (_NODES[1] - _NODES[0]))).astype(np.float32),
        np.dstack([log_probabilities(*along), *derivatives(*along)]).astype(np.float32),
    )
    slots = [
        np.append(np.arange(first[j], first[j + 1]), slope_slots[loads])
        for j, slope_slots, loads in zip(items, at.slope_slot[cells], lookup.loads)
    ]
    return lookup, np.concatenate(slots)


def _likeliest(
    lookup: _Lookup, y: Codes, traits: Singles, logs: Singles
) -> tuple[Singles, Singles]:
    """Of (point, node, factor) traits and their prior logs, those where a posterior lies."""
    heights, no_scores = logs.copy(), np.empty((0, 0), np.float32)
    _read(lookup, y, traits.reshape(logs.size, -1), heights.ravel(), no_scores)
    kept = (heights > heights.max(axis=1, keepdims=True) - _FAR_BELOW).sum(axis=1).max()
    places = np.arange(len(logs))[:, None], np.argsort(-heights, axis=1)[:, :kept]
    return traits[places], logs[places]


def _add_covariances(scores: Singles, weights: Floats, times: Floats, total: Floats) -> Singles:
    """Add each row's covariance of its (point, column) scores, `times` over. Returns the means."""
    weights = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    means = weights[:, None] @ scores
    scores -= means
    scores *= np.sqrt(weights * times[:, None].clip(min=1e-10), dtype=np.float32)[..., None]
    flat = scores.reshape(-1, scores.shape[2])
    total += flat.T @ flat
    return means


@simd
def _read(of: _Lookup, y: Codes, traits: Singles, logs: Singles, scores: Singles) -> None:
    """Interpolate at (point, factor) traits, of which each row of `y` has as many in turn."""
    size, last = len(traits) // len(y), of.tables.shape[1] - 1
    for i in range(len(y)):
        column = 0
        for k, j in enumerate(of.items):
            cell, n = of.first_cell[k] + y[i, j], of.n_parameters[k]
            for m in range(i * size, (i + (y[i, j] != MISSING)) * size):
                x = 0.5 * last
                for q in range(traits.shape[1]):
                    x += of.slopes[k, q] * traits[m, q]
                x = min(max(x, 0.0), last - 0.001)
                g = np.uint32(x)
                high, low, h = np.float32(x - g), np.float32(1.0 + g - x), np.uint32(g + 1)
                logs[m] += low * of.tables[cell, g, 0] + high * of.tables[cell, h, 0]
                if not len(scores):
                    continue
                d_eta = low * of.tables[cell, g, 1] + high * of.tables[cell, h, 1]
                for p in range(n):
                    d_p = low * of.tables[cell, g, 2 + p] + high * of.tables[cell, h, 2 + p]
                    scores[m, np.uint32(column + p)] = d_p
                place = column + n
                for q in range(traits.shape[1]):
                    if of.loads[k, q]:
                        scores[m, np.uint32(place)] = d_eta * traits[m, q]
                        place += 1
            column += n
            for q in range(traits.shape[1]):
                column += of.loads[k, q]
