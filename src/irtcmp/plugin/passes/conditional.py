"""The pass for the conditional focus: all draws, a few responses at a time."""

from collections.abc import Sequence

from irtcmp.errors import InputError
from irtcmp.fits.fit import Fit
from irtcmp.likelihood.conditional import ConditionalLikelihood
from irtcmp.plugin.passes.tally import Outcome, Tally
from irtcmp.plugin.pointwise import Block, PointwiseIndex, Sample, Terms
from irtcmp.plugin.run import Run

_BATCH = 64  # Blocks whose terms wait to be joined.


def conditional_pass(indices: Sequence[PointwiseIndex], fit: Fit, run: Run) -> list[Outcome]:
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
