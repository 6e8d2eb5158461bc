"""A column read as answers, and which columns look like items."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from statistics import median

import numpy as np
from numpy.typing import NDArray

from irtcmp.caching import cached_property
from irtcmp.data.names import is_background, series
from irtcmp.data.responses import MISSING
from irtcmp.data.table import Column
from irtcmp.data.text import BLANKS, YES_NO, fold, is_whole, tidy

MAX_CATEGORIES = 30


@dataclass(frozen=True, eq=False)
class Answers:
    """A column's cells, folded, less those that mean no answer.

    Attributes:
        missing: The folded codes, or labels of codes, that the user declares as missing.
        declared: The scale or the key, where there is one. On it, "N/A" is an answer.
    """

    column: Column
    missing: Collection[str] = ()
    declared: Collection[str] = ()

    @cached_property
    def folded(self) -> list[str | None]:
        """Per text of the column, its answer or None."""
        absent = BLANKS.difference(map(fold, self.declared)).union(self.missing)
        labelled = {c for c, label in self.column.labels.items() if fold(label) in self.missing}
        absent |= labelled
        return [None if a in absent else a for a in map(fold, self.column.texts)]

    @cached_property
    def counts(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        for answer, n in zip(self.folded, np.bincount(self.column.index).tolist()):
            if answer is not None:
                counts[answer] += n
        return counts

    @cached_property
    def numbers(self) -> dict[int, int]:
        """The counts of the answers that are whole numbers."""
        return {int(answer): n for answer, n in self.counts.items() if is_whole(answer)}

    @property
    def is_numeric(self) -> bool:
        """Whether most answers are whole numbers. Any others are then mistakes."""
        return 2 * sum(self.numbers.values()) > self.counts.total()

    @property
    def yes_no(self) -> tuple[str, str] | None:
        """The pair of words that most answers are, and that needs no declared order."""
        for pair in YES_NO:
            if 10 * sum(self.counts[word] for word in pair) > 9 * self.counts.total():
                return pair
        return None

    def first(self, answers: Collection[str]) -> tuple[int, str]:
        """The first row that holds one of these answers, and its cell as typed."""
        row = int(np.array([a in answers for a in self.folded])[self.column.index].argmax())
        return row, tidy(self.column.texts[self.column.index[row]])[:60]

    def codes(self, position: Mapping[str, int]) -> NDArray[np.int8]:
        by_text = [MISSING if answer is None else position[answer] for answer in self.folded]
        return np.array(by_text, dtype=np.int8)[self.column.index]


def item_like(columns: Mapping[str, Answers]) -> list[str]:
    """The columns to analyse when nobody has said which.

    A damaged item counts as an item, so that it is reported instead of being left out.
    """
    few = {
        name: answers
        for name, answers in columns.items()
        if not is_background(name)
        and len(answers.column.texts) <= 10 * MAX_CATEGORIES
        and len(answers.counts) <= MAX_CATEGORIES
    }
    numbered = {name for members in series(few).values() for name in members}
    shared = Counter(frozenset(answers.counts) for answers in few.values())
    usual = median([len(answers.counts) for answers in few.values()] or [0])

    def is_rating(name: str, answers: Answers) -> bool:
        n_distinct = len(answers.counts)
        if answers.yes_no or (answers.declared and not answers.is_numeric):
            return True
        if n_distinct > max(11, 2 * usual + 2) or 5 < n_distinct == answers.counts.total():
            return False
        is_shared = n_distinct > 1 and shared[frozenset(answers.counts)] > 1
        return name in numbered or answers.is_numeric or is_shared

    found = [name for name, answers in few.items() if is_rating(name, answers)]
    core = [name for name in found if name in numbered]
    if 3 * len(core) < 2 * len(found):
        return found
    # Beside numbered items, a column with a name of its own must also be answered like them.
    scales = {frozenset(few[name].counts) for name in core}
    return [
        name
        for name in found
        if name in numbered
        or any(2 * len(s & few[name].counts.keys()) > len(s | {*few[name].counts}) for s in scales)
    ]
