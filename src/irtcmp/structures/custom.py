"""Any pattern, written out."""

from collections.abc import Sequence
from itertools import combinations
from typing import Annotated, Literal

from pydantic import Field

from irtcmp.plugin import ItemNames, Items, Loading, Pattern, Structure

_Pair = tuple[str, str] | tuple[str, str, Annotated[float, Field(gt=-1, lt=1)]]


class Custom(Structure):
    """Any loadings and correlations, free, equal or fixed.

    A factor is a list of items, or maps items to a fixed slope, a label shared by equal slopes,
    or null. `correlated` is "all", or lists pairs of factors, with a value where it is fixed.
    """

    kind = "custom"
    factors: Annotated[
        dict[str, Items | Annotated[dict[str, Loading], ItemNames]], Field(min_length=1)
    ]
    correlated: Literal["all"] | list[_Pair] = Field(default_factory=list)
    specifics: list[str] = Field(default_factory=list)
    free_variances: list[str] = Field(default_factory=list)

    def pattern(self, items: Sequence[str]) -> Pattern:
        primaries = [factor for factor in self.factors if factor not in self.specifics]
        pairs = combinations(primaries, 2) if self.correlated == "all" else self.correlated
        correlations = {(a, b): value[0] if value else None for a, b, *value in pairs}
        return Pattern(self.factors, correlations, self.specifics, self.free_variances)
