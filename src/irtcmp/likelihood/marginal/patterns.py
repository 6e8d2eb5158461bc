"""Group the persons who answered alike, on the whole test and within each cluster."""

from typing import NamedTuple

import numpy as np

from irtcmp.data import MISSING
from irtcmp.likelihood.marginal.reduction import Cluster, Codes
from irtcmp.model.model import Floats, Ints, Model

_MOST_PERSONS = 4096
_MOST_NUMBERS = 2**23  # Per chunk, if each person holds a number per parameter and per node.


class Patterns(NamedTuple):
    """The distinct answers to one cluster's items.

    A cell is a category of an item, counted through the cluster. Pattern p chose the cells
    `cells[cell_start[p] : cell_start[p + 1]]`, and `persons` lists its persons likewise.
    """

    cell_start: Ints
    cells: Ints
    person_start: Ints
    persons: Ints


class Chunk(NamedTuple):
    """Distinct (person, item) answers, how often each occurs, and each cluster's patterns."""

    y: Codes
    counts: Floats
    patterns: list[Patterns]


def group_persons(model: Model, y: Codes, clusters: list[Cluster]) -> tuple[list[Chunk], Ints]:
    """Chunks of bounded size, and each person's row in the chunks laid end to end."""
    distinct, row_of, counts = _distinct(y.T)
    sizes = np.array([len(labels) for labels in model.categories])
    size = int(np.clip(_MOST_NUMBERS // (model.n_free + 200 * model.n_factors), 32, _MOST_PERSONS))
    chunks = []
    for first in range(0, max(len(distinct), 1), size):
        rows = distinct[first : first + size]
        patterns = [_patterns(rows[:, c.items], sizes[c.items]) for c in clusters]
        chunks.append(Chunk(rows, counts[first : first + size].astype(float), patterns))
    return chunks, row_of


def _distinct(y: Codes) -> tuple[Codes, Ints, Ints]:
    rows = np.ascontiguousarray(y, dtype=np.int8)
    _, first, row_of, counts = np.unique(
        rows.view(f"V{rows.shape[1]}")[:, 0],
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    return rows[first], row_of, counts


def _patterns(y: Codes, sizes: Ints) -> Patterns:
    distinct, pattern_of, counts = _distinct(y)
    answered = distinct != MISSING
    return Patterns(
        cell_start=np.append(0, answered.sum(axis=1).cumsum()),
        cells=(distinct + (sizes.cumsum() - sizes))[answered],
        person_start=np.append(0, counts.cumsum()),
        persons=np.argsort(pattern_of, kind="stable"),
    )
