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
from irtcmp.likelihood.marginal.vectors import (
    WIDTH,
    aligned,
    full,
    larger,
    largest,
    load,
    store,
    total,
)
from irtcmp.model.model import Floats, Ints

_FLOOR = -69.0  # Of a scaled row's logarithm: `_RUN` such rows multiply to 1e-240.
_RUN = 8
_CACHED = 2**16  # Numbers: half a megabyte.
_NEGLIGIBLE = 1e-11  # Of a person.

Columns = tuple[Ints, Ints, Floats]
"""(start, slots, functions): cell c's (row, node) functions are rows `start[c] : start[c + 1]`.

After the last cell come the rows that hold for everyone, whatever their answers.
"""


def normal_weights(nodes: Floats) -> Floats:
    density = np.exp(-0.5 * nodes**2)
    return density / density.sum()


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
    """What a cluster's tables share at all values. Nodes run by specific node, then by primary."""

    def __init__(self, at: Parameters, cluster: Cluster, primary: Floats, specific: Floats) -> None:
        assert cluster.axis is not None and len(primary) % WIDTH == 0
        self.items, self.axis, self.specific = cluster.items, cluster.axis, cluster.specific
        self.sizes = np.array([len(at.model.categories[j]) for j in self.items])
        factors = cluster.with_specific(at.primaries[[self.axis]])
        self.nodes = np.stack(np.meshgrid(primary, specific)).reshape(2, -1)[: len(factors)]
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
        self.scale = _scale_rows(self.rows, len(grid.prior))

    def add_curves(self, patterns: Patterns, curves: Floats) -> None:
        """Add each person's log-likelihood at the primary's nodes."""
        _add_curves(patterns, self.grid.prior, self.rows, self.scale, curves)

    def add_gradient(self, patterns: Patterns, weights: Floats, slots: Floats) -> None:
        """Add the gradient of the curves' weighted sum: EM's expected counts, differentiated."""
        grid, counts = self.grid, aligned(*self.rows.shape)
        _add_counts(patterns, self.grid.prior, self.rows, weights, counts)
        d_eta = np.empty_like(counts)
        layout = self.at.items.parameter_start, self.at.flat, grid.items, grid.sizes, self.eta
        _differentiate(self.at.items.gradient, *layout, counts, d_eta, slots)
        by_item = np.add.reduceat(d_eta @ grid.nodes.T, grid.sizes.cumsum() - grid.sizes)
        slots[grid.slope_slot] += by_item

    def expect(self, patterns: Patterns, weights: Floats, columns: Columns, out: Floats) -> None:
        """Add the posterior means of the columns' functions to their (person, slot) places."""
        _expect(patterns, self.grid.prior, self.rows, weights, *columns, out)

    @cached_property
    def inverse_columns(self) -> Columns:
        """1 / probability, in the slot of the item."""
        inverses = aligned(*self.rows.shape)
        _invert(self.rows, self.scale, inverses)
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


@jit
def _scale_rows(rows: Floats, n_specific: int) -> Floats:
    """Turn logs into scaled rows, and return the (cell, primary node) logs of their scales."""
    n = rows.shape[1] // n_specific
    scale = np.empty((len(rows), n))
    for cell in range(len(rows)):
        row, top = rows[cell], scale[cell]
        for g in range(0, n, WIDTH):
            highest = load(row, g)
            for m in range(g + n, len(row), n):
                highest = larger(highest, load(row, m))
            store(top, g, highest)
            for m in range(g, len(row), n):
                store(row, m, larger(load(row, m) - highest, full(_FLOOR)))
        for m in range(len(row)):
            row[m] = vmath.exp(row[m])
    return scale


@jit
def _invert(rows: Floats, scale: Floats, out: Floats) -> None:
    n = scale.shape[1]
    factors = np.empty(n)
    for cell in range(len(rows)):
        row, inverse, logs = rows[cell], out[cell], scale[cell]
        for g in range(n):
            factors[g] = vmath.exp(vmath.where(logs[g] < -200.0, 200.0, -logs[g]))
        for start in range(0, len(row), n):
            for g in range(0, n, WIDTH):
                store(inverse, start + g, load(factors, g) / load(row, start + g))


@simd
def _slab(rows: Floats, n: int) -> int:
    """How many primary nodes to take through all patterns at once, so that rows stay in cache."""
    return WIDTH * max(_CACHED * n // (WIDTH * rows.size), 1)


@simd
def _join(
    of: Patterns, p: int, prior: Floats, rows: Floats, low: int, high: int,
    joint: Floats, sums: Floats, logs: Floats,
) -> None:  # fmt: skip
    """Set `joint` to the prior times pattern p's rows, and `sums` to its sum over the specific.

    That is at the primary nodes from `low` to `high`. Long products are rescaled on the way, and
    the logs of what was divided out are added to `logs`.
    """
    n, size = len(sums), len(joint)
    first, last = of.cell_start[p], of.cell_start[p + 1]
    if size == n:  # Without a specific, every scaled row is 1.
        last = first
    for begin in range(first, max(last, first + 1), _RUN):
        if begin > first:
            for node in range(np.uintp(low), np.uintp(high)):
                logs[node] += vmath.log(sums[node])
                sums[node] = 1.0 / sums[node]
        end = min(begin + _RUN, last)
        for g in range(low, high, WIDTH):
            added = full(0.0)
            for s in range(len(prior)):
                m = s * n + g
                product = full(prior[s]) if begin == first else load(joint, m) * load(sums, g)
                for k in range(np.uintp(begin), np.uintp(end)):
                    product *= load(rows, of.cells[k] * size + m)
                store(joint, m, product)
                added += product
            store(sums, g, added)


@simd
def _add_curves(of: Patterns, prior: Floats, rows: Floats, scale: Floats, out: Floats) -> None:
    n = out.shape[1]
    joint, sums, logs, slab = np.empty(rows.shape[1]), np.empty(n), np.zeros(n), _slab(rows, n)
    for low in range(0, n, slab):
        high = min(low + slab, n)
        for p in range(len(of.cell_start) - 1):
            if len(prior) > 1:
                _join(of, p, prior, rows, low, high, joint, sums, logs)
                for node in range(np.uintp(low), np.uintp(high)):
                    logs[node] += vmath.log(sums[node])
            cells = range(np.uintp(of.cell_start[p]), np.uintp(of.cell_start[p + 1]))
            persons = range(np.uintp(of.person_start[p]), np.uintp(of.person_start[p + 1]))
            for g in range(low, high, WIDTH):
                curve = load(logs, g)
                store(logs, g, full(0.0))
                for k in cells:
                    curve += load(scale, of.cells[k] * n + g)
                for k in persons:
                    place = of.persons[k] * n + g
                    store(out, place, load(out, place) + curve)


@simd
def _add_counts(of: Patterns, prior: Floats, rows: Floats, weights: Floats, out: Floats) -> None:
    """On a long test a posterior covers few nodes, and the others are skipped."""
    n, size = weights.shape[1], rows.shape[1]
    joint, sums, unused, slab = np.empty(size), np.empty(n), np.zeros(n), _slab(rows, n)
    for low in range(0, n, slab):
        for p in range(len(of.cell_start) - 1):
            cells = range(np.uintp(of.cell_start[p]), np.uintp(of.cell_start[p + 1]))
            for g in range(low, min(low + slab, n), WIDTH):
                weight = full(0.0)
                for k in range(of.person_start[p], of.person_start[p + 1]):
                    weight += load(weights, of.persons[k] * n + g)
                if largest(weight * weight) < _NEGLIGIBLE**2:
                    continue
                _join(of, p, prior, rows, g, g + WIDTH, joint, sums, unused)
                weight /= load(sums, g)
                for m in range(g, size, n):
                    count = load(joint, m) * weight
                    if len(cells) > _RUN and largest(count * count) < _NEGLIGIBLE**2:
                        continue
                    for c in cells:
                        place = of.cells[c] * size + m
                        store(out, place, load(out, place) + count)


@simd
def _reached(of: Patterns, p: int, weights: Floats, g: int) -> bool:
    """Whether pattern p's persons have weight at the primary nodes from g, even if times 1 / p."""
    for k in range(of.person_start[p], of.person_start[p + 1]):
        weight = load(weights, of.persons[k] * weights.shape[1] + g)
        if not largest(weight * weight) < _NEGLIGIBLE**4:
            return True
    return False


@simd
def _expect(
    of: Patterns, prior: Floats, rows: Floats, weights: Floats,
    start: Ints, slots: Ints, functions: Floats, out: Floats,
) -> None:  # fmt: skip
    n, size = weights.shape[1], rows.shape[1]
    joint, sums, unused, means = np.empty(size), np.empty(n), np.zeros(n), np.empty(n)
    nested, spans = len(prior) > 1, np.empty((n, 2), np.intp)
    for p in range(len(of.cell_start) - 1):
        low, high = 0, n
        while low < high and not _reached(of, p, weights, low):
            low += WIDTH
        while low < high and not _reached(of, p, weights, high - WIDTH):
            high -= WIDTH
        if nested:
            _join(of, p, prior, rows, low, high, joint, sums, unused)
            for g in range(low, high, WIDTH):
                share, first, last = full(1.0) / load(sums, g), g, size - n + g
                while largest(load(joint, first) * share) < _NEGLIGIBLE**2:
                    first += n
                while largest(load(joint, last) * share) < _NEGLIGIBLE**2:
                    last -= n
                spans[g, 0], spans[g, 1] = first // n, last // n + 1
                store(sums, g, share)
        last = of.cell_start[p + 1]
        persons = range(np.uintp(of.person_start[p]), np.uintp(of.person_start[p + 1]))
        for place in range(of.cell_start[p], last + 1):
            cell = of.cells[place] if place < last else len(rows)
            for r in range(start[cell], start[cell + 1]):
                for g in range(low, high if nested else 0, WIDTH):  # The mean over the specific.
                    mean = full(0.0)
                    for s in range(spans[g, 0], spans[g, 1]):
                        mean += load(joint, s * n + g) * load(functions, r * size + s * n + g)
                    store(means, g, mean * load(sums, g))
                for k in persons:
                    i, mean = of.persons[k], full(0.0)
                    for g in range(low, high, WIDTH):
                        function = load(means, g) if nested else load(functions, r * n + g)
                        mean += load(weights, i * n + g) * function
                    out[i, slots[r]] += total(mean)
