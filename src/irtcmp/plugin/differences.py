"""How far apart two fits are on one index, and which responses put them there."""

import math
from typing import NamedTuple

import numpy as np

from irtcmp.data import MISSING, Responses
from irtcmp.errors import InputError
from irtcmp.model.model import Floats, Ints
from irtcmp.plugin.index import Index, IndexValue, to_deviance


class Difference(NamedTuple):
    """`value` is the first result less the second, on the index's own scale.

    `advantage` is the same on the deviance scale, and positive if the first is the better.
    """

    value: float
    se: float | None
    mcse: float | None
    advantage: float
    integration_error: float | None = None

    @property
    def z(self) -> float | None:
        """`advantage` in standard errors."""
        return math.copysign(self.value / self.se, self.advantage) if self.se else None


class Drivers(NamedTuple):
    """A difference split by person and, where the units are responses, by item."""

    by_item: Floats | None
    by_person: Floats


def difference(index: Index, a: IndexValue, b: IndexValue) -> Difference:
    """`a - b`. The standard error is that of the paired terms (Fujimoto & Falk, equation 20)."""
    terms = paired_terms(a, b)
    value = a.value - b.value
    return Difference(
        value=value,
        se=None if terms is None else standard_error(terms, a.clusters),
        mcse=_combined(a.mcse, b.mcse),
        advantage=-to_deviance(index.scale) * value,
        integration_error=_combined(a.integration_error, b.integration_error),
    )


def drivers(a: IndexValue, b: IndexValue, responses: Responses) -> Drivers:
    """Sums of `a.pointwise - b.pointwise`, in the order of the data's items and persons."""
    terms = paired_terms(a, b)
    if terms is None or a.digest != responses.digest:
        raise InputError("only results with a term per unit of these data can be split up")
    if a.unit == "person":
        return Drivers(None, terms)
    table = np.zeros(responses.codes.shape)
    table[responses.codes != MISSING] = terms
    return Drivers(table.sum(axis=0), table.sum(axis=1))


def standard_error(terms: Floats, clusters: Ints | None = None) -> float | None:
    """Of the terms' sum: sqrt(n var), over clusters if there are any. None for a single one."""
    if clusters is not None:
        terms = np.add.reduceat(terms - terms.mean(), np.cumsum(clusters) - clusters)
    return math.sqrt(len(terms) * terms.var(ddof=1)) if len(terms) > 1 else None


def paired_terms(a: IndexValue, b: IndexValue) -> Floats | None:
    """`a.pointwise - b.pointwise`, if both have terms. Unlike results are refused."""
    for name in ("unit", "focus", "scale"):
        if (first := getattr(a, name)) != (second := getattr(b, name)):
            raise InputError(f"results with the {name} {first} and {second} are not comparable")
    if a.digest != b.digest:
        raise InputError("results on different data are not comparable")
    return None if a.pointwise is None or b.pointwise is None else a.pointwise - b.pointwise


def _combined(a: float | None, b: float | None) -> float | None:
    """The errors of separate fits are independent."""
    return None if a is None and b is None else math.hypot(a or 0.0, b or 0.0)
