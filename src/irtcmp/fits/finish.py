"""From a backend's estimate to a fit, the same way for every backend."""

from dataclasses import replace

from irtcmp.data import Responses
from irtcmp.fits.align import align
from irtcmp.fits.convergence import convergence
from irtcmp.fits.fit import Fit
from irtcmp.model.estimate import Estimate
from irtcmp.model.model import Model


def finish(
    model: Model, responses: Responses, backend: str, estimate: Estimate, seconds: float = 0.0
) -> Fit:
    """Bring all draws to one orientation, then judge whether the chains have converged."""
    estimate = align(model, estimate)
    if estimate.method == "posterior" and (problem := convergence(estimate.values).problem(model)):
        estimate = replace(estimate, problems=(problem, *estimate.problems))
    return Fit(model, responses, backend, estimate, seconds)
