"""Gather what an index makes of each block. One index's failure does not reach the others."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np

from irtcmp.errors import PluginError
from irtcmp.model.model import Floats, Ints
from irtcmp.plugin.index import IndexValue
from irtcmp.plugin.pointwise import Block, PointwiseIndex, Sample, Terms

T = TypeVar("T")
Outcome: TypeAlias = IndexValue | Exception


class Tally:
    """Joins the terms of one index, block by block, or keeps the first thing that went wrong."""

    def __init__(self, index: PointwiseIndex, n_units: int) -> None:
        self.index = index
        self.value = np.empty(n_units)
        self.influence: Floats | None = None
        self.extra: dict[str, Floats] = {}
        self.error: Exception | None = None

    def terms(self, block: Block) -> Terms | Exception:
        block.log_lik.flags.writeable = False
        return self.error or attempt(self.index.pointwise, block)

    def add(self, units: Ints, terms: Terms | Exception) -> None:
        self.error = terms if isinstance(terms, Exception) else attempt(self._add, units, terms)

    def outcome(self, sample: Sample) -> Outcome:
        terms = Terms(self.value, self.influence, self.extra)
        return self.error or attempt(self.index.summarise, terms, sample)

    def _add(self, units: Ints, terms: Terms) -> Exception | None:
        if not isinstance(terms, Terms) or np.shape(terms.value) != units.shape:
            raise PluginError(
                f"pointwise of the index {self.index.kind!r} must return Terms with a value per "
                "row of block.log_lik"
            )
        self.value[units] = terms.value
        for name, values in terms.extra.items():
            if name not in self.extra:
                self.extra[name] = np.full(len(self.value), np.nan)
            self.extra[name][units] = values
        if terms.influence is not None:
            so_far = 0.0 if self.influence is None else self.influence
            self.influence = so_far + np.asarray(terms.influence, dtype=float)
        return self.error


def attempt(function: Callable[..., T], *args: Any) -> T | Exception:
    try:
        return function(*args)
    except Exception as error:
        return error
