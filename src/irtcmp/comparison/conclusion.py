"""From a filled grid to a comparison: differences, weights, agreement and the headline."""

import platform
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from importlib.metadata import version
from itertools import combinations

from irtcmp.comparison.agreement import agreement
from irtcmp.comparison.grid import Grid
from irtcmp.comparison.records import Agreement, Column, FitResult, IndexResult
from irtcmp.comparison.result import Comparison
from irtcmp.comparison.store import Store
from irtcmp.comparison.verdicts import best, headline
from irtcmp.indices import stacking_weights
from irtcmp.indices.predictive import LOO
from irtcmp.plugin import Candidate, Index, difference

_LIBRARIES = ("irtcmp", "numpy", "scipy", "numba")


def conclude(grid: Grid, store: Store) -> Comparison:
    """`store` holds the grid's fits."""
    plan, decisions, fits = grid.plan, grid.decisions(), tuple(_fits(grid, store))
    values = tuple(cell for column in plan.indices for cell in _ranked(grid, column))
    agreements = tuple(_agreements(grid))
    return Comparison(
        data=plan.data,
        headline=headline(decisions, plan.indices, fits, values),
        fit_results=fits,
        index_results=values,
        test_results=tuple(grid.tests),
        decisions=decisions,
        agreements=agreements,
        settings=plan.settings,
        versions=_versions(),
        opener=store.open,
        problems=(*grid.problems, *store.problems),
    )


def _fits(grid: Grid, store: Store) -> Iterator[FitResult]:
    """Each with its file, and a note if it has collapsed into a simpler model."""
    fitted = grid.fitted()
    for cell, result in zip(grid.plan.cells, grid.fit_results()):
        if cell in fitted:
            job, fit = fitted[cell]
            result = replace(result, file=store.files.get(job.key))
            with grid.excusing(f"see whether {cell.name} has collapsed"):
                result = replace(result, notes=result.notes + fit.collapse)
        yield result


def _ranked(grid: Grid, column: Column) -> list[IndexResult]:
    """The column's cells, each with its weight and its difference from the best reliable one."""
    index, cells = grid.plan.indices[column], grid.index_results(column)
    if column.scale == "absolute" or not (everyone := grid.candidates(column)):
        return cells
    top = best(index, grid.candidates(column, sound=True) or everyone).result
    weights = _weights(index, everyone)
    for k, cell in enumerate(cells):
        if cell.result:
            gap = difference(index, cell.result, top)
            cells[k] = replace(
                cell,
                difference=gap.value,
                difference_se=gap.se,
                difference_mcse=0.0 if cell.result is top and gap.mcse else gap.mcse,
                weight=weights.get(cell.model),
            )
    return cells


def _weights(index: Index, candidates: list[Candidate]) -> dict[str, float]:
    """Each model's stacking weight, for LOO's table."""
    if not isinstance(index, LOO) or len(candidates) < 2:
        return {}
    weights = stacking_weights([candidate.result for candidate in candidates])
    return {candidate.name: float(weight) for candidate, weight in zip(candidates, weights)}


def _agreements(grid: Grid) -> Iterator[Agreement]:
    for (one, first), (other, second) in combinations(grid.fitted().items(), 2):
        if one.model is other.model:
            with grid.excusing(f"compare {one.name} with {other.label}"):
                yield agreement(one.label, first.fit, other.label, second.fit)


@cache
def _versions() -> dict[str, str]:
    return {name: version(name) for name in _LIBRARIES} | {"python": platform.python_version()}
