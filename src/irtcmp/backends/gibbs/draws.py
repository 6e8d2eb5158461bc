"""The draws of a run that may be extended without its memory growing."""

import numpy as np

from irtcmp.backends.gibbs.posterior import Singles
from irtcmp.model.model import Floats


class Draws:
    """Room for `capacity` draws per chain, of which `count` are filled, `thin` sweeps apart."""

    def __init__(
        self, n_chains: int, capacity: int, size: int, traits: tuple[int, int], thin: int
    ) -> None:
        self.values: Floats = np.empty((n_chains, capacity, size))
        self.theta: Singles = np.empty((n_chains, capacity, *traits), np.float32)
        self.capacity, self.thin, self.count = capacity, thin, 0

    def halve(self) -> None:
        """Keep every second draw, and from now on sample twice as far apart."""
        self.count, self.thin = self.count // 2, self.thin * 2
        for array in (self.values, self.theta):
            for draw in range(self.count):
                array[:, draw] = array[:, 2 * draw + 1]

    def take(self) -> tuple[Floats, Singles]:
        """The filled draws, closed up in place so that the traits are never held twice."""
        n_chains, _, *traits = self.theta.shape
        rows = self.theta.reshape(-1, *traits)
        for chain in range(1, n_chains if self.count < self.capacity else 1):
            for draw in range(self.count):
                rows[chain * self.count + draw] = self.theta[chain, draw]
        theta = rows[: n_chains * self.count].reshape(n_chains, self.count, *traits)
        return self.values[:, : self.count].copy(), theta
