"""Resolve a structure's pattern and the families' rules into free, tied and fixed slopes."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from irtcmp.errors import InputError, nearest
from irtcmp.model.correlations import Correlations
from irtcmp.model.family import Family
from irtcmp.model.structure import Loading, Pattern

Cell = tuple[int, int]  # (item, factor)


@dataclass(frozen=True, eq=False)
class Slopes:
    """`ties` lists the cells of each free slope; `fixed` holds the other cells' values."""

    ties: list[list[Cell]]
    fixed: NDArray[np.float64]
    free_variances: list[int]


def pattern_cells(pattern: Pattern, items: Sequence[str]) -> dict[Cell, Loading]:
    """The pattern's loadings by position, after checking its names against the items."""
    row = {item: j for j, item in enumerate(items)}
    cells: dict[Cell, Loading] = {}
    for q, (factor, members) in enumerate(pattern.loadings.items()):
        for item in members:
            if item not in row:
                raise InputError(
                    f"factor {factor!r} names no such item, {item!r}{nearest(item, items)}"
                )
            if (row[item], q) in cells:
                raise InputError(f"factor {factor!r} lists {item!r} twice")
            if (loading := members[item] if isinstance(members, Mapping) else None) != 0:
                cells[row[item], q] = loading
        if not any(factor_of == q for _, factor_of in cells):
            raise InputError(f"factor {factor!r} has no items")
    loaded = {j for j, _ in cells}
    if idle := [item for j, item in enumerate(items) if j not in loaded]:
        raise InputError(
            f"no factor has {', '.join(idle)}; every model must cover the same items, "
            "or their indices are not comparable"
        )
    return cells


def resolve_slopes(
    pattern: Pattern, cells: Mapping[Cell, Loading], families: Sequence[Family]
) -> Slopes:
    """Join the cells that a label or an "equal" family ties, then apply fixed values."""
    factors = list(pattern.loadings)
    groups: defaultdict[Hashable, list[Cell]] = defaultdict(list)
    for (j, q), loading in cells.items():
        if isinstance(loading, str):
            groups[loading].append((j, q))
        if families[j].slopes == "equal" and not isinstance(loading, int | float):
            groups[families[j].kind, q].append((j, q))
    tie = {cell: frozenset([cell]) for cell in cells}
    for group in groups.values():
        joined = frozenset().union(*(tie[cell] for cell in group))
        tie.update(dict.fromkeys(joined, joined))

    ties, fixed = [], np.zeros((len(families), len(factors)))
    scaled = {factor_position(factor, factors) for factor in pattern.free_variances}
    for members in map(sorted, dict.fromkeys(tie.values())):
        if isinstance(loading := cells[members[0]], int | float):
            fixed[members[0]] = loading
        elif any(families[j].slopes == "unit" for j, _ in members):
            fixed[tuple(zip(*members))] = 1.0
            scaled.update(q for _, q in members)
        else:
            ties.append(members)
    return Slopes(ties, fixed, sorted(scaled))


def resolve_correlations(pattern: Pattern) -> Correlations:
    factors = list(pattern.loadings)
    entries: dict[tuple[int, int], float | None] = {}
    for pair, value in pattern.correlations.items():
        k, i = sorted(factor_position(factor, factors) for factor in pair)
        if i == k or (i, k) in entries:
            raise InputError(
                f"the correlation {pair[0]!r}, {pair[1]!r} is listed twice, or names one factor"
            )
        entries[i, k] = value
    pairs = tuple(sorted(pair for pair, value in entries.items() if value is None))
    result = Correlations(len(factors), pairs, {pair: v for pair, v in entries.items() if v})
    if np.linalg.eigvalsh(result.matrix(np.zeros(len(pairs))))[0] <= 1e-9:
        raise InputError("the fixed correlations do not make a positive-definite matrix")
    return result


def factor_position(factor: str, factors: Sequence[str]) -> int:
    if factor not in factors:
        raise InputError(f"there is no factor {factor!r}{nearest(factor, factors)}")
    return factors.index(factor)
