"""Which parameters of a maximum lie on the edge of their space."""

import numpy as np
from numpy.typing import NDArray

from irtcmp.model.model import FIXED, Floats, Model


def at_limit(model: Model, values: Floats) -> NDArray[np.bool_]:
    """Per free parameter: within 1% of an end of its interval, as guessing often is of 0."""
    reached = np.zeros(model.n_free, dtype=bool)
    for block in model.blocks:
        lower, upper = block.constraint.bounds
        if np.isfinite(upper - lower):
            share = (values[block.index] - lower) / (upper - lower)
            reached[block.index] = np.minimum(share, 1 - share) < 0.01
    return reached


def singular(model: Model, values: Floats) -> NDArray[np.bool_]:
    """Per free parameter: an SD of about 0, or a correlation among dependent factors."""
    reached = np.zeros(model.n_free, dtype=bool)
    sds = model.sd_index[model.sd_index != FIXED]
    reached[sds] = values[sds] < 0.05
    correlation = model.correlation(values)
    dependent = np.linalg.inv(correlation).diagonal() > 250.0  # Squared multiple correlation 0.996.
    for position, (i, k) in zip(model.correlation_index, model.correlations.pairs):
        reached[position] = dependent[i] and dependent[k]
    return reached
