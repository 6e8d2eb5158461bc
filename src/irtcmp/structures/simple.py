"""Structures with one tier of factors."""

from collections.abc import Sequence
from itertools import combinations

from irtcmp.plugin import GENERAL, Groups, Pattern, Structure


class Unidimensional(Structure):
    """One trait behind all items."""

    kind = "unidimensional"

    def pattern(self, items: Sequence[str]) -> Pattern:
        return Pattern({GENERAL: items})


class Correlated(Structure):
    """Several traits, each behind its own items, and all free to correlate."""

    kind = "correlated"
    factors: Groups

    def pattern(self, items: Sequence[str]) -> Pattern:
        return Pattern(self.factors, dict.fromkeys(combinations(self.factors, 2)))
