"""Whether one model is a special case of another, found by trying to make it so.

A model's likelihood follows from two things: the covariance matrix of the items' predictors, and
each item's category probabilities as a function of its predictor. The larger model nests the
smaller if it can reproduce both. Least squares looks for the parameters that do.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np

from irtcmp.kernels.ops import NUMPY
from irtcmp.model.family import ItemType
from irtcmp.model.model import FIXED, Floats, Ints, Model, free_positions

_PREDICTORS = np.linspace(-3.0, 3.0, 13)  # Where category probabilities are compared.
_EXACT = 1e-6  # The largest misfit that counts as none.
_INSIDE = 1e-6  # How far a value on a boundary is moved off it.

_Squares: TypeAlias = Callable[[Floats], tuple[Floats, Floats, Floats]]
"""(problem, unknown) -> per problem, with residuals r and their Jacobian J: r'r, J'r and J'J."""


class Nesting(NamedTuple):
    """`regular` is False if the smaller model lies on the larger's boundary, or where some of the
    larger's parameters are not identified. A likelihood ratio is then not chi-square."""

    regular: bool


def embed(smaller: Model, values: Floats, larger: Model) -> Floats | None:
    """Values of `larger` with the likelihood that `values` give `smaller`, if there are any."""
    signs = _directions(smaller, larger)
    if signs is None:
        return None
    found = _match_covariance(larger, smaller.predictor_covariance(values) * np.outer(signs, signs))
    if found is None:
        return None
    curves = [
        smaller.log_probs(j, sign * _PREDICTORS, values)[:, ::sign] for j, sign in enumerate(signs)
    ]
    for t, kind in enumerate(larger.item_types):
        members = np.flatnonzero(larger.type_of == t)
        index = np.array([larger.item_index[j] for j in members])
        found[index] = _match_curves(kind, np.array([curves[j] for j in members]), found[index])
    misfit = [
        np.abs(larger.log_probs(j, _PREDICTORS, found) - c).max() for j, c in enumerate(curves)
    ]
    return found if np.max(misfit) < _EXACT else None


@lru_cache(maxsize=256)
def nesting(smaller: Model, larger: Model) -> Nesting | None:
    """None unless `larger` has more parameters, and reproduces `smaller` at arbitrary values."""
    if smaller.n_parameters >= larger.n_parameters:
        return None
    values = embed(smaller, _arbitrary(smaller), larger)
    if values is None:
        return None
    room = [np.linalg.eigvalsh(larger.covariance(values))[0]]
    for block in larger.blocks:
        lower, upper = block.constraint.bounds
        room += [(values[block.index] - lower).min(), (upper - values[block.index]).min()]
    identified = _rank(larger, values) >= _rank(larger, _arbitrary(larger))
    return Nesting(regular=bool(min(room) > 1e-3 and identified))


def _directions(smaller: Model, larger: Model) -> Ints | None:
    """Per item, -1 if the two models read its scale in opposite directions, else 1."""
    pairs = list(zip(smaller.categories, larger.categories))
    if smaller.items != larger.items or any(b not in (a, a[::-1]) for a, b in pairs):
        return None
    return np.array([1 if a == b else -1 for a, b in pairs])


def _arbitrary(model: Model) -> Floats:
    """Ordinary values, among which no relation holds by accident."""
    rng, values = np.random.default_rng(0), np.zeros(model.n_free)
    for block in model.blocks:
        noise = rng.uniform(-0.4, 0.4, block.index.T.shape)
        free = np.array(block.constraint.free(list(block.start)))[:, None] + noise
        values[block.index.T] = block.constraint.constrain(list(free), NUMPY)[0]
    values[model.correlation_index] = rng.uniform(0.3, 0.5, len(model.correlation_index))
    while np.linalg.eigvalsh(model.correlation(values))[0] <= 0:
        values[model.correlation_index] /= 2
    return values


def _match_covariance(model: Model, target: Floats) -> Floats | None:
    """Values with the slopes, trait SDs and correlations that give `target`; the rest are 0."""
    scale = np.linalg.norm(target)
    if np.linalg.eigvalsh(target)[: -model.n_factors].sum() > _EXACT * scale:
        return None
    positions, rng = _structural(model), np.random.default_rng(0)
    values = _peeled(model, target)
    start = values[positions]

    def squares(x: Floats) -> tuple[Floats, Floats, Floats]:
        values[positions] = x[0]
        misfit = (model.predictor_covariance(values) - target) / scale
        gradient, gram = _normal_equations(model, values, misfit)
        return np.sum(misfit**2)[None], gradient[None] / scale, gram[None] / scale**2

    for noise in (0.0, 0.2, 0.5):
        x, misfit = _least_squares(squares, (start + rng.normal(0, noise, len(start)))[None])
        values[positions] = x[0]
        if misfit[0] < _EXACT / 10 and _move_inside(model, values):
            return values
    return None


def _peeled(model: Model, target: Floats) -> Floats:
    """A start: each factor, widest first, takes the first component of what its items have left."""
    values, left = np.zeros(model.n_free), target.copy()
    values[model.sd_index[model.sd_index != FIXED]] = 1.0
    slopes = np.zeros(model.loads.shape)
    for q in np.argsort(-model.loads.sum(axis=0), kind="stable"):
        own = model.loads[:, q]
        roots, vectors = np.linalg.eigh(left[np.ix_(own, own)])
        first = vectors[:, -1] * np.sqrt(abs(roots[-1]))
        slopes[own, q] = first if first @ model.keys[own, q] >= 0 else -first
        left -= np.outer(slopes[:, q], slopes[:, q])
    free = model.slope_index != FIXED
    values[model.slope_index.T[free.T][::-1]] = slopes.T[free.T][::-1]
    return values


def _move_inside(model: Model, values: Floats) -> bool:
    """Make the traits' covariance positive definite, if it is on the edge of that. Or say no."""
    sds = model.sd_index[model.sd_index != FIXED]
    before = model.predictor_covariance(values)
    values[sds] = np.abs(values[sds]).clip(min=_INSIDE)
    if np.linalg.eigvalsh(model.correlation(values))[0] < _INSIDE:
        values[model.correlation_index] *= 1 - _INSIDE
    unchanged = np.allclose(model.predictor_covariance(values), before, rtol=1e-4, atol=1e-4)
    return bool(unchanged and np.linalg.eigvalsh(model.correlation(values))[0] > 0)


def _structural(model: Model) -> Ints:
    """The positions of the slopes, trait SDs and correlations."""
    return free_positions(model.slope_index, model.sd_index, model.correlation_index)


def _normal_equations(model: Model, values: Floats, misfit: Floats) -> tuple[Floats, Floats]:
    """J'r and J'J for the predictors' covariance. Each of its derivatives is some uv' + vu'."""
    slopes, sds = model.slopes(values), model.trait_sds(values)
    scaled = slopes * sds
    spread = scaled @ model.correlation(values)
    items, factors = np.nonzero(model.slope_index != FIXED)
    free = model.sd_index != FIXED
    rows, columns = np.array(model.correlations.pairs, dtype=np.intp).reshape(-1, 2).T
    u = np.hstack([np.eye(model.n_items)[:, items], slopes[:, free], scaled[:, rows]])
    v = np.hstack([(spread * sds)[:, factors], spread[:, free], scaled[:, columns]])
    owners = [model.slope_index[items, factors], model.sd_index[free], model.correlation_index]
    ties = (np.concatenate(owners)[:, None] == _structural(model)).astype(float)
    gram = 2 * ((u.T @ u) * (v.T @ v) + (u.T @ v) * (v.T @ u))
    return 2 * (u * (misfit @ v)).sum(axis=0) @ ties, ties.T @ gram @ ties


def _rank(model: Model, values: Floats) -> int:
    """The number of directions in which the predictors' covariance can move from here."""
    roots = np.linalg.eigvalsh(_normal_equations(model, values, np.eye(model.n_items))[1])
    return int((roots > 1e-6 * roots.max(initial=0.0)).sum())


def _match_curves(kind: ItemType, curves: Floats, given: Floats) -> Floats:
    """(item, parameter) values nearest to the (item, predictor, category) log-probabilities.

    Items are matched one by one, even in what they share. A slope is taken from `given`.
    """
    parameters = [p for p in kind.parameters if p.width]
    start = [
        x
        for p in parameters
        for x in (
            np.zeros(p.width)
            if p.start is None
            else p.constraint.free(list(np.broadcast_to(p.start, p.width)))
        )
    ]

    def constrained(free: Floats) -> Floats:
        """(..., item, parameter)."""
        parts = np.split(np.moveaxis(free, -1, 0), np.cumsum([p.width for p in parameters]))
        own = [
            x for p, u in zip(parameters, parts) for x in p.constraint.constrain(list(u), NUMPY)[0]
        ]
        return np.stack(np.broadcast_arrays(*own, *given.T[len(start) :]), axis=-1)

    def squares(free: Floats) -> tuple[Floats, Floats, Floats]:
        step = 1e-6
        values = constrained(free + step * np.eye(len(start) + 1, len(start), -1)[:, None])
        columns = kind.log_probs(_PREDICTORS, list(np.moveaxis(values, -1, 0)[..., None]), NUMPY)
        misfits = np.stack(np.broadcast_arrays(*columns), axis=-1) - curves
        misfit, *moved = misfits.reshape(*values.shape[:2], -1)
        jacobian = (np.stack(moved, axis=1) - misfit[:, None]) / step
        return (
            (misfit**2).sum(axis=1),
            (jacobian @ misfit[..., None])[..., 0],
            jacobian @ jacobian.mT,
        )

    return constrained(_least_squares(squares, np.tile(start, (len(curves), 1)))[0])


@np.errstate(all="ignore")
def _least_squares(squares: _Squares, x: Floats) -> tuple[Floats, Floats]:
    """Levenberg-Marquardt on many problems at once: their solutions and their residuals' norms."""
    cost, gradient, gram = squares(x)
    damping, identity = np.full(len(x), 0.1), np.eye(x.shape[1])
    earlier = np.full(len(x), np.inf)
    for iteration in range(200):
        solved = cost < (_EXACT / 1000) ** 2
        if iteration % 10 == 0:
            solved, earlier = solved | (cost > 0.9 * earlier), cost
        if solved.all():
            break
        # Damping in step with the misfit keeps convergence fast where the solution is singular.
        ridge = (damping * np.sqrt(cost) + 1e-30)[:, None, None] + 1e-14 * gram
        trial = x - np.linalg.solve(gram + ridge * identity, gradient[..., None])[..., 0]
        new_cost, new_gradient, new_gram = squares(trial)
        better = (new_cost < cost) & np.isfinite(new_gram).all(axis=(1, 2))
        cost, damping = np.where(better, new_cost, cost), damping * np.where(better, 0.3, 8.0)
        x[better], gradient[better], gram[better] = (
            trial[better],
            new_gradient[better],
            new_gram[better],
        )
    return x, np.sqrt(cost)
