"""Undo the reflections and rotations of the factors that leave the likelihood unchanged."""

from dataclasses import replace

import numpy as np

from irtcmp.model.constraints import REAL
from irtcmp.model.estimate import Estimate
from irtcmp.model.model import FIXED, Floats, Model

_PROCRUSTES_ROUNDS = 3


def align(model: Model, estimate: Estimate) -> Estimate:
    """Turn each draw to face the same way. Its traits are turned in place."""
    values = estimate.values.copy()
    slopes = model.slopes(values)
    if model.rotation:
        turns = _rotations(slopes.reshape(-1, *slopes.shape[2:]))
        turns = turns.reshape(*slopes.shape[:2], *turns.shape[1:])
        values[..., model.slope_index] = slopes @ turns
        if estimate.theta is not None:
            for chain, turn in zip(estimate.theta, turns):
                chain[:] = turn.mT.astype(chain.dtype) @ chain
        return replace(estimate, values=values)

    signs = np.ones((*values.shape[:2], model.n_factors))
    for group in _reflectable(model, bounded=estimate.method != "ml"):
        own = slopes[..., group][..., model.loads[:, group]]
        signs[..., group] = np.where(own @ _direction(own) < 0, -1.0, 1.0)[..., None]
    free = model.slope_index != FIXED
    values[..., model.slope_index[free]] = (slopes * signs[..., None, :])[..., free]
    for position, (i, k) in zip(model.correlation_index, model.correlations.pairs):
        values[..., position] *= signs[..., i] * signs[..., k]
    if estimate.theta is not None and (signs < 0).any():
        np.multiply(estimate.theta, signs[..., None].astype(np.float32), out=estimate.theta)
    return replace(estimate, values=values, hyper=_turned_means(model, estimate, signs))


def _reflectable(model: Model, bounded: bool) -> list[list[int]]:
    """Groups of factors that change sign together: a tied slope or fixed correlation joins them."""
    pinned = [*model.item_index]
    pinned += [block.index.ravel() for block in model.blocks if bounded and block.support != REAL]
    stuck = (np.isin(model.slope_index, np.concatenate(pinned)) | (model.slope_fixed != 0)).any(0)
    fixed = model.correlations.matrix(np.zeros(len(model.correlations.pairs))) != 0
    groups = np.unique(np.linalg.matrix_power(model.tied_factors | fixed, model.n_factors), axis=0)
    return [np.flatnonzero(group).tolist() for group in groups if not stuck[group].any()]


def _direction(slopes: Floats) -> Floats:
    """The main axis of the draws of a factor's slopes, pointing where their sum is positive."""
    draws = slopes.reshape(-1, slopes.shape[-1])
    axis = draws[-1]
    for _ in range(30):
        axis = (draws @ axis) @ draws
        axis /= np.linalg.norm(axis) or 1.0
    return axis if axis.sum() >= 0 else -axis


def _turned_means(model: Model, estimate: Estimate, signs: Floats) -> Floats | None:
    if estimate.hyper is None:
        return None
    hyper = estimate.hyper.copy()
    for block in model.blocks:
        if block.name == "slope" and "mean" in block.hyper:
            factor = np.nonzero(model.slope_index == block.index[0, 0])[1][0]
            hyper[..., block.hyper["mean"]] *= signs[..., factor]
    return hyper


def _rotations(slopes: Floats) -> Floats:
    """Per draw, the orthogonal matrix that brings its slopes nearest to their aligned mean."""
    target = slopes[-1]
    for _ in range(_PROCRUSTES_ROUNDS):
        target = target @ np.linalg.svd(target, full_matrices=False)[2].T
        target = target * np.where(target.sum(axis=0) < 0, -1.0, 1.0)
        left, _, right = np.linalg.svd(slopes.mT @ target)
        turns = left @ right
        target = (slopes @ turns).mean(axis=0)
    return turns
