"""Split a model's integral into small ones, by its patterns of loadings and correlations.

A factor that correlates with no other, and shares no item with another such factor, can be
integrated out on its own, given the rest (Gibbons & Hedeker, 1992; Cai, 2010). Call it
specific, and the rest primary.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from irtcmp.data import MISSING
from irtcmp.model.model import Ints, Model

Codes = NDArray[np.int8]

MAX_PRIMARIES = 20
_LONG = 35  # Answers on one primary and a specific, from which a table costs more than points.


class Cluster(NamedTuple):
    """Items that are independent of all others, given the primaries.

    Attributes:
        specific: The factor that only these items load on, if there is one.
        axis: The place in `primaries` of the one along which they are tabulated. It is None if
            they load on several, or are too many for a table.
        answered: The share of the items that a person is taken to have answered.
        adaptive: Whether nodes can follow each person's posterior of the specific. That has a
            single peak only if the items are log-concave.
    """

    items: Ints
    specific: int | None
    axis: int | None
    answered: float
    adaptive: bool

    def with_specific(self, factors: Ints) -> Ints:
        return factors if self.specific is None else np.append(factors, self.specific)


class Reduction(NamedTuple):
    """The factors to integrate jointly, and clusters that hold each item once, direct last."""

    primaries: Ints
    clusters: list[Cluster]

    @property
    def tabulated(self) -> list[Cluster]:
        return [cluster for cluster in self.clusters if cluster.axis is not None]

    @property
    def direct(self) -> list[Cluster]:
        return [cluster for cluster in self.clusters if cluster.axis is None]

    @property
    def on_grid(self) -> bool:
        """Whether one grid serves all persons. If not, each has points of their own."""
        return len(self.primaries) == 1 and not self.direct


def reduce_dimensions(model: Model, y: Codes | None = None) -> Reduction:
    """Without (item, person) answers `y`, everyone is taken to answer every item."""
    loads = model.loads
    specifics = _specifics(model)
    primaries = np.setdiff1d(np.arange(model.n_factors), specifics)

    def cluster(items: Ints, specific: int | None) -> Cluster:
        spanned = np.flatnonzero(loads[np.ix_(items, primaries)].any(axis=0))
        answered = _answered(y, items)
        adaptive = specific is not None and model.log_concave
        long = adaptive and len(primaries) == 1 and answered * len(items) >= _LONG
        axis = None if long or len(spanned) > 1 else int(spanned.sum())
        return Cluster(items, specific, axis, answered, adaptive)

    clusters = [cluster(np.flatnonzero(loads[:, q]), q) for q in specifics]
    rest = np.flatnonzero(~loads[:, specifics].any(axis=1))
    spans = loads[np.ix_(rest, primaries)]
    homes = np.where(spans.sum(axis=1) > 1, -1, spans.argmax(axis=1))
    clusters += [cluster(rest[homes == k], None) for k in np.unique(homes)]
    return Reduction(primaries, sorted(clusters, key=lambda each: each.axis is None))


def _answered(y: Codes | None, items: Ints) -> float:
    """How much of these items a person answered, on average over the responses."""
    if y is None:
        return 1.0
    counts = (y[items] != MISSING).sum(axis=0)
    return float(counts @ counts / max(counts.sum() * len(items), 1))


def too_large(model: Model) -> str | None:
    """Why the traits cannot be integrated out, if they cannot."""
    n = len(reduce_dimensions(model).primaries)
    if n <= MAX_PRIMARIES:
        return None
    return (
        f"{n} factors would have to be integrated jointly, and the limit is {MAX_PRIMARIES}; use "
        "fewer, or make some of them uncorrelated specific factors that share no items"
    )


def _specifics(model: Model) -> list[int]:
    """Chosen greedily, smallest first. At least one factor stays primary."""
    loads, correlations = model.loads, model.correlations
    correlated = {q for pair in (*correlations.pairs, *correlations.fixed) for q in pair}
    chosen: list[int] = []
    for q in np.argsort(loads.sum(axis=0), kind="stable").tolist():
        if (
            q not in correlated
            and not loads[:, q].all()
            and not loads[loads[:, q]][:, chosen].any()
        ):
            chosen.append(q)
    chosen = chosen[: model.n_factors - 1]
    # A cluster that spans several primaries needs a whole grid at each of their points. For a
    # single such cluster, one more primary is cheaper.
    others = np.delete(loads, chosen, axis=1)
    wide = [q for q in chosen if others[loads[:, q]].any(axis=0).sum() > 1]
    return sorted(q for q in chosen if [q] != wide)
