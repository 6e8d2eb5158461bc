"""A model's marginal likelihood for some persons, and what follows from their posteriors."""

import copy
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from irtcmp.errors import InputError
from irtcmp.likelihood.items import compile_items
from irtcmp.likelihood.marginal import curves, means
from irtcmp.likelihood.marginal.direct import Direct
from irtcmp.likelihood.marginal.grids import choose_grids
from irtcmp.likelihood.marginal.means import Want
from irtcmp.likelihood.marginal.missing import MissingInformation
from irtcmp.likelihood.marginal.parameters import Parameters
from irtcmp.likelihood.marginal.patterns import group_persons
from irtcmp.likelihood.marginal.primaries import (
    Integrand,
    Points,
    adapt,
    extra_levels,
    prior_proposal,
)
from irtcmp.likelihood.marginal.reduction import Codes, reduce_dimensions, too_large
from irtcmp.likelihood.marginal.specifics import Nodes, grid_nodes
from irtcmp.likelihood.marginal.spheres import normal_nodes, normal_points, rotations
from irtcmp.likelihood.marginal.tables import Grid, Table
from irtcmp.likelihood.marginal.tails import Tails
from irtcmp.likelihood.marginal.weights import normal_weights, normalise
from irtcmp.model.model import Floats, Ints, Model

_WIDE = 0.35  # A posterior SD.


class Pointwise(NamedTuple):
    """log p(y_i) per person, and (person, item) log p(y_ij | the other answers), 0 if missing."""

    person: Floats
    response: Floats


class Traits(NamedTuple):
    """(person, factor) posterior means and SDs."""

    mean: Floats
    sd: Floats


class Marginal:
    """One integration rule, laid out at `values` and then good for any values near them.

    `y` is (item, person), as `Model.encode` gives it. A person's results depend on the model,
    `values`, `level` and that person's answers only. Threads may share an instance.
    `level` 0 is coarse, 1 suits posterior draws, 2 scoring; each costs two to three times more.
    `tick` is called often while work goes on, and may raise to stop it. `pooled` lets the
    grids be as coarse as these persons' missing answers allow, so results depend on all of them.
    """

    def __init__(
        self,
        model: Model,
        y: Codes,
        values: Floats,
        level: int = 2,
        tick: Callable[[], None] = lambda: None,
        pooled: bool = False,
    ) -> None:
        if reason := too_large(model):
            raise InputError(reason)
        self.model, self.n_persons, self._tick = model, y.shape[1], tick
        self._reduction = reduce_dimensions(model, y if pooled else None)
        self._items = compile_items(model, np.float64)
        tabulated, direct = self._reduction.tabulated, self._reduction.direct
        self._singles = compile_items(model, np.float32) if direct else self._items
        self._chunks, self._row_of = group_persons(model, y, tabulated)
        self._fitted = [prior_proposal(len(c.y), self.n_primaries, direct) for c in self._chunks]
        self._fitted_at = np.full(model.n_free + self.n_primaries**2, np.inf)
        self._lay_out(values, level, 0.0)

    @property
    def n_primaries(self) -> int:
        """How many factors are integrated jointly."""
        return len(self._reduction.primaries)

    @property
    def on_lines(self) -> bool:
        """Whether some factor has only a few nodes, along a line of each person's own."""
        lone = self.n_primaries == 1 and not self._reduction.on_grid
        return lone or any(grid is None for grid in self._grids.direct)

    @property
    def width(self) -> float:
        """The SD of a typical person's posterior, where narrowest. On a grid, that of the prior."""
        return float(np.median(np.concatenate([proposal.widths for proposal in self._fitted])))

    def moved(self, values: Floats, level: int, slack: float = 0.0) -> "Marginal":
        """A rule for other values, for less work than a new one.

        The persons' points stay where they are if no value has changed by more than `slack`,
        or by less where the posteriors are narrow.
        """
        rule = copy.copy(self)
        rule._lay_out(values, level, slack)
        return rule

    def following(self, values: Floats) -> "Marginal":
        """The rule with each person's points moved to their posterior at `values`."""
        return self if self._reduction.on_grid else self.moved(values, self.level)

    def finer(self) -> "Marginal":
        """The rule of the next level."""
        return self.moved(self._values, self.level + 1, np.inf)

    def loglik(self, values: Floats) -> Floats:
        """Per person."""
        return self._per_person(self._at(values), "loglik")[0]

    def pointwise(self, values: Floats) -> Pointwise:
        """A response's term is -log E[1 / p(y_ij | theta)], over the person's posterior."""
        person, inverses = self._per_person(self._at(values), "inverses")
        return Pointwise(person, -np.log(np.maximum(inverses, 1.0)))

    def traits(self, values: Floats) -> Traits:
        at = self._at(values)
        moments = self._per_person(at, "moments")[1]
        mean, square = moments[:, ::2], moments[:, 1::2]
        return Traits(mean * at.sds, np.sqrt((square - mean**2).clip(min=0.0)) * at.sds)

    def gradient(self, values: Floats) -> tuple[float, Floats]:
        """The total log-likelihood, and its gradient by `values`."""
        at = self._at(values)
        total, slots = 0.0, np.zeros((1, at.n_slots))
        for chunk, (loglik, gradient) in zip(self._chunks, self._integrate(at, "gradient")):
            total += float(chunk.counts @ loglik)
            slots += gradient
        return total, at.pull_back(slots)[0]

    def scores(self, values: Floats) -> Floats:
        """(person, free parameter) gradients of each person's log-likelihood."""
        return np.concatenate([scores for _, scores in self.score_chunks(values)])[self._row_of]

    def score_chunks(self, values: Floats) -> Iterator[tuple[Floats, Floats]]:
        """The scores of some distinct answers at a time, after how many persons gave each."""
        at = self._at(values)
        for chunk, (_, slots) in zip(self._chunks, self._integrate(at, "scores")):
            yield chunk.counts, at.pull_back(slots)

    def missing_information(self, values: Floats) -> Floats:
        """Between parameters of two different items, this is the log-likelihood's Hessian."""
        at = self._at(values)
        total = MissingInformation(at, self._reduction.clusters)
        for k, (f, _) in enumerate(self._integrands(at)):
            for rows, theta, weights, direct in self._posteriors(f, k):
                nodes = [*map(grid_nodes, self._grids.tabulated), *direct]
                total.add(f.y[rows], self._chunks[k].counts[rows], theta, weights, nodes)
        return total.matrix()

    def _at(self, values: Floats) -> Parameters:
        values = np.asarray(values, dtype=float)
        return Parameters(self.model, self._items, self._reduction.primaries, values)

    def _lay_out(self, values: Floats, level: int, slack: float) -> None:
        at = self._at(values)
        self._values, self.level = at.values.copy(), level
        self._grids = choose_grids(at, self._reduction, level)
        self._table_grids = [
            Grid(at, cluster, self._grids.primary, specific)
            for cluster, specific in zip(self._reduction.tabulated, self._grids.tabulated)
        ]
        if self._reduction.on_grid:
            return
        # Near a singular matrix, a small change in a correlation turns the coordinates far.
        place = np.append(values, 8.0 * at.cholesky)
        if np.abs(place - self._fitted_at).max() > slack * min(self.width / _WIDE, 1.0) ** 2:
            pairs = zip(self._integrands(at, gridless=True), self._fitted)
            self._fitted = [adapt(f, at.n_slots, start) for (f, _), start in pairs]
            self._fitted_at = place
            self._extra = [extra_levels(at, self._reduction.direct, p) for p in self._fitted]
        fitted = self._fitted
        self._proposals = [
            proposal._replace(root=proposal.root @ rotations(chunk.y, self.n_primaries, level))
            for chunk, proposal in zip(self._chunks, fitted)
        ]
        self._log_volumes = [np.log(np.einsum("iqq->iq", p.root)).sum(axis=1) for p in fitted]

    def _integrands(
        self, at: Parameters, gridless: bool = False
    ) -> Iterator[tuple[Integrand, list[Table]]]:
        """Per chunk. With `gridless`, every adaptive cluster's specific follows its line."""
        nodes, tables = self._grids.primary, [Table(at, grid) for grid in self._table_grids]
        direct = [
            Direct(at, self._singles, cluster, None if gridless and cluster.adaptive else grid)
            for cluster, grid in zip(self._reduction.direct, self._grids.direct)
        ]
        for chunk in self._chunks:
            # One allocation: the C library then keeps the pages between calls.
            shape = self.n_primaries, len(chunk.y), len(nodes)
            total, spare = np.zeros((2, *shape))
            for table, patterns in zip(tables, chunk.patterns):
                self._tick()
                table.add_curves(patterns, total[table.grid.axis])
            yield Integrand(chunk.y, nodes, total, spare, bool(tables), direct, at.cholesky), tables

    def _per_person(self, at: Parameters, want: Want) -> tuple[Floats, Floats]:
        loglik, out = (np.concatenate(parts) for parts in zip(*self._integrate(at, want)))
        return loglik[self._row_of], out[self._row_of]

    def _integrate(self, at: Parameters, want: Want) -> Iterator[tuple[Floats, Floats]]:
        """Per chunk, the log-likelihoods and (person, slot) means; for a gradient, their total."""
        model = self.model
        width = {"loglik": 0, "inverses": model.n_items, "moments": 2 * model.n_factors}
        for k, (f, tables) in enumerate(self._integrands(at)):
            chunk = self._chunks[k]
            out = np.zeros((1 if want == "gradient" else len(f.y), width.get(want, at.n_slots)))
            if self._reduction.on_grid:
                loglik, weights = means.over_grid(f, at, chunk.counts, want, out)
            else:
                loglik, weights = self._over_points(f, at, k, want, out)
            for table, patterns in zip(tables, chunk.patterns):
                self._tick()
                means.add_from_table(table, patterns, weights[table.grid.axis], want, out)
            yield loglik, out

    def _over_points(
        self, f: Integrand, at: Parameters, k: int, want: Want, out: Floats
    ) -> tuple[Floats, Floats]:
        """Chunk k's log-likelihoods, and its posteriors as weights on the curves' nodes."""
        counts = self._chunks[k].counts
        loglik, node_weights = np.empty(len(f.y)), f.node_weights
        tails = Tails(f) if want == "inverses" and not f.direct else None
        for points, weights, logs in self._weighted_points(f, k):
            rows = points.rows
            loglik[rows] = logs
            if want == "loglik":
                continue
            if want == "gradient":
                weights *= counts[rows, None]
            if f.tabulated:
                theta = tails.centres(rows, points.theta) if tails else points.theta
                curves.add_node_weights(f.nodes, rows, theta, weights, node_weights)
            places = slice(None) if want == "gradient" else rows
            means.add_from_points(points, weights, at, want, own := out[places])
            out[places] = own
        if tails:
            tails.spread(node_weights)
        return loglik, node_weights

    def _weighted_points(self, f: Integrand, k: int) -> Iterator[tuple[Points, Floats, Floats]]:
        """Per batch of chunk k: points, their (row, point) posterior weights, log-likelihoods."""
        levels = self.level + self._extra[k]
        for level in np.unique(levels).tolist():
            n = self.n_primaries
            unit, masses = normal_points(n, level if n == 1 else self.level)
            offsets, nested = np.log(masses) + 0.5 * (unit**2).sum(axis=0), normal_nodes(level)
            for rows in f.batches(np.flatnonzero(levels == level), len(masses), len(nested[0])):
                self._tick()
                points = Points(f, self._proposals[k], rows, unit, nested)
                weights = points.log_joint()
                yield points, weights, self._log_volumes[k][rows] + normalise(weights, offsets)

    def _posteriors(
        self, f: Integrand, k: int
    ) -> Iterator[tuple[Ints, Floats, Floats, list[Nodes | None]]]:
        """Per batch of chunk k: rows, (row, primary, point) traits, weights, direct nodes."""
        if not self._reduction.on_grid:
            for at, weights, _ in self._weighted_points(f, k):
                yield at.rows, at.theta, weights, [cluster.nodes for cluster in at.direct]
            return
        normalise(f.curves[0], np.log(normal_weights(f.nodes)))
        for rows in f.batches(np.arange(len(f.y)), 8 * len(f.nodes)):
            self._tick()
            yield rows, f.nodes[None, None], f.curves[0, rows], []


def integration_error(coarse: Floats, fine: Floats) -> float:
    """The error of the sum of `coarse`, from the same terms (persons first) by a finer rule."""
    gaps = (fine - coarse).reshape(len(fine), -1).sum(axis=1)
    return float(max(abs(gaps.sum()), np.linalg.norm(gaps)))
