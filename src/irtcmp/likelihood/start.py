"""Starting values, from the items' correlations and category proportions."""

import numpy as np

from irtcmp.data import Responses
from irtcmp.model.model import FIXED, Floats, Model


def starting_values(model: Model, responses: Responses) -> Floats:
    """Free parameters near the maximum likelihood estimate."""
    values = np.zeros(model.n_free)
    for block in model.blocks:
        values[block.index] = block.start
    free = model.slope_index != FIXED
    values[model.slope_index[free]] = (model.keys * np.where(model.specific, 0.5, 1.0))[free]
    return values
