"""Look for a higher maximum than the first one found."""

import numpy as np

from irtcmp.backends.em.diagnosis import runaway_slopes
from irtcmp.backends.em.search import Search
from irtcmp.model.model import Floats, Ints, Model, free_positions

_ROUGHLY = 0.02  # A rival's tolerance: enough to tell one maximum from another.
_TRIES = 2


def random_starts(search: Search, count: int, rng: np.random.Generator) -> None:
    """Move `search` to the best of `count` rivals with all slopes scattered, if it is higher."""
    slopes = free_positions(search.objective.model.slope_index)
    for _ in range(count):
        u = search.ascent.u.copy()
        u[slopes] += rng.normal(0.0, 0.5, len(slopes))
        _take_if_higher(search, search.rival(u, _ROUGHLY))


def retry_weak_factors(search: Search, rng: np.random.Generator) -> None:
    """A factor that the data barely need can settle on any of several chance correlations.

    So its slopes are drawn afresh. Factors share few items, and each is judged on its own.
    """
    model = search.objective.model
    weak = _weak_factors(search)
    for _ in range(_TRIES if weak else 0):
        u, slopes = search.ascent.u.copy(), free_positions(model.slope_index[:, weak])
        u[slopes] = rng.normal(0.0, 0.5, len(slopes))
        rival = search.rival(u, _ROUGHLY)
        for q in weak:
            u, own = search.ascent.u.copy(), _of_items(model, np.flatnonzero(model.loads[:, q]))
            u[own] = rival[own]
            if not runaway_slopes(model, search.objective.values(u)):
                _take_if_higher(search, u)


def _take_if_higher(search: Search, u: Floats) -> None:
    if search.height_at(u) > search.ascent.height + _ROUGHLY:
        search.jump(u)


def _weak_factors(search: Search) -> list[int]:
    """The secondary factors of which fewer than three slopes are three standard errors from 0."""
    model = search.objective.model
    clear = np.abs(search.ascent.u) > 3.0 * np.sqrt(search.metric.variances)
    return [
        q
        for q, slopes in enumerate(map(free_positions, model.slope_index.T))
        if len(slopes) > 3
        and clear[slopes].sum() < 3
        and not model.rotation
        and (model.loads[model.loads[:, q]].sum(axis=1) > 1).all()
    ]


def _of_items(model: Model, items: Ints) -> Ints:
    return np.concatenate(
        [free_positions(model.slope_index[items]), *(model.item_index[j] for j in items)]
    )
