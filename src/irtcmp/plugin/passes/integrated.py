"""The pass for the integrated and marginal foci: a few draws, and more where the error asks."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from irtcmp.caching import cached_property
from irtcmp.data import MISSING
from irtcmp.fits.fit import Fit
from irtcmp.fits.subset import Subset, precision, spread_positions
from irtcmp.likelihood.expansion import Forms
from irtcmp.likelihood.integrated import IntegratedLikelihood
from irtcmp.model.model import Floats, Ints
from irtcmp.plugin.index import IndexValue, to_deviance
from irtcmp.plugin.passes.tally import Outcome, Tally
from irtcmp.plugin.pointwise import Block, PointwiseIndex, Sample, Terms
from irtcmp.plugin.run import Run

_FEWEST, _STEP, _MOST = 128, 64, 1024  # Draws, of all chains together.
_SHORTEST_CHAIN = 16
_FASTEST = 2.0  # Growth in one round: an error from few draws is itself unsure.
_SLACK = 1.3  # The Monte Carlo error may be this multiple of what all the draws would give.
_FEW_RESPONSES = 10_000  # Up to which the Hessian costs little as a control.
_CHUNK_RESPONSES = 2**17  # Whose terms are held at once.
_WIDE = 300  # Parameters.
_KEPT_BYTES = 2**29  # Of terms, from one round for the next.
_CELLS = 2**18  # In a block.
_ACTIVITY = "integrating the traits out"


def integrated_pass(indices: Sequence[PointwiseIndex], fit: Fit, run: Run) -> list[Outcome]:
    """Each index decides from its own error how many draws it needs."""
    source, outcomes = _Source(fit, run), {}
    n_chains, length = fit.estimate.values.shape[:2]
    first = max(math.ceil(_FEWEST / n_chains), _SHORTEST_CHAIN)
    most = min(max(_MOST // n_chains, first), length)
    enough = _small_error(n_chains * length, fit.model.n_free)
    pending = dict.fromkeys(range(len(indices)), min(first, most))
    while pending:
        count = min(pending.values())
        units = {indices[k].unit for k in pending}
        due = [k for k in pending if pending[k] == count]
        found = source.outcomes([indices[k] for k in due], spread_positions(length, count), units)
        for k, outcome in zip(due, found):
            outcomes[k] = outcome
            needed = count * min(_growth(outcome, enough * _per_log(indices[k])), _FASTEST)
            pending[k] = min(math.ceil(needed * n_chains / _STEP) * _STEP // n_chains, most)
            if needed <= count or pending[k] <= count:
                del pending[k]
    return [outcomes[k] for k in range(len(indices))]


def most_kept_bytes(n_responses: int) -> int:
    """Roughly what the pass may hold beside a fit."""
    return min(4 * _MOST * n_responses, _KEPT_BYTES)


def _small_error(n_draws: int, n_free: int) -> float:
    """A Monte Carlo error on the log scale that is small enough, whatever more draws would give.

    It shrinks in a long run, which was taken to get a smaller error. It grows in a large model, as
    do the differences that chance makes between models.
    """
    return 0.75 * math.sqrt(min(1.0, 4000 / n_draws) * max(1.0, n_free / 200))


def _growth(outcome: Outcome, enough: float) -> float:
    """By what factor the draws must grow for the error to be small enough."""
    if not isinstance(outcome, IndexValue) or not outcome.mcse:
        return 0.0
    floor = outcome.details.get("mcse_all_draws", outcome.mcse)
    allowed = max(_SLACK * floor, enough)
    return (outcome.mcse**2 - floor**2) / (allowed**2 - floor**2)


def _per_log(index: PointwiseIndex) -> float:
    return abs(2.0 / to_deviance(index.scale))


class _Source:
    """A fit's terms, in chunks of persons. While memory allows, no draw is integrated twice."""

    def __init__(self, fit: Fit, run: Run) -> None:
        self.fit, self.run = fit, run
        self._tick = partial(run.progress, _ACTIVITY, None)
        self.counts = (fit.y != MISSING).sum(axis=0)
        values = fit.estimate.values.reshape(-1, fit.model.n_free)
        chunks = np.array_split(fit.y, math.ceil(self.counts.sum() / _CHUNK_RESPONSES), axis=1)
        self.chunks = [
            IntegratedLikelihood(fit.model, y, values, len(self.counts), self._tick, run.map)
            for y in chunks
        ]
        self._offsets = values - values.mean(axis=0)
        # With so many parameters, only the Hessian explains much; other controls are noise.
        self._wide = fit.model.n_free > max(len(self.counts) / 2, _WIDE)
        self._kept: dict[IntegratedLikelihood, dict[int, dict[str, np.ndarray]]] = {}

    def outcomes(
        self, indices: Sequence[PointwiseIndex], positions: Ints, units: Collection[str]
    ) -> list[Outcome]:
        """From those `positions` in every chain. `units` covers the indices still to come too."""
        n_chains, length = self.fit.estimate.values.shape[:2]
        draws = (length * np.arange(n_chains)[:, None] + positions).ravel()
        sizes = {"person": len(self.counts), "response": self.counts.sum()}
        tallies = [Tally(index, sizes[index.unit]) for index in indices]
        # Responses come first, since refining them refines the persons too.
        starts = dict.fromkeys(sorted({index.unit for index in indices}, reverse=True), 0)
        for chunk in self.chunks:
            rows = self._rows(chunk, draws, units)
            for unit in starts:
                for block in _blocks([row[unit] for row in rows], chunk.refinement(unit).offset):
                    self._tick()
                    places = starts[unit] + np.arange(len(block.log_lik))
                    starts[unit] += len(places)
                    for tally in (tally for tally in tallies if tally.index.unit == unit):
                        tally.add(places, tally.terms(block))
        samples = {}
        for unit in starts:
            subset = Subset(positions, self._controls(unit)) if len(positions) < length else None
            sample = Sample(n_chains, len(draws), subset=subset)
            samples[unit] = (
                replace(sample, plug_in=lambda: self._plug_in(draws))
                if unit == "person"
                else replace(sample, clusters=self.counts)
            )
        return [self._with_error(t.index, t.outcome(samples[t.index.unit])) for t in tallies]

    def _rows(
        self, chunk: IntegratedLikelihood, draws: Ints, units: Collection[str]
    ) -> list[dict[str, np.ndarray]]:
        kept = self._kept.setdefault(chunk, {})
        per_draw = 8 * len(self.counts) + 4 * self.counts.sum() * ("response" in units)
        if len(draws) * per_draw > _KEPT_BYTES:
            kept = kept.copy()
        new = [draw for draw in draws.tolist() if draw not in kept]

        def work(k: int) -> dict[str, np.ndarray]:
            self.run.progress(_ACTIVITY, k / len(new))
            terms = chunk.terms(new[k], units)
            return terms | {
                unit: x.astype(np.float32) for unit, x in terms.items() if unit == "response"
            }

        kept.update(zip(new, self.run.map(work, range(len(new)))))
        return [kept[draw] for draw in draws.tolist()]

    def _controls(self, unit: str) -> Floats:
        """(chain, draw, control). The first is the log-likelihood's linear term."""
        columns = self._person_controls if unit == "person" else self._response_controls
        return columns.reshape(*self.fit.estimate.values.shape[:2], -1)

    @cached_property
    def _person_controls(self) -> Floats:
        few = self._wide or bool(self.counts.sum() <= _FEW_RESPONSES)
        forms = reduce(Forms.plus, (chunk.expansion.of_persons(few) for chunk in self.chunks))
        if not self._wide:
            forms.quadratic.append(precision(self._offsets))
        return forms.at(self._offsets)

    @cached_property
    def _response_controls(self) -> Floats:
        if self._wide:
            return self._person_controls
        forms = reduce(Forms.plus, (chunk.expansion.of_responses() for chunk in self.chunks))
        return np.hstack([self._person_controls, forms.at(self._offsets)])

    def _plug_in(self, draws: Ints) -> Terms:
        """To first order at the mean of these draws, which is what their influence describes."""
        point, linear = self.fit.point, self._person_controls[draws, 0]
        terms = [c.rule.loglik(point) + c.refinement("person").offset for c in self.chunks]
        return Terms(np.concatenate(terms) + linear.mean() / len(self.counts), linear)

    def _with_error(self, index: PointwiseIndex, outcome: Outcome) -> Outcome:
        if not isinstance(outcome, IndexValue):
            return outcome
        error = sum(chunk.refinement(index.unit).error for chunk in self.chunks)
        return replace(outcome, integration_error=_per_log(index) * error)


def _blocks(rows: Sequence[np.ndarray], offset: Floats) -> Iterator[Block]:
    size = max(_CELLS // len(rows), 1)
    for start in range(0, len(offset), size):
        part = np.array([row[start : start + size] for row in rows])
        part += offset[start : start + size]
        yield Block(np.ascontiguousarray(part.T))
