"""Coded responses: the one form in which data reach every model."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from irtcmp.caching import cached_property

MISSING = -1


@dataclass(frozen=True, eq=False)
class Responses:
    """The answers of the persons who answered anything.

    Attributes:
        codes: (person, item). An index into the item's `categories`, or `MISSING`.
        items: The items' names.
        categories: Per item, the labels that were observed, lowest first.
        scales: Per item, the whole rating scale, with the labels that nobody chose.
        rows: Per person, the position in the input. Blank rows have no person.
        n_rows: The number of input rows, blank ones included.
        ids: Per input row, the person's id, where the input has one.
        notes: What was recoded or left out in reading, a sentence each.
    """

    codes: NDArray[np.int8]
    items: tuple[str, ...]
    categories: tuple[tuple[str, ...], ...]
    scales: tuple[tuple[str, ...], ...]
    rows: NDArray[np.intp]
    n_rows: int
    ids: tuple[str, ...] | None = None
    notes: tuple[str, ...] = ()

    @classmethod
    def from_codes(
        cls,
        codes: ArrayLike,
        items: Sequence[str] | None = None,
        scales: Sequence[Sequence[str]] | None = None,
    ) -> "Responses":
        """Wrap (person, item) positions on each item's scale, as a simulation gives them."""
        table = np.asarray(codes)
        if items is None:
            items = [f"i{j + 1}" for j in range(table.shape[1])]
        if scales is None:
            scales = [[str(k) for k in range(top + 1)] for top in table.max(axis=0)]
        rows = np.flatnonzero((table != MISSING).any(axis=1))
        ranks = np.full((len(rows), len(items)), MISSING, dtype=np.int8)
        categories = []
        for j, column in enumerate(table[rows].T):
            answered = column != MISSING
            used, ranks[answered, j] = np.unique(column[answered], return_inverse=True)
            categories.append(tuple(scales[j][k] for k in used))
        whole = tuple(tuple(scale) for scale in scales)
        return cls(ranks, tuple(items), tuple(categories), whole, rows, len(table))

    @property
    def n_persons(self) -> int:
        return len(self.codes)

    @cached_property
    def n_observed(self) -> int:
        return int(np.count_nonzero(self.codes != MISSING))

    @cached_property
    def digest(self) -> str:
        """A hash of all that a likelihood depends on. Labels and blank rows do not count."""
        places = [
            (len(scale), [scale.index(label) for label in labels])
            for labels, scale in zip(self.categories, self.scales)
        ]
        header = json.dumps([self.items, places]).encode()
        return hashlib.sha256(header + self.codes.tobytes()).hexdigest()
