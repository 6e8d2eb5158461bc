"""Compute many indices of one fit, with one pass over the likelihood for the pointwise ones."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeAlias, TypeVar

import numpy as np

from irtcmp.errors import InputError, PluginError
from irtcmp.fits.fit import Fit
from irtcmp.likelihood.conditional import ConditionalLikelihood
from irtcmp.model.model import Floats, Ints
from irtcmp.plugin.index import Index, IndexValue
from irtcmp.plugin.pointwise import Block, PointwiseIndex, Sample, Terms
from irtcmp.plugin.run import Run

T = TypeVar("T")
Outcome: TypeAlias = IndexValue | Exception

_BATCH = 64  # Blocks whose terms wait to be joined.


def evaluate(indices: Sequence[Index], fit: Fit, run: Run) -> list[Outcome]:
    """Per index, its value or what went wrong. No value depends on the other indices."""
    outcomes: dict[int, Outcome] = {}
    passes: dict[Callable[..., list[Outcome]], dict[int, Index]] = {}
    for k, index in enumerate(indices):
        if isinstance(index, PointwiseIndex):
            passes.setdefault(_conditional_pass, {})[k] = index
        else:
            outcomes[k] = _attempt(index.compute, fit, run)
    for shared, members in passes.items():
        results = _attempt(shared, list(members.values()), fit, run)
        outcomes.update(
            zip(members, results if isinstance(results, list) else [results] * len(members))
        )
    return [_attempt(_labelled, index, outcomes[k], fit) for k, index in enumerate(indices)]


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
        return self.error or _attempt(self.index.pointwise, block)

    def add(self, units: Ints, terms: Terms | Exception) -> None:
        self.error = terms if isinstance(terms, Exception) else _attempt(self._add, units, terms)

    def outcome(self, sample: Sample) -> Outcome:
        terms = Terms(self.value, self.influence, self.extra)
        return self.error or _attempt(self.index.summarise, terms, sample)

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


def _conditional_pass(indices: Sequence[PointwiseIndex], fit: Fit, run: Run) -> list[Outcome]:
    values, theta = fit.estimate.values, fit.estimate.theta
    if theta is None:
        raise InputError(f"conditional indices need draws of the traits; {fit.backend} gave none")
    likelihood = ConditionalLikelihood(
        fit.model, fit.y, values.reshape(-1, values.shape[2]), theta.reshape(-1, *theta.shape[2:])
    )
    tallies = [Tally(index, fit.responses.n_observed) for index in indices]
    parts = list(likelihood.parts())

    def work(k: int) -> list[Terms | Exception]:
        run.progress("conditional indices", k / len(parts))
        block = Block(likelihood.block(parts[k]))
        return [tally.terms(block) for tally in tallies]

    for start in range(0, len(parts), _BATCH):
        batch = range(start, min(start + _BATCH, len(parts)))
        for k, found in zip(batch, run.map(work, batch)):
            for tally, terms in zip(tallies, found):
                tally.add(parts[k].units, terms)
    sample = Sample(len(values), len(likelihood.values), lambda: Terms(*likelihood.at_mean()))
    return [tally.outcome(sample) for tally in tallies]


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


def _attempt(function: Callable[..., T], *args: Any) -> T | Exception:
    try:
        return function(*args)
    except Exception as error:
        return error
