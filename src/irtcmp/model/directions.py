"""What the free parameters belong to, and directions among them that the traits can undo."""

from itertools import combinations, product

import numpy as np

from irtcmp.model.model import FIXED, Floats, Ints, Model
from irtcmp.model.transform import Transform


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


def trait_directions(transform: Transform, u: Floats) -> Floats:
    """(n_free, direction) changes of `u` that act as an affine map of the traits would.

    Each concerns the items of one factor, and the factors that all of those load on. Where ties
    or a family's form allow no such change, a direction is only something like it.
    """
    model, offsets = transform.model, predictor_offsets(transform)
    slopes, stretch = model.slopes(transform(u).values), transform.pull_back(np.ones(model.n_free))
    directions = [np.arange(model.n_free) == k for k in model.sd_index if k != FIXED]
    for members in np.unique(model.loads.T, axis=0):
        items, common = np.flatnonzero(members), np.flatnonzero(model.loads[members].all(axis=0))
        for q in common:
            directions.append(shift := np.zeros(model.n_free))
            for j in items:
                shift[model.item_index[j]] += slopes[j, q] * offsets[j]
        for q, r in product(common, repeat=2):
            index = model.slope_index[items, r]
            directions.append(shear := np.zeros(model.n_free))
            shear[index[index != FIXED]] = (slopes[items, q] / stretch[index])[index != FIXED]
    return np.array(directions, dtype=float).T


def predictor_offsets(transform: Transform) -> list[Floats]:
    """Per item, the change in its unconstrained parameters that undoes adding 1 to its predictor.

    It is found by trial: an intercept or a location is a parameter of the item's own that does so
    at random values. An item without one gets zeros.
    """
    model, rng = transform.model, np.random.default_rng(0)
    u, eta = rng.normal(0, 0.5, transform.size), rng.normal(size=5)
    users = np.bincount(np.concatenate(model.item_index), minlength=model.n_free)

    def log_probs(item: int, eta: Floats, u: Floats) -> Floats:
        return model.log_probs(item, eta, transform(u).values)

    def find(item: int) -> Floats:
        index, before = model.item_index[item], log_probs(item, eta, u)
        for slot in np.flatnonzero(users[index] == 1):
            for sign in (-1.0, 1.0):
                moved = u + sign * (np.arange(len(u)) == index[slot])
                if np.allclose(log_probs(item, eta + 1, moved), before, rtol=0, atol=1e-9):
                    return sign * (np.arange(len(index)) == slot)
        return np.zeros(len(index))

    by_type = [find(int(np.argmax(model.type_of == t))) for t in range(len(model.item_types))]
    return [by_type[t] for t in model.type_of]
