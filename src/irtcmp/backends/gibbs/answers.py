"""Lay the responses out so that an item costs only as much as the persons who answered it."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from irtcmp.data import MISSING
from irtcmp.model.model import Ints

_LANES = 16  # An item's responses are padded to a multiple, so no kernel ends in a scalar loop.
_SCATTERED = 0.25  # If answers would fill less than this of an item's runs, a list is faster.


class Answers(NamedTuple):
    """Item j has `y[y_start[j] : y_start[j + 1]]`, and likewise either `runs` or `persons`.

    A run is (first place in the item's `y`, first person, length): neighbours, among whom any who
    gave no answer are masked. `persons` lists those who answered, one by one.
    """

    y_start: Ints
    y: NDArray[np.int8]
    run_start: Ints
    runs: NDArray[np.uintp]
    person_start: Ints
    persons: NDArray[np.uint32]


def booklet_order(y: NDArray[np.int8]) -> Ints:
    """For (item, person) `y`, an order that puts together those who answered the same items."""
    most_missed_last = np.argsort((y == MISSING).sum(axis=1), kind="stable")
    return np.lexsort(y[most_missed_last] == MISSING)


def lay_out(y: NDArray[np.int8]) -> Answers:
    """`y` is (item, person)."""
    rows, runs, persons = zip(*map(_lay_out_item, y))
    starts = [np.cumsum([0, *map(len, parts)]) for parts in (rows, runs, persons)]
    return Answers(
        y_start=starts[0],
        y=np.concatenate(rows),
        run_start=starts[1],
        runs=np.concatenate(runs).astype(np.uintp),
        person_start=starts[2],
        persons=np.concatenate(persons).astype(np.uint32),
    )


def _lay_out_item(row: NDArray[np.int8]) -> tuple[NDArray[np.int8], Ints, Ints]:
    answered, vector = np.flatnonzero(row != MISSING), np.arange(len(row)) // _LANES
    covered = np.isin(vector, vector[answered])
    if len(answered) < _SCATTERED * covered.sum():
        return _padded(row[answered]), np.empty((0, 3), np.intp), answered
    first, end = np.flatnonzero(np.diff(covered, prepend=False, append=False)).reshape(-1, 2).T
    lengths = end - first
    runs = np.column_stack([lengths.cumsum() - lengths, first, lengths])
    return _padded(row[covered]), runs, answered[:0]


def _padded(row: NDArray[np.int8]) -> NDArray[np.int8]:
    return np.append(row, np.full(-len(row) % _LANES, MISSING, np.int8))
