"""Indices that are a sum over units, and so can be computed a few units at a time."""

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from irtcmp.caching import cached_property
from irtcmp.fits.convergence import mean_error
from irtcmp.fits.fit import Fit
from irtcmp.fits.subset import Subset
from irtcmp.likelihood.marginal import too_large
from irtcmp.likelihood.moments import Moments, moments
from irtcmp.model.model import Floats, Ints, Model
from irtcmp.plugin.backend import Product
from irtcmp.plugin.differences import standard_error
from irtcmp.plugin.index import Focus, Index, IndexValue
from irtcmp.plugin.run import Run


@dataclass(frozen=True, eq=False)
class Block:
    """The log-likelihood of some units at all draws, as (unit, draw). Read it; do not keep it."""

    log_lik: NDArray[np.floating[Any]]

    @cached_property
    def moments(self) -> Moments:
        """Averages over the draws, computed once for all the indices that use them."""
        return moments(self.log_lik)


@dataclass(frozen=True, eq=False)
class Terms:
    """What an index makes of a block or, joined, of all blocks.

    Attributes:
        value: Per unit, its term of the total.
        influence: Per draw, a number whose mean over draws moves as the sum of `value` does.
            If that sum is a plain mean over draws, this is what is averaged. Without it there
            is no Monte Carlo error.
        extra: Other figures per unit, for `summarise`.
    """

    value: Floats
    influence: Floats | None = None
    extra: Mapping[str, Floats] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Sample:
    """What is known about the draws and units behind the blocks.

    Attributes:
        n_chains, n_draws: The draws in a block run by chain; `n_draws` counts them all.
        plug_in: Gives the log-likelihood at the posterior mean.
        clusters: As in `IndexValue`.
        subset: Set if the blocks hold only some of the fit's draws.
    """

    n_chains: int
    n_draws: int
    plug_in: Callable[[], Terms] | None = None
    clusters: Ints | None = None
    subset: Subset | None = None

    def total(self, terms: Terms) -> IndexValue:
        """The sum of the terms, with its standard error and its Monte Carlo error."""
        pointwise, error = terms.value, math.nan
        details: dict[str, Any] = {"n_draws": self.n_draws}
        if terms.influence is not None and self.subset is not None:
            shift, error, details["mcse_all_draws"] = self.subset.extrapolate(terms.influence)
            pointwise = pointwise + shift / len(pointwise)
        elif terms.influence is not None:
            error = float(mean_error(terms.influence.reshape(self.n_chains, -1, 1))[0])
        return IndexValue(
            value=float(pointwise.sum()),
            se=standard_error(pointwise, self.clusters),
            mcse=error if math.isfinite(error) else None,
            pointwise=pointwise,
            clusters=self.clusters,
            details=details,
        )


class PointwiseIndex(Index):
    """An index of a posterior. All of a fit's share one pass over its log-likelihood."""

    threshold: ClassVar[float | None] = None
    foci: ClassVar[tuple[Focus, ...]] = ("conditional", "marginal")

    focus: Focus = "conditional"

    @abstractmethod
    def pointwise(self, block: Block) -> Terms:
        """The terms of one block. It may be called on several threads at once."""

    def summarise(self, terms: Terms, sample: Sample) -> IndexValue:
        """The result, from all blocks' terms."""
        return sample.total(terms)

    @property
    def needs(self) -> frozenset[Product]:
        return frozenset({"draws", "traits"} if self.focus == "conditional" else {"draws"})

    def unsupported(self, model: Model) -> str | None:
        return None if self.focus == "conditional" else too_large(model)

    def compute(self, fit: Fit, run: Run) -> IndexValue:
        from irtcmp.plugin.evaluation import evaluate

        (result,) = evaluate([self], fit, run)
        if isinstance(result, Exception):
            raise result
        return result
