"""Exact draws of the means of hierarchical priors."""

import numpy as np

from irtcmp.backends.gibbs.posterior import Posterior, State
from irtcmp.kernels import tape
from irtcmp.kernels.jit import jit
from irtcmp.model.distributions import Normal
from irtcmp.model.model import Ints, Model


def conjugate_positions(model: Model) -> Ints:
    """The hyperparameters whose full conditional is normal: normal means of (log)normal priors."""
    normal = [h.argument == "mean" and isinstance(h.prior, Normal) for h in model.hypers]
    return model.n_free + np.flatnonzero(normal)


@jit
def conjugate_draws(
    posterior: Posterior, state: State, positions: Ints, rng: np.random.Generator
) -> None:
    """Draw them all. The state needs refreshing afterwards.

    A normal log density has a linear gradient, so the prior's gradients at two points a unit
    apart give each conditional's mean and precision, and the priors' formulas are not repeated.
    """
    seeds, slopes = np.zeros(len(state.point)), np.empty((2, len(state.u)))
    seeds[-2] = 1.0
    for slope in slopes:
        for k in positions:
            state.u[k] += 1.0
        tape.forward(posterior.tape, state.memory, state.u, state.point)
        tape.backward(posterior.tape, state.memory, seeds, slope)
    for k in positions:
        variance = 1.0 / (slopes[0, k] - slopes[1, k])
        state.u[k] += slopes[1, k] * variance + np.sqrt(variance) * rng.standard_normal()
