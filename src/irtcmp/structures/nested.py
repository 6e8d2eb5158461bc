"""Structures in which uncorrelated specific factors lie within broader ones."""

from collections.abc import Mapping, Sequence
from itertools import combinations

from irtcmp.plugin import GENERAL, Groups, InputError, Pattern, Structure


class Bifactor(Structure):
    """A general trait behind all items, and a specific factor for each group of them."""

    kind = "bifactor"
    specifics: Groups

    def pattern(self, items: Sequence[str]) -> Pattern:
        return _two_tiers({GENERAL: items}, self.specifics)


class Testlet(Structure):
    """A bifactor model with one slope per item; each specific factor has a variance instead."""

    kind = "testlet"
    specifics: Groups

    def pattern(self, items: Sequence[str]) -> Pattern:
        loadings = _two_tiers({GENERAL: items}, self.specifics).loadings
        tied = {factor: {item: item for item in members} for factor, members in loadings.items()}
        return Pattern(tied, specifics=self.specifics, free_variances=self.specifics)


class TwoTier(Structure):
    """Correlated primary traits, and a specific factor for each group of items."""

    kind = "two_tier"
    primaries: Groups
    specifics: Groups

    def pattern(self, items: Sequence[str]) -> Pattern:
        return _two_tiers(self.primaries, self.specifics)


def _two_tiers(
    primaries: Mapping[str, Sequence[str]], specifics: Mapping[str, Sequence[str]]
) -> Pattern:
    home: dict[str, str] = {}
    for factor, members in specifics.items():
        if factor in primaries:
            raise InputError(f"{factor!r} names both a specific factor and a broader one")
        for item in members:
            if home.setdefault(item, factor) != factor:
                raise InputError(
                    f"{item!r} is in two specific factors, {home[item]!r} and {factor!r}; "
                    "the custom structure allows that"
                )
    return Pattern({**primaries, **specifics}, dict.fromkeys(combinations(primaries, 2)), specifics)
