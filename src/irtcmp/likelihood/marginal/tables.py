"""A cluster on one primary, tabulated on a grid of that primary and the cluster's specific.

A pattern's likelihood is then a product of table rows, and summing over the specific leaves a
curve along the primary. Each row is scaled to a largest value of 1 at every primary node, so the
products need no exponentials and do not underflow.
"""

from functools import cached_property

import numpy as np

from irtcmp.kernels import calls, vmath
from irtcmp.kernels.jit import jit, simd
from irtcmp.likelihood.marginal.parameters import Parameters
from irtcmp.likelihood.marginal.patterns import Patterns
from irtcmp.likelihood.marginal.reduction import Cluster
from irtcmp.model.model import Floats, Ints

_FLOOR = -69.0  # Of a scaled row's logarithm: `_RUN` such rows multiply to 1e-240.
_RUN = 8

Columns = tuple[Ints, Ints, Floats]
"""(start, slots, functions): cell c's (row, node) functions are rows `start[c] : start[c + 1]`.

After the last cell come the rows that hold for everyone, whatever their answers.
"""


def normal_weights(nodes: Floats) -> Floats:
    density = np.exp(-0.5 * nodes**2)
    return density / density.sum()


def log_probabilities(at: Parameters, items: Ints, sizes: Ints, eta: Floats) -> Floats:
    """(cell, node) from (item, node) predictors."""
    out = np.empty((sizes.sum(), eta.shape[1]))
    _tabulate(at.items.value, at.items.parameter_start, at.flat, items, sizes, eta, out)
    return np.maximum(out, -1e6, out=out)


def derivatives(at: Parameters, items: Ints, sizes: Ints, eta: Floats) -> tuple[Floats, Floats]:
    """Of `log_probabilities`: by the predictor, and (cell, node, parameter) by the item's own."""
    first, d_eta = at.items.parameter_start, np.empty((sizes.sum(), eta.shape[1]))
    d_p = np.zeros((*d_eta.shape, np.diff(first).max()))
    _differentiate_nodes(at.items.gradient, first, at.flat, items, sizes, eta, d_eta, d_p)
    return d_eta, d_p


class Table:
    """Nodes run by specific node, then by primary node. `weights` are (person, primary node)."""

    def __init__(self, at: Parameters, cluster: Cluster, primary: Floats, specific: Floats) -> None:
        assert cluster.axis is not None
        self.at, self.items, self.axis = at, cluster.items, cluster.axis
        self.sizes = np.array([len(at.model.categories[j]) for j in self.items])
        self.specific = cluster.specific
        factors = cluster.with_specific(at.primaries[[self.axis]])
        self.nodes = np.stack(np.meshgrid(primary, specific)).reshape(2, -1)[: len(factors)]
        self.slope_slot = at.slope_slot[np.ix_(self.items, factors)]
        self.eta = at.slopes[np.ix_(self.items, factors)] @ self.nodes
        logs = log_probabilities(at, self.items, self.sizes, self.eta)
        logs = logs.reshape(-1, len(specific), len(primary))
        self.scale = logs.max(axis=1)
        logs -= self.scale[:, None]
        self.rows = np.exp(np.maximum(logs, _FLOOR, out=logs), out=logs).reshape(len(logs), -1)
        self.prior = np.repeat(normal_weights(specific), len(primary))

    def add_curves(self, patterns: Patterns, curves: Floats) -> None:
        """Add each person's log-likelihood at the primary's nodes."""
        _add_curves(patterns, self.prior, self.rows, self.scale, curves)

    def add_gradient(self, patterns: Patterns, weights: Floats, slots: Floats) -> None:
        """Add the gradient of the curves' weighted sum: EM's expected counts, differentiated."""
        counts = np.zeros_like(self.rows)
        _add_counts(patterns, self.prior, self.rows, weights, counts)
        d_eta = np.empty_like(counts)
        layout = self.at.items.parameter_start, self.at.flat, self.items, self.sizes, self.eta
        _differentiate(self.at.items.gradient, *layout, counts, d_eta, slots)
        by_item = np.add.reduceat(d_eta @ self.nodes.T, self.sizes.cumsum() - self.sizes)
        slots[self.slope_slot] += by_item

    def expect(self, patterns: Patterns, weights: Floats, columns: Columns, out: Floats) -> None:
        """Add the posterior means of the columns' functions to their (person, slot) places."""
        _expect(patterns, self.prior, self.rows, weights, *columns, out)

    @cached_property
    def inverse_columns(self) -> Columns:
        """1 / probability, in the slot of the item."""
        n_cells, n_nodes = self.scale.shape
        inverse_scale = np.exp(np.minimum(-self.scale, 200.0))[:, None]
        functions = (inverse_scale / self.rows.reshape(n_cells, -1, n_nodes)).reshape(n_cells, -1)
        return _starts([1] * n_cells, 0), np.repeat(self.items, self.sizes), functions

    @cached_property
    def moment_columns(self) -> Columns:
        """The specific factor q and its square, in slots 2q and 2q + 1."""
        powers = np.arange(0 if self.specific is None else 2)
        slots = 2 * (self.specific or 0) + powers
        functions = self.nodes[-1] ** (powers[:, None] + 1)
        return _starts([0] * len(self.rows), len(powers)), slots, functions

    @cached_property
    def score_columns(self) -> Columns:
        """The gradient of the log-probability, in the slots of `Parameters`."""
        first = self.at.items.parameter_start
        d_eta, d_p = derivatives(self.at, self.items, self.sizes, self.eta)
        slots, functions = [], []
        for cell, k in enumerate(np.repeat(np.arange(len(self.items)), self.sizes)):
            own = np.arange(first[self.items[k]], first[self.items[k] + 1])
            slots.append(np.append(own, self.slope_slot[k]))
            functions += [d_p[cell].T[: len(own)], d_eta[cell] * self.nodes]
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


@simd
def _condition(cells: Ints, prior: Floats, rows: Floats, joint: Floats, curve: Floats) -> None:
    """Set `joint` to the specific's posterior at each primary node, and curve[0] to the log of
    what was divided out. curve[1] is scratch."""
    n = curve.shape[1]
    for g in range(n):
        curve[0, g] = 0.0
    for m in range(len(joint)):
        joint[m] = prior[m]
    for begin in range(0, len(cells) if len(joint) > n else 0, _RUN):
        for k in range(begin, min(begin + _RUN, len(cells))):
            cell = cells[k]
            for m in range(len(joint)):
                joint[m] *= rows[cell, m]
        by_node = joint.reshape(-1, n)
        for g in range(n):
            curve[1, g] = 0.0
        for s in range(len(by_node)):
            for g in range(n):
                curve[1, g] += by_node[s, g]
        for g in range(n):
            curve[0, g] += vmath.log(curve[1, g])
            curve[1, g] = 1.0 / curve[1, g]
        for s in range(len(by_node)):
            for g in range(n):
                by_node[s, g] *= curve[1, g]


@simd
def _add_curves(of: Patterns, prior: Floats, rows: Floats, scale: Floats, out: Floats) -> None:
    n = out.shape[1]
    joint, curve = np.empty(len(prior)), np.empty((2, n))
    for p in range(len(of.cell_start) - 1):
        cells = of.cells[of.cell_start[p] : of.cell_start[p + 1]]
        _condition(cells, prior, rows, joint, curve)
        for cell in cells:
            for g in range(n):
                curve[0, g] += scale[cell, g]
        for k in range(of.person_start[p], of.person_start[p + 1]):
            i = of.persons[k]
            for g in range(n):
                out[i, g] += curve[0, g]


@simd
def _add_counts(of: Patterns, prior: Floats, rows: Floats, weights: Floats, out: Floats) -> None:
    n = weights.shape[1]
    joint, curve = np.empty(len(prior)), np.empty((2, n))
    by_node = joint.reshape(-1, n)
    for p in range(len(of.cell_start) - 1):
        cells = of.cells[of.cell_start[p] : of.cell_start[p + 1]]
        _condition(cells, prior, rows, joint, curve)
        for g in range(n):
            curve[0, g] = 0.0
        for k in range(of.person_start[p], of.person_start[p + 1]):
            i = of.persons[k]
            for g in range(n):
                curve[0, g] += weights[i, g]
        for s in range(len(by_node)):
            for g in range(n):
                by_node[s, g] *= curve[0, g]
        for cell in cells:
            for m in range(len(joint)):
                out[cell, m] += joint[m]


@simd
def _expect(
    of: Patterns, prior: Floats, rows: Floats, weights: Floats,
    start: Ints, slots: Ints, functions: Floats, out: Floats,
) -> None:  # fmt: skip
    n = weights.shape[1]
    joint, curve = np.empty(len(prior)), np.empty((2, n))
    by_node, function = joint.reshape(-1, n), functions.reshape(len(slots), len(prior) // n, n)
    for p in range(len(of.cell_start) - 1):
        cells = of.cells[of.cell_start[p] : of.cell_start[p + 1]]
        _condition(cells, prior, rows, joint, curve)
        for place in range(len(cells) + 1):
            cell = cells[place] if place < len(cells) else len(rows)
            for r in range(start[cell], start[cell + 1]):
                for g in range(n):
                    curve[0, g] = by_node[0, g] * function[r, 0, g]
                for s in range(1, len(by_node)):
                    for g in range(n):
                        curve[0, g] += by_node[s, g] * function[r, s, g]
                for k in range(of.person_start[p], of.person_start[p + 1]):
                    i, mean = of.persons[k], 0.0
                    for g in range(n):
                        mean += weights[i, g] * curve[0, g]
                    out[i, slots[r]] += mean
