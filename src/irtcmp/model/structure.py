"""Structures: which items load on which factors, and which factors correlate."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from irtcmp.model.options import Plugin

GENERAL = "general"  # The name of a single or general factor.

Loading: TypeAlias = float | str | None
"""A slope: None is free, a number is fixed, and slopes with the same text are equal."""

Rotation: TypeAlias = Callable[[NDArray[np.float64]], NDArray[np.float64]]
"""Orthogonal standardised loadings A -> T with unit columns.

The rotated loadings are A inv(T)', the traits theta T, and their correlations T'T. A is a
(matrix, item, factor) stack of similar matrices, such as aligned draws, and each gets its own T.
"""


class ItemNames:
    """Marks a list, or the keys of a mapping, as items: a spec then checks and expands them."""


Items: TypeAlias = Annotated[list[str], Field(min_length=1), ItemNames]
Groups: TypeAlias = Annotated[dict[str, Items], Field(min_length=1)]


@dataclass(frozen=True)
class Pattern:
    """A structure laid over a set of items.

    Attributes:
        loadings: Per factor, its items: a list if all slopes are free, else item -> `Loading`.
        correlations: Pairs of factors -> None if free, or a fixed value. Other pairs are zero.
        specifics: The factors that are secondary; they take the `specific_slope` prior.
        free_variances: The factors whose variance is estimated; a tied or fixed slope scales them.
        rotation: For an exploratory pattern, in which every item loads on every factor.
    """

    loadings: Mapping[str, Sequence[str] | Mapping[str, Loading]]
    correlations: Mapping[tuple[str, str], float | None] = field(default_factory=dict)
    specifics: Collection[str] = ()
    free_variances: Collection[str] = ()
    rotation: Rotation | None = None


class Structure(Plugin):
    """A hypothesis about dimensionality. Type options that list items as `Items` or `Groups`."""

    @abstractmethod
    def pattern(self, items: Sequence[str]) -> Pattern:
        """The pattern over the data's items. Raise `InputError` if there can be none."""
