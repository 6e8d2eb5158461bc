"""The log-likelihood of each response given sampled traits, a few responses at a time."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from irtcmp.data import MISSING
from irtcmp.kernels import calls
from irtcmp.kernels.jit import jit, simd
from irtcmp.kernels.lanes import TILE, transpose_tile
from irtcmp.likelihood.items import compile_items
from irtcmp.model.model import FIXED, Floats, Ints, Model

_CELLS = 2**22  # In a block: it then stays in the processor's cache.
_FEWEST_PERSONS = 64  # With fewer, calling a kernel costs more than running it.


class Part(NamedTuple):
    """The responses of some persons to one item; `units` are their places among all responses."""

    item: int
    persons: Ints
    units: Ints


class ConditionalLikelihood:
    """For (item, person) `y`, (draw, parameter) `values` and (draw, factor, person) `theta`."""

    def __init__(
        self, model: Model, y: NDArray[np.int8], values: Floats, theta: NDArray[np.float32]
    ) -> None:
        self.model, self.y, self.values = model, y, values
        self.theta = np.ascontiguousarray(theta, dtype=np.float32)
        self.items = compile_items(model, np.float32)
        self._places = np.cumsum(y.T != MISSING).reshape(y.T.shape).T - 1

    def parts(self) -> Iterator[Part]:
        """All observed responses. Neighbours share persons, whose traits are then still cached."""
        answered = [np.flatnonzero(row != MISSING) for row in self.y]
        size = max(_FEWEST_PERSONS, _CELLS // len(self.values) // 32 * 32)
        for start in range(0, max(map(len, answered)), size):
            for j, everyone in enumerate(answered):
                if len(persons := everyone[start : start + size]):
                    yield Part(j, persons, self._places[j, persons])

    def block(self, part: Part) -> NDArray[np.float32]:
        """(response, draw)."""
        j, n = part.item, len(part.persons)
        padded = -(-n // TILE) * TILE
        y = np.full(padded, MISSING, dtype=np.int8)
        y[:n] = self.y[j, part.persons]
        factors, slopes = self._slopes(j, self.values)
        out = np.empty((padded, len(self.values)), dtype=np.float32)
        _fill(
            self.items.value[j],
            y,
            part.persons,
            self.theta,
            factors,
            np.ascontiguousarray(slopes, dtype=np.float32),
            np.ascontiguousarray(self.values[:, self.model.item_index[j]]),
            out,
        )
        return out[:n]

    def at_mean(self) -> tuple[Floats, Floats]:
        """Each response's log-likelihood at the posterior mean, and each draw's effect on it.

        The effect is the gradient of the total there, times the draw.
        """
        point, traits = self.values.mean(axis=0), _mean(self.theta)
        d_point, d_traits = np.zeros_like(point), np.zeros_like(traits)
        log_lik, d_eta = np.empty((2, *self.y.shape), dtype=np.float32)
        ones = np.ones(self.y.shape[1], dtype=np.float32)
        for j, (y, index) in enumerate(zip(self.y, self.model.item_index)):
            factors, slopes = self._slopes(j, point)
            eta, d_p = (slopes @ traits[factors]).astype(np.float32), np.zeros(len(index))
            calls.value(self.items.value[j], eta, y, point[index], log_lik[j])
            calls.gradient(self.items.gradient[j], eta, y, ones, point[index], d_eta[j], d_p)
            d_traits[factors] += np.outer(slopes, d_eta[j])
            free = self.model.slope_index[j] != FIXED
            np.add.at(d_point, self.model.slope_index[j, free], traits[free] @ d_eta[j])
            np.add.at(d_point, index, d_p)
        by_traits = self.theta.reshape(len(self.theta), -1) @ d_traits.ravel().astype(np.float32)
        return log_lik.T[self.y.T != MISSING].astype(float), self.values @ d_point + by_traits

    def _slopes(self, item: int, values: Floats) -> tuple[Ints, Floats]:
        """The item's factors, and its (..., factor) slopes on them."""
        own = slice(*self.items.loading_start[item : item + 2])
        index, fixed = self.items.slope_index[own], self.items.slope_fixed[own]
        return self.items.factor[own], np.where(index == FIXED, fixed, values[..., index])


@simd
def _fill(
    address: int, y: Any, persons: Ints, theta: Any, factors: Ints, slopes: Any, p: Any, out: Any
) -> None:
    """A kernel runs along persons and an index along draws, so tiles are turned on the way."""
    n, n_draws, first = len(persons), len(theta), persons[0]
    adjacent = persons[-1] - first == n - 1
    eta = np.zeros(len(y), dtype=np.float32)
    rows = np.zeros((2 * TILE, len(y)), dtype=np.float32)
    for start in range(0, n_draws, len(rows)):
        count = min(len(rows), n_draws - start)
        for s in range(start, start + count):
            for i in range(n):
                eta[i] = 0.0
            for k in range(len(factors)):
                slope, traits = slopes[s, k], theta[s, factors[k]]
                if adjacent:
                    traits = traits[first:]
                    for i in range(n):
                        eta[i] += slope * traits[i]
                else:
                    for i in range(n):
                        eta[i] += slope * traits[np.uintp(persons[i])]
            calls.value(address, eta, y, p[s], rows[s - start])
        whole = count - count % TILE
        for i in range(0, len(y), TILE):
            for r in range(0, whole, TILE):
                transpose_tile(rows, r, i, out, i, start + r)
        for r in range(whole, count):
            for i in range(n):
                out[i, start + r] = rows[r, i]


@jit
def _mean(theta: Any) -> Floats:
    total = np.zeros(theta.shape[1:])
    for s in range(len(theta)):
        for q in range(theta.shape[1]):
            for i in range(theta.shape[2]):
                total[q, i] += theta[s, q, i] * (1.0 / len(theta))
    return total
