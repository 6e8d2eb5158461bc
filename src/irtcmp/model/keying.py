"""Which way each item runs, read from the data's correlations."""

import numpy as np
from numpy.typing import NDArray

from irtcmp.data import MISSING, Responses

_CLEARLY = 3.0  # Standard errors below zero.


def item_correlations(responses: Responses) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """(item, item) correlations of the codes over the persons who answered both; their counts."""
    answered = (responses.codes != MISSING).astype(np.float32)
    counts = answered.sum(axis=0).clip(min=1)
    centred = (responses.codes - (responses.codes * answered).sum(axis=0) / counts) * answered
    scores = centred / np.sqrt((centred**2).sum(axis=0) / counts).clip(min=1e-9)
    pairs = (answered.T @ answered).astype(np.float64)
    return (scores.T @ scores / pairs.clip(min=1)).clip(-1, 1), pairs


def item_keys(
    responses: Responses, loads: NDArray[np.bool_]
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """(item, factor) signs on the first principal component of each factor's items.

    The component has a positive sum, as fitted slopes do. Also returned: the clear cases of -1.
    """
    correlation, pairs = item_correlations(responses)
    keys, clear = np.ones(loads.shape), np.zeros(loads.shape, dtype=bool)
    for factor, members in enumerate(loads.T):
        within = correlation[np.ix_(members, members)]
        component = np.linalg.eigh(within)[1][:, -1]
        component *= np.sign(component.sum().round(9) or component[0]) or 1.0
        keys[members, factor] = np.where(component < 0, -1.0, 1.0)
        # An item's correlation with the component of the other items, and its standard error.
        others = component * (1 - np.eye(len(component)))
        spread = np.sqrt(((others @ within) * others).sum(axis=1).clip(min=1e-12))
        n = (pairs[np.ix_(members, members)] * others**2).sum(axis=1)
        clear[members, factor] = (within * others).sum(axis=1) / spread * n**0.5 < -_CLEARLY
    return keys, clear & (keys < 0)
