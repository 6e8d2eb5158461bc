"""A cluster on one primary, tabulated on a grid of that primary and the cluster's specific.

A pattern's likelihood is then a product of table rows, and summing over the specific leaves a
curve along the primary.
"""

import numpy as np

from irtcmp.caching import cached_property
from irtcmp.kernels import calls
from irtcmp.kernels.jit import jit
from irtcmp.likelihood.marginal import products
from irtcmp.likelihood.marginal.parameters import Parameters
from irtcmp.likelihood.marginal.patterns import Patterns
from irtcmp.likelihood.marginal.reduction import Cluster
from irtcmp.likelihood.marginal.vectors import WIDTH, aligned
from irtcmp.likelihood.marginal.weights import normal_weights
from irtcmp.model.model import Floats, Ints

_MANY_NODES = 128
_FAR_BELOW = 50.0  # A fall in a log posterior, even were a peak missed or an answer left out.

Columns = tuple[Ints, Ints, Floats]
"""(start, slots, functions): cell c's (row, node) functions are rows `start[c] : start[c + 1]`.

After the last cell come the rows that hold for everyone, whatever their answers.
"""


def log_probabilities(at: Parameters, items: Ints, sizes: Ints, eta: Floats) -> Floats:
    """(cell, node) from (item, node) predictors."""
    out = aligned(sizes.sum(), eta.shape[1])
    _tabulate(at.items.value, at.items.parameter_start, at.flat, items, sizes, eta, out)
    return np.maximum(out, -1e6, out=out)


def derivatives(at: Parameters, items: Ints, sizes: Ints, eta: Floats) -> tuple[Floats, Floats]:
    """Of `log_probabilities`: by the predictor, and (cell, node, parameter) by the item's own."""
    first, d_eta = at.items.parameter_start, np.empty((sizes.sum(), eta.shape[1]))
    d_p = np.zeros((*d_eta.shape, np.diff(first).max()))
    _differentiate_nodes(at.items.gradient, first, at.flat, items, sizes, eta, d_eta, d_p)
    return d_eta, d_p


class Grid:
    """What a cluster's tables share at all values. Its nodes are in the order of `products`."""

    def __init__(self, at: Parameters, cluster: Cluster, primary: Floats, specific: Floats) -> None:
        assert cluster.axis is not None and len(primary) % WIDTH == 0
        self.items, self.axis, self.specific = cluster.items, cluster.axis, cluster.specific
        self.sizes = np.array([len(at.model.categories[j]) for j in self.items])
        factors = cluster.with_specific(at.primaries[[self.axis]])
        pairs = np.broadcast_arrays(primary.reshape(-1, 1, WIDTH), specific[:, None])
        self.nodes = np.stack(pairs).reshape(2, -1)[: len(factors)]
        self.loadings = np.ix_(self.items, factors)
        self.slope_slot = at.slope_slot[self.loadings]
        self.prior = normal_weights(specific)
        self.item_of_cell = np.repeat(self.items, self.sizes)
        self.one_per_cell = _starts([1] * len(self.item_of_cell), 0)


class Table:
    """`weights` are (person, primary node)."""

    def __init__(self, at: Parameters, grid: Grid) -> None:
        self.at, self.grid = at, grid
        self.eta = at.slopes[grid.loadings] @ grid.nodes
        self.rows = log_probabilities(at, grid.items, grid.sizes, self.eta)
        self.scale = aligned(len(self.rows), self.rows.shape[1] // len(grid.prior))
        products.scale_rows(self.rows, self.scale)

    def add_curves(self, patterns: Patterns, curves: Floats) -> None:
        """Add each person's log-likelihood at the primary's nodes."""
        if self.at.model.n_factors == 1 and curves.shape[1] >= _MANY_NODES:
            self._rule_out(patterns, curves)
        products.add_curves(patterns, self.grid.prior, self.rows, self.scale, curves)

    def _rule_out(self, patterns: Patterns, curves: Floats) -> None:
        """A long test's posterior covers few vectors of nodes. Their ends tell which."""
        vectors = curves.reshape(len(curves), -1, WIDTH)
        ends = WIDTH * np.arange(WIDTH * (vectors.shape[1] // WIDTH + 1))
        scale, heights = self.scale.take(ends, axis=1, mode="clip"), aligned(len(curves), len(ends))
        products.add_curves(patterns, self.grid.prior, scale, scale, heights)
        heights -= 0.5 * self.grid.nodes[0].take(ends, mode="clip") ** 2
        low = heights < heights.max(axis=1, keepdims=True) - _FAR_BELOW
        vectors[(low[:, :-1] & low[:, 1:])[:, : vectors.shape[1]]] = products.RULED_OUT

    def add_gradient(self, patterns: Patterns, weights: Floats, slots: Floats) -> None:
        """Add the gradient of the curves' weighted sum: EM's expected counts, differentiated."""
        grid, counts = self.grid, aligned(*self.rows.shape)
        products.add_counts(patterns, self.grid.prior, self.rows, weights, counts)
        d_eta = np.empty_like(counts)
        layout = self.at.items.parameter_start, self.at.flat, grid.items, grid.sizes, self.eta
        _differentiate(self.at.items.gradient, *layout, counts, d_eta, slots)
        by_item = np.add.reduceat(d_eta @ grid.nodes.T, grid.sizes.cumsum() - grid.sizes)
        slots[grid.slope_slot] += by_item

    def expect(self, patterns: Patterns, weights: Floats, columns: Columns, out: Floats) -> None:
        """Add the posterior means of the columns' functions to their (person, slot) places."""
        products.expect(patterns, self.grid.prior, self.rows, weights, *columns, out)

    @cached_property
    def inverse_columns(self) -> Columns:
        """1 / probability, in the slot of the item."""
        inverses = aligned(*self.rows.shape)
        products.invert(self.rows, self.scale, inverses)
        return self.grid.one_per_cell, self.grid.item_of_cell, inverses

    @cached_property
    def moment_columns(self) -> Columns:
        """The specific factor q and its square, in slots 2q and 2q + 1."""
        powers = np.arange(0 if self.grid.specific is None else 2)
        slots = 2 * (self.grid.specific or 0) + powers
        functions = self.grid.nodes[-1] ** (powers[:, None] + 1)
        return _starts([0] * len(self.rows), len(powers)), slots, functions

    @cached_property
    def score_columns(self) -> Columns:
        """The gradient of the log-probability, in the slots of `Parameters`."""
        grid, first = self.grid, self.at.items.parameter_start
        d_eta, d_p = derivatives(self.at, grid.items, grid.sizes, self.eta)
        slots, functions = [], []
        for cell, k in enumerate(np.repeat(np.arange(len(grid.items)), grid.sizes)):
            own = np.arange(first[grid.items[k]], first[grid.items[k] + 1])
            slots.append(np.append(own, grid.slope_slot[k]))
            functions += [d_p[cell].T[: len(own)], d_eta[cell] * grid.nodes]
        start = _starts([*map(len, slots)], 0)
        return start, np.concatenate(slots), np.ascontiguousarray(np.concatenate(functions))


def _starts(per_cell: list[int], for_all: int) -> Ints:
    return np.cumsum([0, *per_cell, for_all])


@jit
def _tabulate(
    kernels: Ints, first: Ints, flat: Floats, items: Ints, sizes: Ints, eta: Floats, out: Floats
) -> None:
    y, cell = np.empty(eta.shape[1], np.int8), 0
    for k, j in enumerate(items):
        for category in range(sizes[k]):
            y.fill(category)
            calls.value(kernels[j], eta[k], y, flat[first[j] :], out[cell])
            cell += 1


@jit
def _differentiate(
    kernels: Ints, first: Ints, flat: Floats, items: Ints, sizes: Ints, eta: Floats,
    counts: Floats, d_eta: Floats, d_flat: Floats,
) -> None:  # fmt: skip
    y, cell = np.empty(eta.shape[1], np.int8), 0
    for k, j in enumerate(items):
        p, d_p = flat[first[j] :], d_flat[first[j] :]
        for category in range(sizes[k]):
            y.fill(category)
            calls.gradient(kernels[j], eta[k], y, counts[cell], p, d_eta[cell], d_p)
            cell += 1


@jit
def _differentiate_nodes(
    kernels: Ints, first: Ints, flat: Floats, items: Ints, sizes: Ints, eta: Floats,
    d_eta: Floats, d_p: Floats,
) -> None:  # fmt: skip
    """As `_differentiate`, but with each node kept apart."""
    y, one, cell = np.empty(1, np.int8), np.empty(1), 0
    one[0] = 1.0
    for k, j in enumerate(items):
        p, x = flat[first[j] :], eta[k]
        for category in range(sizes[k]):
            y[0], d_x = category, d_eta[cell]
            for m in range(len(x)):
                calls.gradient(kernels[j], x[m : m + 1], y, one, p, d_x[m:], d_p[cell, m])
            cell += 1
