"""The mixture of models that predicts left-out units best (Yao et al., 2018)."""

from collections.abc import Sequence

import numpy as np

from irtcmp.model.model import Floats
from irtcmp.plugin import IndexValue, InputError
from irtcmp.plugin.differences import paired_terms


def stacking_weights(results: Sequence[IndexValue]) -> Floats:
    """Weights, summing to 1, that maximise the mixture's total log density over the units.

    They are shares in a prediction, not probabilities of being true. Equal models share equally.
    """
    gaps = [paired_terms(result, results[0]) for result in results]
    if not gaps or results[0].scale != "log" or any(gap is None for gap in gaps):
        raise InputError("stacking needs a log density per unit from each model, as loo gives")
    logs = np.array(gaps)
    densities = np.exp(logs - logs.max(axis=0))
    weights = np.full(len(logs), 1 / len(logs))
    for barrier in 10.0 ** np.arange(0, -9, -1):
        weights = _maximise(densities, weights, barrier)
    return weights


def _maximise(densities: Floats, weights: Floats, barrier: float) -> Floats:
    """Newton's method, with `barrier` times the weights' logs added to keep them positive."""
    for _ in range(50):
        shares = weights[:, None] * densities / (weights @ densities)
        curvature = shares @ shares.T + barrier * np.eye(len(weights))
        gradient = shares.sum(axis=1) + barrier - weights * densities.shape[1]
        ascent, across = np.linalg.solve(curvature, np.column_stack([gradient, weights])).T
        step = ascent - across * (weights @ ascent) / (weights @ across)  # Relative; keeps the sum.
        weights = weights * (1 + step / max(1.0, -step.min() / 0.9))
        if np.abs(step).max() < 1e-3:
            break
    return weights / weights.sum()
