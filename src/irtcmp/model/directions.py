"""What the free parameters belong to: one item, or no more than a rotation of the factors."""

from itertools import combinations

import numpy as np

from irtcmp.model.model import FIXED, Floats, Ints, Model


def item_owners(model: Model) -> Ints:
    """Per free parameter, the one item that uses it, or -1."""
    owners, users = np.full(model.n_free, -1), np.zeros(model.n_free, dtype=int)
    for j, (index, slopes) in enumerate(zip(model.item_index, model.slope_index)):
        own = np.append(index, slopes[slopes != FIXED])
        owners[own] = j
        users[own] += 1
    return np.where(users == 1, owners, -1)


def rotation_directions(model: Model, values: Floats) -> Floats:
    """(n_free, angle) directions in which an exploratory model's slopes only rotate."""
    pairs = list(combinations(range(model.n_factors), 2)) if model.rotation else []
    slopes, turns = model.slopes(values), np.zeros((model.n_free, len(pairs)))
    for turn, (q, r) in zip(turns.T, pairs):
        turn[model.slope_index[:, q]], turn[model.slope_index[:, r]] = slopes[:, r], -slopes[:, q]
    return turns
