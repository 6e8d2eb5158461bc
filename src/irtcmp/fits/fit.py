"""A model, its data and a backend's estimate, together, and all that can be read from them.

The methods only delegate. Their modules are imported on first use, as they need pandas or SciPy.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from irtcmp.caching import cached_property
from irtcmp.data import Responses
from irtcmp.errors import InputError
from irtcmp.fits.convergence import Convergence, convergence
from irtcmp.model.estimate import Estimate
from irtcmp.model.model import Floats, Model

if TYPE_CHECKING:
    from pandas import DataFrame
    from xarray import DataTree

    from irtcmp.fits.curves import Curves
    from irtcmp.fits.solution import Solution
    from irtcmp.likelihood.marginal import Traits

Form: TypeAlias = Literal["slopes", "difficulties", "loadings"]


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A fitted model. Make one with `finish`, which aligns and checks the estimate.

    Tables of estimates have the columns `estimate`, `sd`, `lower` and `upper`: a posterior mean,
    SD and 95% interval, or a maximum with its standard error and Wald interval. A maximum's errors
    need the information matrix, which is computed once; `errors=False` leaves them blank instead.
    """

    model: Model
    responses: Responses
    backend: str
    estimate: Estimate
    seconds: float = 0.0

    @property
    def status(self) -> str:
        return "unreliable" if self.estimate.problems else "ok"

    @property
    def reason(self) -> str | None:
        return " ".join(self.estimate.problems) or None

    @property
    def loglik(self) -> float | None:
        """The marginal log-likelihood at the maximum, where the backend found one."""
        return self.estimate.loglik

    @property
    def n_parameters(self) -> int:
        return self.model.n_parameters

    @property
    def sampled(self) -> bool:
        """Whether the estimate is posterior draws, as opposed to a maximum."""
        return self.estimate.method == "posterior"

    @cached_property
    def y(self) -> NDArray[np.int8]:
        """(item, person) responses as the model's categories."""
        return self.model.encode(self.responses)

    @cached_property
    def point(self) -> Floats:
        """The maximum, or the posterior mean, of the free parameters."""
        return self.estimate.values.mean(axis=(0, 1))

    @cached_property
    def covariance(self) -> Floats:
        """Of the free parameters: that of the draws, or the inverse of the information."""
        if self.sampled:
            return np.cov(self.estimate.values.reshape(-1, self.model.n_free), rowvar=False)
        from irtcmp.likelihood.information import covariance

        return covariance(self.model, self.responses, self.estimate)

    @cached_property
    def convergence(self) -> Convergence:
        """R-hat and effective sample size of the parameters as they were sampled."""
        if not self.sampled:
            raise InputError(f"{self.model.name!r} on {self.backend} has no draws")
        return convergence(self.estimate.values)

    @cached_property
    def solution(self) -> Solution:
        """The draws of slopes, correlations and traits as reported: rotated, if exploratory."""
        from irtcmp.fits.solution import solve

        return solve(self.model, self.estimate.values)

    def parameters(self, errors: bool = True) -> DataFrame:
        """A row per `parameter`. Draws add `mcse`, its 95% `half_width`, `rhat` and `ess`."""
        from irtcmp.fits.parameters import parameter_table

        if errors not in self._parameter_tables:
            self._parameter_tables[errors] = parameter_table(self, errors)
        return self._parameter_tables[errors].copy()

    @cached_property
    def _parameter_tables(self) -> dict[bool, DataFrame]:
        return {}

    def item_parameters(self, form: Form = "slopes", errors: bool = True) -> DataFrame:
        """A row per `item` and `parameter`.

        The forms are slopes with intercepts, discriminations with difficulties, and standardised
        loadings with thresholds.
        """
        from irtcmp.fits.items import item_table

        return item_table(self, form, errors)

    def correlations(self) -> DataFrame:
        """The factors' correlation matrix, as reported."""
        from irtcmp.fits.parameters import correlation_table

        return correlation_table(self)

    def proportions(self) -> DataFrame:
        """A row per `item` and `category`: its `count`, and `observed` and `expected` shares."""
        from irtcmp.fits.observed import proportion_table

        return proportion_table(self)

    @property
    def proportion_rmse(self) -> float:
        """The root mean square gap between observed and expected category proportions."""
        table = self.proportions()
        return float(np.sqrt(((table["observed"] - table["expected"]) ** 2).mean()))

    def residuals(self) -> DataFrame:
        """A row per pair of items, `first` and `second`, with the dependence the model misses.

        Columns: `n`, the `observed` and `expected` correlations, and their gap, `residual`.
        """
        from irtcmp.fits.observed import residual_table

        return residual_table(self)

    @property
    def alpha(self) -> float:
        """Cronbach's alpha of all items, each keyed to run with the others."""
        from irtcmp.fits.observed import cronbach_alpha

        return cronbach_alpha(self.responses)

    def scores(self, responses: Any = None, **reading: Any) -> DataFrame:
        """Per factor F, the EAP score `F` and its posterior SD `F_sd`, for each input row.

        By default the fitted persons are scored. Others come as `Responses`, or as a frame or file
        with options of a spec's `data` section. The index is their `id`, else the `row` from 1.
        """
        from irtcmp.fits.scores import score_table

        return score_table(self, responses, reading)

    @cached_property
    def standard_traits(self) -> Traits:
        """Quick (person, factor) scores: at the point estimate, and in SDs of each trait."""
        from irtcmp.fits.scores import standard_traits

        return standard_traits(self)

    def curves(self, factor: str | None = None) -> Curves:
        """Category, item and test curves along one factor, by default the first."""
        from irtcmp.fits.curves import curves

        return curves(self, factor)

    def dimensionality(self, errors: bool = False) -> DataFrame:
        """A row per `statistic` (ecv, omega, omega_h, puc) and `factor`.

        Empty unless the model has specific factors. Draws always give intervals.
        """
        from irtcmp.fits.dimensionality import dimensionality_table

        return dimensionality_table(self, errors)

    def score_shift(self, simpler: Fit) -> DataFrame:
        """Per broad `factor`, how far scores and their SDs move from a unidimensional fit's."""
        from irtcmp.fits.scores import score_shift

        return score_shift(self, simpler)

    @cached_property
    def collapse(self) -> tuple[str, ...]:
        """A sentence for each way in which the model has collapsed into a simpler one."""
        from irtcmp.fits.dimensionality import collapse_notes

        return collapse_notes(self)

    def to_datatree(self, **options: Any) -> DataTree:
        """The fit as an ArviZ DataTree."""
        from irtcmp.fits.datatree import to_datatree

        return to_datatree(self, **options)

    def __repr__(self) -> str:
        from irtcmp.fits.display import as_text

        return as_text(self)

    def _repr_html_(self) -> str:
        from irtcmp.fits.display import as_html

        return as_html(self)
