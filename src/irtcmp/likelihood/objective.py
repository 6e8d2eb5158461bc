"""What a marginal maximiser climbs: the log-likelihood, or log posterior, of unconstrained `u`."""

import numpy as np

from irtcmp.likelihood.marginal import Marginal
from irtcmp.model.model import FIXED, Floats, Ints, Model
from irtcmp.model.transform import Transform

STEEPEST = 7.0
"""Where a slope that runs off is stopped, in SDs of its item's latent residual."""

# Times the log determinant of the traits' covariance. A maximum on the boundary then lies just
# inside it, and the log-likelihood is lower by about half of this.
_BARRIER = 1e-3


class Objective:
    """With `priors`, the density is that of the parameters on their own scale.

    Attributes:
        blur: The prior is averaged over `u` plus and minus this. The joint mode of parameters and
            their prior's SD has that SD near zero; counting their uncertainty keeps it away.
    """

    def __init__(self, model: Model, priors: bool) -> None:
        self.model, self.transform = model, Transform(model, priors)
        self.blur = np.zeros(self.transform.size)
        free = model.slope_index != FIXED
        self._limits = np.full(model.n_free, np.inf)
        limits = STEEPEST * model.residual_sds
        self._limits[model.slope_index[free]] = limits[np.nonzero(free)[0]]
        self._limits[model.sd_index[model.sd_index != FIXED]] = limits.max()

    def values(self, u: Floats) -> Floats:
        return self.transform(u).values

    def __call__(self, rule: Marginal, u: Floats) -> tuple[float, Floats]:
        """The height and its gradient; minus infinity where the model has no likelihood."""
        point = self.transform(u)
        try:
            with np.errstate(all="ignore"):
                loglik, d_values = rule.gradient(point.values)
        except np.linalg.LinAlgError:
            return -np.inf, np.zeros_like(u)
        gradient = self.transform.pull_back(d_values)
        penalty, d_penalty = self.penalty(u)
        height, gradient = loglik + penalty, gradient + d_penalty
        return (height if np.isfinite(height + gradient.sum()) else -np.inf), gradient

    def penalty(self, u: Floats) -> tuple[float, Floats]:
        """All but the log-likelihood: the barrier, the stop for slopes, and any prior."""
        point = self.transform(u)
        beyond = point.values - point.values.clip(-self._limits, self._limits)
        diagonal = point.cholesky.diagonal()
        height = _BARRIER * np.log(diagonal).sum() - 0.5 * beyond @ beyond
        gradient = self.transform.pull_back(-beyond, np.diag(_BARRIER / diagonal))
        for shifted in (u + self.blur, u - self.blur) if self.transform.priors else ():
            height += 0.5 * self.transform(shifted).log_prior
            gradient += self.transform.pull_back(np.zeros(0), prior=0.5)
        return float(height), gradient

    def jacobian(self, u: Floats, blocks: Ints) -> Floats:
        """(block, value, u) derivatives, for (block, member) positions that share no constraint."""
        self.transform(u)
        seeds = (np.bincount(each, minlength=self.model.n_free).astype(float) for each in blocks.T)
        return np.stack([self.transform.pull_back(seed)[blocks] for seed in seeds], axis=1)
