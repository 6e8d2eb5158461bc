"""A structure that separates what items ask about from how they ask it."""

from collections.abc import Sequence

from irtcmp.plugin import GENERAL, Groups, InputError, Pattern, Structure


class Trifactor(Structure):
    """A general factor, with trait and method factors that cut across each other.

    All factors are uncorrelated. An item has at most one trait and one method.
    """

    kind = "trifactor"
    traits: Groups
    methods: Groups

    def pattern(self, items: Sequence[str]) -> Pattern:
        names = [GENERAL, *self.traits, *self.methods]
        for name in names:
            if names.count(name) > 1:
                raise InputError(f"{name!r} names two factors of the trifactor structure")
        for tier, factors in (("traits", self.traits), ("methods", self.methods)):
            listed = [item for members in factors.values() for item in members]
            if twice := [item for item in listed if listed.count(item) > 1]:
                raise InputError(f"{twice[0]!r} is listed twice under {tier}")
        return Pattern({GENERAL: items, **self.traits, **self.methods}, specifics=names[1:])
