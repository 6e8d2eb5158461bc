"""A blocked Gibbs sampler in numba.

A sweep has three blocks: one Hamiltonian trajectory of all traits and item parameters
(`hamiltonian`), moves along the ridges of the likelihood (`ridges`), and exact draws of the
priors' means (`conjugate`).
"""

from typing import Self

from pydantic import Field

from irtcmp.plugin import Backend, Estimate, Model, Product, Responses, Run

_KEPT = 1000  # Draws per chain, beyond which a run that must go on is thinned.
_TRAIT_BYTES = 1_500_000_000  # Unless `draws` is given, thinning keeps the traits within this.
_LEAST_KEPT = 200


class Gibbs(Backend):
    """Native sampler. Without `draws`, it runs until R-hat <= 1.01 and ESS >= 400.

    Attributes:
        chains: The number of chains. They share the run's threads.
        draws: Exactly this many draws per chain, whether or not they have converged.
        warmup: Sweeps per chain for tuning, which are then discarded.
        thin: Sweeps per draw.
        min_draws: Without `draws`, the draws per chain before convergence is first checked.
        max_sweeps: Without `draws`, the sweeps per chain at which the run gives up.
    """

    kind = "gibbs"
    chains: int = Field(default=4, ge=1, le=64)
    draws: int | None = Field(default=None, ge=1)
    warmup: int = Field(default=120, ge=10)
    thin: int = Field(default=1, ge=1)
    min_draws: int = Field(default=400, ge=8)
    max_sweeps: int = Field(default=16_000, ge=8)

    @property
    def provides(self) -> frozenset[Product]:
        return frozenset({"draws", "traits"})

    def unsupported(self, model: Model, responses: Responses) -> str | None:
        from irtcmp.likelihood.identification import unidentified

        return unidentified(model, responses, priors=True)

    def longer(self) -> Self | None:
        more = 4 * self.min_draws
        enough = self.draws is not None or more * self.thin > self.max_sweeps
        return None if enough else self.model_copy(update={"min_draws": more})

    def memory(self, model: Model, responses: Responses) -> int:
        per_draw = 4 * model.n_factors * responses.n_persons + 80 * model.n_free
        return self.chains * self._capacity(model, responses) * per_draw

    def prepare(self, model: Model, responses: Responses, run: Run) -> None:
        from irtcmp.backends.gibbs.sampling import compile_sampler

        compile_sampler(model, responses, run)

    def fit(self, model: Model, responses: Responses, run: Run) -> Estimate:
        from irtcmp.backends.gibbs.draws import Draws
        from irtcmp.backends.gibbs.sampling import Sampling

        sampling = Sampling(model, responses, run)
        sampling.warm_up(self.chains, self.warmup)
        capacity = self._capacity(model, responses)
        traits = (model.n_factors, responses.n_persons)
        draws = Draws(self.chains, capacity, sampling.transform.size, traits, self.thin)
        wanted = self.draws or self.min_draws
        draws.thin *= -(-wanted // capacity)
        sampling.extend(draws, min(wanted, capacity), "sampling")
        if self.draws is None:
            sampling.converge(draws, self.max_sweeps)
        return sampling.estimate(draws)

    def _capacity(self, model: Model, responses: Responses) -> int:
        affordable = _TRAIT_BYTES // (4 * self.chains * model.n_factors * responses.n_persons)
        kept = min(max(_KEPT, self.min_draws), max(affordable, _LEAST_KEPT))
        return self.draws or kept + kept % 2
