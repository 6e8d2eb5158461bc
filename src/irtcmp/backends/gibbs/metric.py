"""Coordinates in which each person's traits, and each item's parameters, have unit curvature."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from irtcmp.backends.gibbs.posterior import Posterior, Singles, State, gradient
from irtcmp.kernels.jit import simd
from irtcmp.model.directions import item_owners
from irtcmp.model.model import FIXED, Floats, Ints, Model

_NUDGE = 0.01
_LEAST_CURVATURE = 0.5
_POOLING = 0.3  # The share of the mean curvature in each person's, which few states estimate.


class Metric(NamedTuple):
    """Sparse matrices C with C C' = 1 / curvature, as (row, column) entries and their weights.

    Every person has the same entries, and weights of their own.
    """

    item_entries: Ints
    item_weights: Floats
    trait_entries: Ints
    trait_weights: Singles


class Mirror(NamedTuple):
    """A factor changes sign: z is reflected along the unit `normal`, and `slopes` are negated."""

    normal: Floats
    slopes: Ints


@simd
def whiten(metric: Metric, d_z: Singles, out: Singles) -> None:
    """A gradient by the traits, in the metric's coordinates."""
    out.fill(0.0)
    for e in range(len(metric.trait_entries)):
        row, column = metric.trait_entries[e, 0], metric.trait_entries[e, 1]
        for i in range(d_z.shape[1]):
            out[column, i] += metric.trait_weights[e, i] * d_z[row, i]


class Curvature:
    """Averages the log posterior's second derivatives over the states that it is shown.

    Given all else, persons are independent, and so are items. One nudge to the same coordinate
    of them all therefore gives a column of every block, from a single gradient.
    """

    def __init__(self, model: Model, posterior: Posterior, size: int) -> None:
        self._posterior = posterior
        self._groups = _independent_blocks(model, size)
        self._count = 0
        self._sums: list[Floats] = []

    def observe(self, state: State) -> None:
        gradient(self._posterior, state)
        d_u, d_z = state.d_u.copy(), state.d_z.copy()
        seen = [np.array([d_z - self._nudged(state, state.z, q).d_z for q in range(len(d_z))])]
        for blocks in self._groups:
            real = blocks != FIXED
            changes = [d_u - self._nudged(state, state.u, row[row != FIXED]).d_u for row in blocks]
            seen.append(np.array(changes)[:, blocks] * real * real[:, None])
        self._sums = [a + b for a, b in zip(self._sums, seen)] if self._count else seen
        self._count += 1

    def _mirror(self, normal: Floats, slopes: Ints) -> None:
        turn = np.eye(len(normal)) - 2 * np.outer(normal, normal)
        persons, *others = self._sums
        persons += turn @ np.tensordot(turn, persons, 1)
        persons /= 2
        for blocks, total in zip(self._groups, others):
            turned = np.isin(blocks, slopes)
            total *= turned == turned[:, None]

    def take_metric(self, mirrors: Sequence[Mirror] = ()) -> Metric:
        """For the states seen so far, which are then forgotten, and their images in `mirrors`."""
        for mirror in mirrors:
            self._mirror(*mirror)
        persons, *others = (total / (_NUDGE * self._count) for total in self._sums)
        self._count = 0
        pooled = persons + _POOLING * (persons.mean(axis=2, keepdims=True) - persons)
        traits, *groups = map(_inverse_root, [pooled, *others])
        entries, weights = [], []
        for blocks, root in zip(self._groups, groups):
            row, column, block = np.nonzero(root * (blocks != FIXED) * (blocks != FIXED)[:, None])
            entries.append(np.column_stack([blocks[row, block], blocks[column, block]]))
            weights.append(root[row, column, block])
        used = traits.any(axis=2)
        return Metric(
            np.concatenate(entries),
            np.concatenate(weights),
            np.ascontiguousarray(np.argwhere(used)),
            traits[used].astype(np.float32),
        )

    def _nudged(self, state: State, position: np.ndarray, where: int | Ints) -> State:
        before = position[where].copy()
        position[where] += _NUDGE
        gradient(self._posterior, state)
        position[where] = before
        return state


def _independent_blocks(model: Model, size: int) -> list[Ints]:
    """(coordinate, block) positions, padded with `FIXED`: each item's own, then all the rest.

    Specific slopes come first, so that each is moved by a single coordinate of the metric.
    """
    order = np.argsort(~model.specific, kind="stable")
    owned = np.flatnonzero(item_owners(model) >= 0)
    alone = set(owned.tolist())
    own = [
        [k for k in dict.fromkeys([*slopes[order].tolist(), *index.tolist()]) if k in alone]
        for index, slopes in zip(model.item_index, model.slope_index)
    ]
    width = max(map(len, own))
    items = np.array([positions + [FIXED] * (width - len(positions)) for positions in own]).T
    return [blocks for blocks in (items, np.delete(np.arange(size), owned)[:, None]) if blocks.size]


def _inverse_root(curvature: Floats) -> Floats:
    """The lower Cholesky factors of the inverses of (row, column, block) matrices.

    Elimination runs from the last coordinate, so specific factors cause no fill-in. Pivots have
    a floor, since a posterior need not be log-concave.
    """
    rest = 0.5 * (curvature + curvature.swapaxes(0, 1))
    floors = np.maximum(0.02 * np.abs(np.einsum("kkb->kb", rest)), _LEAST_CURVATURE)
    root, pulls = np.zeros_like(rest), np.zeros_like(rest)
    for k in reversed(range(len(rest))):
        pivot = np.maximum(np.abs(rest[k, k]), floors[k])
        root[k, k], pulls[k, :k] = pivot**-0.5, rest[k, :k] / pivot
        rest[:k, :k] -= pulls[k, :k] * rest[k, :k, None]
    for k in range(len(rest)):
        root[k, :k] = -np.einsum("mb,mcb->cb", pulls[k, :k], root[:k, :k])
    return root
