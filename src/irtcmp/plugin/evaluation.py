"""Compute many indices of one fit, with shared passes over the likelihood for pointwise ones."""

import math
from collections.abc import Sequence
from dataclasses import replace

from irtcmp.errors import PluginError
from irtcmp.fits.fit import Fit
from irtcmp.plugin.index import Index, IndexValue
from irtcmp.plugin.passes.conditional import conditional_pass
from irtcmp.plugin.passes.integrated import integrated_pass
from irtcmp.plugin.passes.tally import Outcome, attempt
from irtcmp.plugin.pointwise import PointwiseIndex
from irtcmp.plugin.run import Run

_PASSES = {conditional_pass: ("conditional",), integrated_pass: ("integrated", "marginal")}


def evaluate(indices: Sequence[Index], fit: Fit, run: Run) -> list[Outcome]:
    """Per index, its value or what went wrong. No value depends on the other indices."""
    outcomes: dict[int, Outcome] = {}
    for shared, foci in _PASSES.items():
        members = {
            k: index
            for k, index in enumerate(indices)
            if isinstance(index, PointwiseIndex) and index.focus in foci
        }
        found = attempt(shared, list(members.values()), fit, run) if members else []
        outcomes.update(zip(members, found if isinstance(found, list) else [found] * len(members)))
    for k, index in enumerate(indices):
        if k not in outcomes:
            outcomes[k] = attempt(index.compute, fit, run)
    return [attempt(_labelled, index, outcomes[k], fit) for k, index in enumerate(indices)]


def _labelled(index: Index, outcome: Outcome, fit: Fit) -> Outcome:
    if isinstance(outcome, Exception):
        return outcome
    if not isinstance(outcome, IndexValue):
        raise PluginError(f"the index {index.kind!r} must return an IndexValue")
    if not math.isfinite(outcome.value):
        raise ArithmeticError(f"{index.label} came out as {outcome.value}")
    return replace(
        outcome, unit=index.unit, focus=index.focus, scale=index.scale, digest=fit.responses.digest
    )
