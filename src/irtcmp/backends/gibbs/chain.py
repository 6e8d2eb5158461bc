"""One Markov chain, and the sweep over its three blocks."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from irtcmp.backends.gibbs.conjugate import conjugate_draws, conjugate_positions
from irtcmp.backends.gibbs.hamiltonian import Tuning, hamiltonian_move
from irtcmp.backends.gibbs.posterior import (
    Posterior,
    Singles,
    State,
    likelihood,
    make_posterior,
    refresh,
)
from irtcmp.backends.gibbs.ridges import ridge_moves
from irtcmp.backends.gibbs.symmetries import Symmetries, find_symmetries
from irtcmp.kernels.jit import jit
from irtcmp.model.model import Floats, Ints
from irtcmp.model.transform import Transform


class Sampler(NamedTuple):
    """All that a sweep needs and no chain changes."""

    posterior: Posterior
    symmetries: Symmetries
    conjugate: Ints


def make_sampler(transform: Transform, y: NDArray[np.int8], start: Floats) -> Sampler:
    posterior = make_posterior(transform, y, start)
    return Sampler(posterior, find_symmetries(transform), conjugate_positions(transform.model))


class Chain:
    """A position with its own random numbers. Only warm-up may change `tuning`."""

    def __init__(
        self, sampler: Sampler, state: State, tuning: Tuning, rng: np.random.Generator
    ) -> None:
        self.sampler, self.state, self.tuning, self.rng = sampler, state, tuning, rng
        refresh(sampler.posterior, state)
        self.loglik = likelihood(sampler.posterior, state, False)

    def sweep(self, values: Floats, theta: Singles, thin: int = 1) -> float:
        """Fill each row after `thin` more sweeps. Returns the sum of acceptance probabilities."""
        self.loglik, accepted = _sweeps(
            self.sampler, self.state, self.tuning, self.loglik, self.rng, values, theta, thin
        )
        return accepted


@jit
def _sweeps(
    sampler: Sampler,
    state: State,
    tuning: Tuning,
    loglik: float,
    rng: np.random.Generator,
    values: Floats,
    theta: Singles,
    thin: int,
) -> tuple[float, float]:
    posterior, accepted = sampler.posterior, 0.0
    refresh(posterior, state)
    for draw in range(len(values)):
        for _ in range(thin):
            loglik, acceptance = hamiltonian_move(posterior, state, tuning, loglik, rng)
            ridge_moves(posterior, state, sampler.symmetries, rng)
            conjugate_draws(posterior, state, sampler.conjugate, rng)
            refresh(posterior, state)
            accepted += acceptance
        for k in range(values.shape[1]):
            values[draw, k] = state.point[k]
        for q in range(theta.shape[1]):
            for i in range(theta.shape[2]):
                theta[draw, q, i] = state.theta[q, i]
    return loglik, accepted
