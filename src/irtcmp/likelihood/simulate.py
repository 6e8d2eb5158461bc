"""Draw traits and responses from a model."""

import numpy as np
from numpy.typing import NDArray

from irtcmp.model.model import Floats, Model


def simulate(
    model: Model, values: Floats, n_persons: int, rng: np.random.Generator
) -> tuple[NDArray[np.int8], Floats]:
    """(person, item) positions in `model.categories`, and the (person, factor) traits."""
    cholesky = np.linalg.cholesky(model.covariance(values))
    theta = rng.standard_normal((n_persons, model.n_factors)) @ cholesky.T
    codes = np.empty((n_persons, model.n_items), dtype=np.int8)
    for j, slopes in enumerate(model.slopes(values)):
        below = np.exp(model.log_probs(j, theta @ slopes, values)).cumsum(axis=1)[:, :-1]
        codes[:, j] = (rng.random((n_persons, 1)) > below).sum(axis=1)
    return codes, theta
