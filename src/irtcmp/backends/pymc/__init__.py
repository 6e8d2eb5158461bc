"""The `pymc` backend. PyMC is imported only when a model is built."""

from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from pydantic import Field, PositiveInt

from irtcmp.fits.align import align
from irtcmp.fits.convergence import convergence
from irtcmp.plugin import Backend, Estimate, Model, Product, Responses, Run

if TYPE_CHECKING:
    import pymc as pm

_DRAWS = (1000, 4000)  # Tried in turn when `draws` is left out.


class PyMC(Backend):
    """The No-U-Turn sampler on a PyMC model of item parameters and traits together.

    `draws` is per chain; left out, it is 1,000, or 4,000 if those have not converged.
    """

    kind = "pymc"
    sampler: Literal["nutpie", "pymc"] = "nutpie"
    chains: PositiveInt = 4
    draws: PositiveInt | None = None
    warmup: PositiveInt = 600
    target_accept: float = Field(0.9, gt=0, lt=1)

    @property
    def provides(self) -> frozenset[Product]:
        return frozenset({"draws", "traits"})

    def memory(self, model: Model, responses: Responses) -> int:
        draws, size = self.draws or _DRAWS[-1], model.n_factors * responses.n_persons + model.n_free
        return size * (4 * self.chains * draws + 32 * (draws + self.warmup))

    def longer(self) -> Self:
        return self.model_copy(update={"draws": 2 * (self.draws or _DRAWS[-1])})

    def prepare(self, model: Model, responses: Responses, run: Run) -> None:
        from irtcmp.backends.pymc.samplers import compiled

        run.progress("compiling the PyMC model", None)
        compiled(self.sampler, model, responses)

    def fit(self, model: Model, responses: Responses, run: Run) -> Estimate:
        if self.draws:
            return self._sample(model, responses, run, self.draws)
        estimate = self._sample(model, responses, run, _DRAWS[0])
        aligned = align(model, Estimate("posterior", estimate.values))
        if convergence(aligned.values).problem(model):
            return self._sample(model, responses, run, _DRAWS[1])
        return estimate

    def _sample(self, model: Model, responses: Responses, run: Run, draws: int) -> Estimate:
        from irtcmp.backends.pymc.samplers import Settings, compiled

        seeds = np.random.SeedSequence(run.seed).generate_state(self.chains).tolist()
        sampler = compiled(self.sampler, model, responses)
        free = np.empty((self.chains, draws, model.n_free + len(model.hypers)))
        theta = np.empty((self.chains, draws, model.n_factors, responses.n_persons), np.float32)
        divergences = 0
        chains = sampler.chains(seeds, Settings(draws, self.warmup, self.target_accept), run)
        for c, chain in enumerate(chains):
            if len(chain.values) < draws:  # PyMC swallows Ctrl-C, and returns what it has.
                raise KeyboardInterrupt
            free[c], theta[c] = chain.values, chain.cholesky @ chain.z
            divergences += chain.divergences
        problem = (
            f"{divergences} of {self.chains * draws} transitions diverged, so the draws may be "
            "biased; raise target_accept, or use tighter priors."
        )
        return Estimate(
            "posterior",
            free[..., : model.n_free],
            free[..., model.n_free :],
            theta,
            problems=(problem,) if divergences else (),
            info={"sampler": self.sampler, "warmup": self.warmup, "divergences": divergences},
        )


def pymc_model(model: Model, responses: Responses) -> "pm.Model":
    """The `pm.Model` that the backend samples, to extend or to sample in another way.

    Its named variables are `slope` (item, factor), `theta` (person, factor), `correlation`, each
    of the family's parameters, and `values`, which has all of them and the hyperparameters.
    """
    from irtcmp.backends.pymc.build import build

    return build(model, responses)
