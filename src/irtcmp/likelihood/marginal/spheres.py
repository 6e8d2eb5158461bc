"""Points and weights for a standard normal distribution in several dimensions.

The radius is integrated by Gauss-Laguerre quadrature, and each sphere by a quasi-Monte Carlo
design: opposite pairs of directions, spread to least energy. A random rotation per person makes
the persons' errors independent (Genz & Monahan, 1999).
"""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

from irtcmp.model.model import Floats

Rule = tuple[Floats, Floats]
"""Points, and weights that sum to 1."""

_LARGEST_DESIGN = 96  # Pairs. More are made of turned copies.
_ROTATIONS = 509


@cache
def normal_nodes(level: int) -> Rule:
    """In one dimension, by Gauss and Hermite: 4, 6, 8, 12, 16, 24, ... nodes."""
    nodes, masses = np.polynomial.hermite_e.hermegauss((4 + 2 * (level % 2)) * 2 ** (level // 2))
    return nodes, masses / masses.sum()


@cache
def normal_points(n_dims: int, level: int) -> Rule:
    """The points are (dimension, point)."""
    if n_dims == 1:
        nodes, masses = normal_nodes(level)
        return nodes[None], masses
    radii, masses = _radii(n_dims, 3 + level * min(n_dims, 3))
    if n_dims == 2:
        pairs = np.full(len(radii), 4 + 2 * level)
    else:
        # Directions differ more the larger the sphere, so it gets more than its mass's share.
        shares = np.sqrt(masses) * radii
        wanted = (8 * n_dims * 3**level * shares / shares.sum()).clip(min=n_dims + 1)
        pairs = 8 * np.ceil(wanted / 8 - 0.01).astype(int)
    radii, masses = _widened(radii, masses, n_dims, min(1.04 + 0.06 * level, 1.25))
    rng = np.random.default_rng(level)
    shells = []
    for radius, count in zip(radii, pairs.tolist()):
        copies = math.ceil(count / _LARGEST_DESIGN)
        design = _design(n_dims, count if copies == 1 else _LARGEST_DESIGN)
        turned = np.hstack(list(_turns(rng, copies, n_dims) @ design))
        shells.append(radius * np.hstack([turned, -turned]))
    sizes = [shell.shape[1] for shell in shells]
    return np.ascontiguousarray(np.hstack(shells)), np.repeat(masses / sizes, sizes)


def rotations(y: NDArray[np.int8], n_dims: int, level: int) -> Floats:
    """An orthogonal matrix per row of `y`, which depends on that row alone."""
    multipliers = np.random.default_rng(level).integers(1, 2**30, y.shape[1])
    return _rotation_pool(n_dims)[y @ multipliers % _ROTATIONS]


@cache
def _rotation_pool(n_dims: int) -> Floats:
    return _turns(np.random.default_rng(n_dims), _ROTATIONS, n_dims)


def _turns(rng: np.random.Generator, count: int, n_dims: int) -> Floats:
    q, r = np.linalg.qr(rng.standard_normal((count, n_dims, n_dims)))
    return q * np.sign(r.diagonal(axis1=1, axis2=2))[:, None]


def _radii(n_dims: int, count: int) -> tuple[Floats, Floats]:
    """Gauss's rule for the chi distribution, by Golub and Welsch's eigenproblem."""
    k = np.arange(count)
    beside = np.sqrt(k * (k + n_dims / 2 - 1))[1:]
    halves, vectors = np.linalg.eigh(np.diag(2 * k + n_dims / 2) + np.diag(beside, -1))
    return np.sqrt(2 * halves), vectors[0] ** 2


def _widened(radii: Floats, masses: Floats, n_dims: int, factor: float) -> tuple[Floats, Floats]:
    """Reach farther, for posteriors' heavy tails; the normal's mass and variance stay exact."""
    masses = masses * np.exp(-0.5 * (factor**2 - 1.0) * radii**2)
    masses /= masses.sum()
    return radii * np.sqrt(n_dims / (masses @ radii**2)), masses


@cache
def _design(n_dims: int, count: int) -> Floats:
    """(dimension, direction) unit vectors that lower the sum of their cosines' sixth powers."""
    if n_dims == 2:
        angles = np.pi * np.arange(count) / count
        return np.array([np.cos(angles), np.sin(angles)])
    x = np.random.default_rng(count).standard_normal((n_dims, count))
    x /= np.linalg.norm(x, axis=0)
    velocity = np.zeros_like(x)
    for _ in range(60):
        cosines = x.T @ x
        squares = cosines * cosines
        push = x @ (squares * squares * cosines)
        outward = (push * x).sum(axis=0)
        velocity = 0.8 * velocity - 0.5 * (push - outward * x) / outward.mean()
        x += velocity
        x /= np.linalg.norm(x, axis=0)
    for _ in range(10):  # Make the second moments exact.
        left, _, right = np.linalg.svd(x, full_matrices=False)
        x = left @ right
        x /= np.linalg.norm(x, axis=0)
    return x
