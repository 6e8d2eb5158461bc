"""Factor rotation by gradient projection (Jennrich, 2001 and 2002), of many matrices at once.

Loadings are (matrix, item, factor) and turns are (matrix, factor, factor), as in `Rotation`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from irtcmp.model.model import Floats

Criterion: TypeAlias = Callable[[Floats], tuple[Floats, Floats]]
"""Rotated loadings -> how far each matrix is from simple, and the gradient of that."""

_STARTS = 40
_MOST_STEPS = 2000
_TOLERANCE = 1e-9
_GEOMIN_DELTA = 0.01
_PROMAX_POWER = 4


def varimax(loadings: Floats) -> tuple[Floats, Floats]:
    """Minus the variance of each factor's squared loadings."""
    spread = loadings**2 - (loadings**2).mean(axis=1, keepdims=True)
    return -0.25 * (spread**2).sum(axis=(1, 2)), -loadings * spread


def quartimin(loadings: Floats) -> tuple[Floats, Floats]:
    """The products of each item's squared loadings, two factors at a time."""
    squares = loadings**2
    others = squares.sum(axis=2, keepdims=True) - squares
    return 0.25 * (squares * others).sum(axis=(1, 2)), loadings * others


def biquartimin(loadings: Floats) -> tuple[Floats, Floats]:
    """Quartimin of all factors but the first (Jennrich & Bentler, 2011)."""
    return quartimin(loadings * (np.arange(loadings.shape[2]) > 0))


def geomin(loadings: Floats) -> tuple[Floats, Floats]:
    """The geometric means of each item's squared loadings."""
    squares = loadings**2 + _GEOMIN_DELTA
    means = np.exp(np.log(squares).mean(axis=2, keepdims=True))
    return means.sum(axis=(1, 2)), 2 / loadings.shape[2] * loadings / squares * means


def principal_axes(loadings: Floats) -> Floats:
    """Each factor explains as much as it can of what those before it leave."""
    return _arranged(loadings, np.linalg.eigh(loadings.mT @ loadings)[1])


@dataclass(frozen=True)
class Simplest:
    """The rotation that minimises a criterion.

    Criteria have local minima, so the stack's mean is rotated from many fixed starts. Each matrix
    then descends from the best of those.

    Attributes:
        oblique: Whether the factors may correlate.
        kaiser: Whether items are first scaled to equal communality.
        keep: The number of leading factors that the criterion tells from the rest.
    """

    criterion: Criterion
    oblique: bool = False
    kaiser: bool = False
    keep: int = 0

    def __call__(self, loadings: Floats) -> Floats:
        lengths = np.linalg.norm(loadings, axis=2, keepdims=True).clip(min=1e-12)
        scaled = loadings / lengths if self.kaiser else loadings
        mean, n = scaled.mean(axis=0, keepdims=True), loadings.shape[2]
        starts = np.linalg.qr(np.random.default_rng(0).normal(size=(_STARTS, n, n)))[0]
        starts[0] = np.eye(n)
        ends, values = self._descend(mean.repeat(_STARTS, axis=0), principal_axes(mean) @ starts)
        best = ends[np.argmax(values <= values.min() + _TOLERANCE)]
        turns, _ = self._descend(scaled, np.tile(best, (len(loadings), 1, 1)))
        return _arranged(loadings, turns, self.keep)

    def _descend(self, loadings: Floats, turns: Floats) -> tuple[Floats, Floats]:
        """Barzilai-Borwein steps down the projected gradient, shortened until they gain."""
        values, gradients = self._evaluate(loadings, turns)
        steps = np.ones(len(turns))
        for _ in range(_MOST_STEPS):
            active = np.flatnonzero(_dot(gradients, gradients) > _TOLERANCE**2)
            if not len(active):
                break
            trial = self._retract(turns[active] - steps[active, None, None] * gradients[active])
            value, gradient = self._evaluate(loadings[active], trial)
            gained = (
                value <= values[active] + 1e-13
            )  # Near the minimum, gains are lost in rounding.
            moved, change = trial - turns[active], gradient - gradients[active]
            secant = np.abs(_dot(moved, change)) / _dot(change, change).clip(min=1e-300)
            steps[active] = np.where(gained, secant.clip(1e-4, 1e3), steps[active] / 4)
            kept = active[gained]
            turns[kept], values[kept], gradients[kept] = (
                x[gained] for x in (trial, value, gradient)
            )
        return turns, values

    def _evaluate(self, loadings: Floats, turns: Floats) -> tuple[Floats, Floats]:
        """The criterion, and its gradient among the turns that are allowed."""
        if self.oblique:
            inverse = np.linalg.inv(turns)
            rotated = loadings @ inverse.mT
            value, by_loading = self.criterion(rotated)
            gradient = -(rotated.mT @ by_loading @ inverse).mT
            return value, gradient - turns * (turns * gradient).sum(axis=1, keepdims=True)
        rotated = loadings @ turns
        value, by_loading = self.criterion(rotated)
        torque = rotated.mT @ by_loading
        return value, turns @ (torque - torque.mT) / 2

    def _retract(self, turns: Floats) -> Floats:
        """A nearby matrix that has unit columns, or is orthogonal."""
        if self.oblique:
            return turns / np.linalg.norm(turns, axis=1, keepdims=True)
        orthogonal, triangle = np.linalg.qr(turns)
        return orthogonal * np.sign(triangle.diagonal(axis1=1, axis2=2))[:, None]


normal_varimax = Simplest(varimax, kaiser=True)


def promax(loadings: Floats) -> Floats:
    """The least-squares oblique fit to a power of the varimax loadings (Hendrickson & White)."""
    start = loadings @ normal_varimax(loadings)
    target = start * np.abs(start) ** (_PROMAX_POWER - 1)
    turns = np.linalg.pinv(np.linalg.pinv(loadings) @ target).mT
    return _arranged(loadings, turns / np.linalg.norm(turns, axis=1, keepdims=True))


def _arranged(loadings: Floats, turns: Floats, keep: int = 0) -> Floats:
    """Order factors by their mean loadings' sum of squares, and make the sum of those positive."""
    turns = _matched(loadings, turns, keep)
    mean = (loadings @ np.linalg.inv(turns).mT).mean(axis=0)
    sizes = (mean**2).sum(axis=0)
    sizes[:keep] = np.inf
    return (turns * np.where(mean.sum(axis=0) < 0, -1, 1))[..., np.argsort(-sizes)]


def _matched(loadings: Floats, turns: Floats, keep: int) -> Floats:
    """Give every matrix's factors the order and signs of the one nearest the stack's mean."""
    from scipy.optimize import linear_sum_assignment

    rotated, gaps = loadings @ np.linalg.inv(turns).mT, loadings - loadings.mean(axis=0)
    overlaps = rotated[np.argmin(_dot(gaps, gaps))].T @ rotated
    matched, places = np.empty_like(turns), np.arange(turns.shape[2])
    for out, turn, overlap in zip(matched, turns, overlaps):
        _, others = linear_sum_assignment(np.abs(overlap[keep:, keep:]), maximize=True)
        order = np.append(places[:keep], keep + others)
        out[:] = turn[:, order] * np.where(overlap[places, order] < 0, -1, 1)
    return matched


def _dot(a: Floats, b: Floats) -> Floats:
    return (a * b).sum(axis=(1, 2))
