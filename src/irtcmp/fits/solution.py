"""The factors as they are reported: an exploratory model's rotated, any other's as fitted."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from irtcmp.model.correlations import Correlations
from irtcmp.model.model import Floats, Model


@dataclass(frozen=True, eq=False)
class Solution:
    """Leading axes are those of the parameter values: (chain, draw) in `Fit.solution`.

    Attributes:
        slope: (..., item, factor).
        correlation: (..., factor, factor).
        turn: (..., factor, factor). Reported traits are `theta @ turn`; None if not rotated.
    """

    slope: Floats
    correlation: Floats
    turn: Floats | None = None

    def traits(self, theta: NDArray[np.float32]) -> NDArray[np.float32]:
        """An estimate's (chain, draw, factor, person) traits as reported."""
        return theta if self.turn is None else self.turn.mT.astype(theta.dtype) @ theta


def solve(model: Model, values: Floats) -> Solution:
    """Each set of values is rotated for itself, so that the correlations vary with them too."""
    slopes = model.slopes(values)
    if model.rotation is None:
        return Solution(slopes, model.correlation(values))
    loadings = slopes / latent_sds(model, values)[..., None]
    turn = model.rotation(loadings.reshape(-1, model.n_items, model.n_factors))
    turn = turn.reshape(*values.shape[:-1], model.n_factors, model.n_factors)
    return Solution(slopes @ np.linalg.inv(turn).mT, (turn.mT @ turn).round(12) + 0.0, turn)


def rotated_model(model: Model) -> Model:
    """The model that a solution's factors belong to: if rotated, they are free to correlate."""
    if model.rotation is None:
        return model
    pairs = tuple((i, k) for i in range(model.n_factors) for k in range(i))
    labels = [f"correlation[{model.factors[k]}, {model.factors[i]}]" for i, k in pairs]
    return replace(
        model,
        correlations=Correlations(model.n_factors, pairs, {}),
        correlation_index=model.n_free + np.arange(len(pairs)),
        labels=(*model.labels, *labels),
        rotation=None,
    )


def rotated_values(model: Model, values: Floats, solution: Solution) -> Floats:
    """The values of `rotated_model`."""
    if model.rotation is None:
        return values
    rows, columns = np.tril_indices(model.n_factors, -1)
    rotated = np.concatenate([values, solution.correlation[..., rows, columns]], axis=-1)
    rotated[..., model.slope_index] = solution.slope
    return rotated


def latent_sds(model: Model, values: Floats) -> Floats:
    """(..., item) SDs of the continuous responses behind the items: predictor plus residual."""
    return np.sqrt(model.predictor_variances(values) + model.residual_sds**2)


def standardised(model: Model, values: Floats, solution: Solution) -> Floats:
    """(..., item, factor) loadings, for traits and continuous responses of unit variance."""
    scale = model.trait_sds(values)[..., None, :] / latent_sds(model, values)[..., None]
    return solution.slope * scale
