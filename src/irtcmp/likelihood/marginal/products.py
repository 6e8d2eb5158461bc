"""Multiply a table's (cell, node) rows for each pattern of answers, and sum over the specific.

Each row is scaled to a largest value of 1 at every primary node, so the products need no
exponentials and do not underflow. On a long test a posterior covers few nodes, and means over it
skip the others.

Nodes run by vector of primary nodes, then by specific node. So the vector from primary node g has
its nodes together, from `g * depth` for `depth` specific nodes, and they fill the cache evenly.
"""

import numpy as np

from irtcmp.kernels import vmath
from irtcmp.kernels.jit import jit, simd
from irtcmp.likelihood.marginal.patterns import Patterns
from irtcmp.likelihood.marginal.vectors import (
    WIDTH,
    Vector,
    full,
    larger,
    largest,
    load,
    store,
    total,
)
from irtcmp.model.model import Floats, Ints

RULED_OUT = -1e30
_FLOOR = -69.0  # Of a scaled row's logarithm: `_RUN` such rows multiply to 1e-240.
_RUN = 8
_SMALL = 1e-40  # A product from which another run could underflow.
_MANY_CELLS = 16  # In a pattern. With fewer, finding what to skip costs more than it saves.
_CACHED = 2**16  # Numbers: half a megabyte.
_NEGLIGIBLE = 1e-11  # A weight, in persons.
_VANISHING = 1e-22  # A weight that is negligible even times 1 / probability.


@jit
def _nodes(g: int, depth: int) -> range:
    """Where the vectors start that pair the primary nodes from g with each specific node."""
    return range(g * depth, (g + WIDTH) * depth, WIDTH)


@simd
def _multiply(joint: Floats, g: int, depth: int, factor: Vector) -> None:
    for m in _nodes(g, depth):
        store(joint, m, load(joint, m) * factor)


@simd
def _within(vector: Vector, limit: float) -> bool:
    return largest(vector * vector) < limit * limit


@simd
def _span(joint: Floats, g: int, depth: int, least: float) -> tuple[int, int]:
    """The start and end of `_nodes`, less the vectors at each end that stay within `least` of 0."""
    first, last = g * depth, (g + WIDTH) * depth - WIDTH
    while first < last and _within(load(joint, first), least):
        first += WIDTH
    while first < last and _within(load(joint, last), least):
        last -= WIDTH
    return first, last + WIDTH


@jit
def scale_rows(rows: Floats, scale: Floats) -> None:
    """Turn logs into scaled rows, and set the (cell, primary node) logs of their scales."""
    n, depth = scale.shape[1], rows.shape[1] // scale.shape[1]
    for cell in range(len(rows)):
        row, top = rows[cell], scale[cell]
        for g in range(0, n, WIDTH):
            highest = load(row, g * depth)
            for m in _nodes(g, depth):
                highest = larger(highest, load(row, m))
            store(top, g, highest)
            for m in _nodes(g, depth):
                store(row, m, larger(load(row, m) - highest, full(_FLOOR)))
        for m in range(len(row)):
            row[m] = vmath.exp(row[m])


@jit
def invert(rows: Floats, scale: Floats, out: Floats) -> None:
    """Set `out` to 1 / probability."""
    n, depth = scale.shape[1], rows.shape[1] // scale.shape[1]
    factors = np.empty(n)
    for cell in range(len(rows)):
        row, inverse, logs = rows[cell], out[cell], scale[cell]
        for g in range(n):
            factors[g] = vmath.exp(vmath.where(logs[g] < -200.0, 200.0, -logs[g]))
        for g in range(0, n, WIDTH):
            for m in _nodes(g, depth):
                store(inverse, m, load(factors, g) / load(row, m))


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

    That is at the primary nodes from `low` to `high`. Small products are rescaled on the way, and
    the logs of what was divided out are added to `logs`.
    """
    size, depth = len(joint), len(prior)
    first, last = of.cell_start[p], of.cell_start[p + 1]
    if depth == 1:  # Without a specific, every scaled row is 1.
        last = first
    for g in range(low, high, WIDTH):
        added = full(1.0)
        for begin in range(first, max(last, first + 1), _RUN):
            factor = full(1.0)
            if largest(full(_SMALL) - added) > 0.0:
                factor /= added
                for node in range(np.uintp(g), np.uintp(g + WIDTH)):
                    logs[node] += vmath.log(sums[node])
            added = full(0.0)
            cells = range(np.uintp(begin), np.uintp(min(begin + _RUN, last)))
            for s in range(depth):
                m = g * depth + s * WIDTH
                product = full(prior[s]) if begin == first else load(joint, m) * factor
                for k in cells:
                    product *= load(rows, of.cells[k] * size + m)
                store(joint, m, product)
                added += product
            store(sums, g, added)


@simd
def add_curves(of: Patterns, prior: Floats, rows: Floats, scale: Floats, out: Floats) -> None:
    """Add the (person, primary node) log-likelihoods, except where they are `RULED_OUT`."""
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
                if out[of.persons[persons.start], g] == RULED_OUT:
                    continue
                for k in cells:
                    curve += load(scale, of.cells[k] * n + g)
                for k in persons:
                    place = of.persons[k] * n + g
                    store(out, place, load(out, place) + curve)


@simd
def add_counts(of: Patterns, prior: Floats, rows: Floats, weights: Floats, out: Floats) -> None:
    """Add the (cell, node) expected counts, under (person, primary node) `weights`."""
    n, size = weights.shape[1], rows.shape[1]
    joint, sums, unused, slab = np.empty(size), np.empty(n), np.zeros(n), _slab(rows, n)
    for low in range(0, n, slab):
        for p in range(len(of.cell_start) - 1):
            cells = range(np.uintp(of.cell_start[p]), np.uintp(of.cell_start[p + 1]))
            for g in range(low, min(low + slab, n), WIDTH):
                weight = full(0.0)
                for k in range(of.person_start[p], of.person_start[p + 1]):
                    weight += load(weights, of.persons[k] * n + g)
                if _within(weight, _NEGLIGIBLE):
                    continue
                _join(of, p, prior, rows, g, g + WIDTH, joint, sums, unused)
                _multiply(joint, g, len(prior), weight / load(sums, g))
                least = _NEGLIGIBLE if len(cells) > _MANY_CELLS else 0.0
                first, end = _span(joint, g, len(prior), least)
                for c in cells:
                    row = of.cells[c] * size
                    for m in range(first, end, WIDTH):
                        store(out, row + m, load(out, row + m) + load(joint, m))


@simd
def _reached(of: Patterns, p: int, weights: Floats, g: int) -> bool:
    """Whether pattern p's persons have weight at the primary nodes from g."""
    for k in range(of.person_start[p], of.person_start[p + 1]):
        if not _within(load(weights, of.persons[k] * weights.shape[1] + g), _VANISHING):
            return True
    return False


@simd
def expect(
    of: Patterns, prior: Floats, rows: Floats, weights: Floats,
    start: Ints, slots: Ints, functions: Floats, out: Floats,
) -> None:  # fmt: skip
    """Add the (person, slot) posterior means of the functions that `tables.Columns` describes."""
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
                _multiply(joint, g, len(prior), full(1.0) / load(sums, g))
                spans[g, 0], spans[g, 1] = _span(joint, g, len(prior), _VANISHING)
        last = of.cell_start[p + 1]
        persons = range(np.uintp(of.person_start[p]), np.uintp(of.person_start[p + 1]))
        for place in range(of.cell_start[p], last + 1):
            cell = of.cells[place] if place < last else len(rows)
            for r in range(start[cell], start[cell + 1]):
                for g in range(low, high if nested else 0, WIDTH):  # The mean over the specific.
                    mean = full(0.0)
                    for m in range(spans[g, 0], spans[g, 1], WIDTH):
                        mean += load(joint, m) * load(functions, r * size + m)
                    store(means, g, mean)
                for k in persons:
                    i, mean = of.persons[k], full(0.0)
                    for g in range(low, high, WIDTH):
                        function = load(means, g) if nested else load(functions, r * n + g)
                        mean += load(weights, i * n + g) * function
                    out[i, slots[r]] += total(mean)
