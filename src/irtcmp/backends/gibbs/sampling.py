"""Run the chains until they have converged."""

import threading
from functools import partial

import numpy as np

from irtcmp.backends.gibbs.answers import booklet_order
from irtcmp.backends.gibbs.chain import Chain, make_sampler
from irtcmp.backends.gibbs.draws import Draws
from irtcmp.backends.gibbs.warmup import agree, start_chain, warm_up
from irtcmp.data import Responses
from irtcmp.fits.align import align
from irtcmp.fits.convergence import convergence
from irtcmp.likelihood.start import starting_values
from irtcmp.model.model import Floats, Model
from irtcmp.model.transform import Transform
from irtcmp.plugin import Estimate, Run

_RESPONSES_PER_CALL = 2_000_000  # Sweeps x responses between two returns to Python: about 0.2 s.
_GROWTH = 1.1
_SUSPECTS = 24


class Sampling:
    """The chains of one fit. They meet only at fixed points, so threads cannot change a draw."""

    def __init__(self, model: Model, responses: Responses, run: Run) -> None:
        self.model, self.responses, self.run = model, responses, run
        self.transform = Transform(model)
        self.start = starting_values(model, responses)
        y = model.encode(responses)
        self._order = booklet_order(y)
        self.sampler = make_sampler(self.transform, y[:, self._order], self.start)
        self.chains: list[Chain] = []
        self._accepted: list[float] = []
        self._lock = threading.Lock()
        self._stage, self._done, self._due = "", 0, 1

    def warm_up(self, n_chains: int, n_sweeps: int) -> None:
        u = self.transform.free(self.start)

        def prepare(rng: np.random.Generator) -> tuple[Chain, Floats]:
            chain = start_chain(self.model, self.sampler, u, self.responses.n_persons, rng)
            return chain, warm_up(self.model, chain, n_sweeps, self._report)

        self._stage, self._done, self._due = "warming up", 0, n_chains * n_sweeps
        warmed = self.run.map(prepare, np.random.default_rng(self.run.seed).spawn(n_chains))
        self.chains = [chain for chain, _ in warmed]
        agree(self.chains, [times for _, times in warmed])

    def extend(self, draws: Draws, count: int, stage: str) -> None:
        """Sample until every chain has `count` draws."""
        self._stage, self._done, self._due = stage, 0, len(self.chains) * (count - draws.count)
        self._accepted = self.run.map(partial(self._fill, draws, count), range(len(self.chains)))
        draws.count = count

    def converge(self, draws: Draws, most_sweeps: int) -> None:
        """Extend the run while it fails the convergence checks and has sweeps left."""
        suspects = np.linspace(0, self.model.n_free - 1, _SUSPECTS).astype(np.intp)
        while draws.count * draws.thin < most_sweeps:
            values = draws.values[:, : draws.count, : self.model.n_free]
            values = align(self.model, Estimate("posterior", values)).values
            # Most checks fail, and a sample of the parameters is enough to show it.
            checks = convergence(values[..., suspects])
            if checks.passed:
                checks = convergence(values)
                suspects = np.argsort(checks.rhat)[-_SUSPECTS:]
            if checks.passed:
                return
            if draws.count == draws.capacity:
                draws.halve()
            left = -(-most_sweeps // draws.thin)
            count = min(2 * int(_GROWTH * draws.count / 2 + 1), draws.capacity, left)
            self.extend(draws, count, f"sampling on, as R-hat is {checks.rhat.max():.3f}")

    def estimate(self, draws: Draws) -> Estimate:
        values, theta = draws.take()
        if (np.diff(self._order) < 0).any():
            for draw in theta.reshape(-1, *theta.shape[2:]):
                draw[:, self._order] = draw.copy()
        info = {
            "thin": draws.thin,
            "step_size": [chain.tuning.step_size for chain in self.chains],
            "trajectory_length": [chain.tuning.length for chain in self.chains],
            "acceptance": self._accepted,
        }
        free, hyper = np.split(values, [self.model.n_free], axis=-1)
        return Estimate("posterior", free.copy(), hyper.copy(), theta, info=info)

    def _fill(self, draws: Draws, count: int, c: int) -> float:
        per_call = _RESPONSES_PER_CALL // (self.responses.n_observed + 1000)
        thin, accepted = draws.thin, 0.0
        # Large data cannot wait for a whole thinning interval between two progress reports.
        stride, sweeps = (per_call // thin, thin) if per_call >= thin else (1, 1)
        for first in range(draws.count, count, stride):
            rows = slice(first, min(first + stride, count))
            for _ in range(thin // sweeps):
                accepted += self.chains[c].sweep(
                    draws.values[c, rows], draws.theta[c, rows], sweeps
                )
                self._report(0)
            self._report(rows.stop - first)
        return accepted / ((count - draws.count) * thin)

    def _report(self, done: int) -> None:
        with self._lock:
            self._done += done
            self.run.progress(self._stage, min(self._done / self._due, 1.0))


def compile_sampler(model: Model, responses: Responses, run: Run) -> None:
    """Compile, or load from the cache, the model's kernels and the sweep."""
    run.progress("the item kernels", None)
    transform = Transform(model)
    u = np.zeros(transform.size)
    sampler = make_sampler(transform, model.encode(responses)[:, :1], transform(u).values)
    run.progress("the sampler", None)
    chain = start_chain(model, sampler, u, 1, np.random.default_rng(0))
    chain.sweep(np.empty((0, 0)), np.empty((0, 0, 0), np.float32))
