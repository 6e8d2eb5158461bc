"""Starting values, from the items' correlations and category proportions.

A normal-ogive model is fitted to those. Each family is then fitted to the ogive's category
curves, which gives its parameters and the scale of its slopes, whatever its formula.
"""

import numpy as np

from irtcmp.data import Responses
from irtcmp.kernels.ops import NUMPY
from irtcmp.likelihood.polychoric import fit_ogive, normal_cdf
from irtcmp.model.family import ItemType
from irtcmp.model.model import FIXED, Floats, Ints, Model

_NODES = np.linspace(-3.6, 3.6, 17)
_WEIGHTS = np.exp(-0.5 * _NODES**2)
_DELTA = 1e-5


def starting_values(model: Model, responses: Responses) -> Floats:
    """Free parameters near the maximum likelihood estimate."""
    ogive = fit_ogive(model, responses)
    values = model.rough_values()
    values[model.correlation_index] = ogive.correlations
    communality = (ogive.loadings @ model.correlation(values) * ogive.loadings).sum(axis=1)
    communality = communality.clip(min=1e-4)
    latent = np.sqrt(communality / (1.0 - communality))

    members = [np.flatnonzero(model.type_of == t) for t in range(len(model.item_types))]
    curves = [
        _Curves(model, items, np.array([ogive.thresholds[j] for j in items]), values)
        for items in members
    ]
    scale = np.empty(model.n_items)
    for items, fitted in zip(members, curves):
        scale[items] = fitted.fit_all(latent[items])
    _set_slopes(model, ogive.loadings * (scale / np.sqrt(1.0 - communality))[:, None], values)
    spread = np.sqrt(model.predictor_variances(values).clip(min=1e-4))
    for items, fitted in zip(members, curves):
        fitted.fit_own(spread[items] / scale[items])
        fitted.store(values)
    return values


def _set_slopes(model: Model, wanted: Floats, values: Floats) -> None:
    """Bring slope x trait SD near `wanted`, as far as ties and fixed slopes allow."""
    index, scaled = model.slope_index, model.sd_index != FIXED
    free = index != FIXED

    def average(cells: np.ndarray, slopes: Floats) -> None:
        counts = np.bincount(index[cells], minlength=model.n_free)
        totals = np.bincount(index[cells], slopes[cells], minlength=model.n_free)
        np.divide(totals, counts, out=values, where=counts > 0)

    average(free & ~scaled, wanted)
    settled = model.loads & (~free | np.isin(index, index[free & ~scaled]))
    have, want = (((x * settled) ** 2).sum(axis=0) for x in (model.slopes(values), wanted))
    values[model.sd_index[scaled]] = np.sqrt((want + 1e-3) / (have + 1e-3))[scaled]
    average(free & ~settled, wanted / model.trait_sds(values))


class _Curves:
    """Items of one type, fitted to normal ogives by Fisher scoring on the cross-entropy.

    A row of `u` holds an item's unconstrained parameters, then the log of its slope's scale.
    """

    def __init__(self, model: Model, items: Ints, thresholds: Floats, values: Floats) -> None:
        self.kind: ItemType = model.item_type(items[0])
        self.thresholds = thresholds
        parameters = [p for p in self.kind.parameters for _ in range(p.width)]
        self.index = np.array([model.item_index[j][: len(parameters)] for j in items])
        self.shared = np.array([*(p.shared for p in parameters), False])
        # Curves say little about a bounded parameter, such as guessing, so it keeps near its start.
        bounded = [bool(np.isfinite(p.constraint.bounds).all()) for p in parameters]
        self.pull = np.where([*bounded, False], 0.05, 1e-5)
        flat = iter(values[self.index[0]])
        free = [
            p.constraint.free([next(flat) for _ in range(p.width)])
            for p in self.kind.parameters
            if p.width
        ]
        self.start = np.concatenate([*free, [0.0]])
        self.u = np.tile(self.start, (len(items), 1))

    def fit_all(self, latent: Floats) -> Floats:
        """Fit ogives with these slopes; return the family's slopes in units of them."""
        self._fit(latent, np.arange(len(self.start)))
        return np.exp(self.u[:, -1])

    def fit_own(self, latent: Floats) -> None:
        """Settle the shared parameters and the scale, and fit the others again."""
        self.u[:, self.shared] = np.median(self.u[:, self.shared], axis=0)
        self._fit(latent, np.flatnonzero(~self.shared[:-1]))

    def store(self, values: Floats) -> None:
        for positions, column in zip(self.index.T, self._constrained(self.u.T)):
            values[positions] = column

    def _constrained(self, u: Floats) -> list[Floats]:
        rows, flat = iter(u), []
        for p in self.kind.parameters:
            if p.width:
                flat += p.constraint.constrain([next(rows) for _ in range(p.width)], NUMPY)[0]
        return flat

    def _log_probs(self, u: Floats, latent: Floats) -> Floats:
        """(..., item, node x category) from (..., item, element)."""
        columns = np.moveaxis(u, -1, 0)[..., None]
        slope = np.exp(columns[-1]) * latent[:, None]
        flat = self._constrained(columns) + [slope] * self.kind.family.uses_slope
        log_probs = np.broadcast_arrays(*self.kind.log_probs(slope * _NODES, flat, NUMPY))
        return np.stack(log_probs, axis=-1).reshape(*u.shape[:-1], -1).clip(min=-700.0)

    def _fit(self, latent: Floats, moving: Ints) -> None:
        cuts = self.thresholds * np.sqrt(1.0 + latent**2)[:, None]
        below = normal_cdf(cuts[:, None, :] - (latent[:, None] * _NODES)[..., None])
        target = np.diff(below, prepend=0.0, append=1.0).reshape(len(latent), -1)
        weights = np.repeat(_WEIGHTS / _WEIGHTS.sum(), self.kind.n_categories)
        nudges = _DELTA * np.eye(len(self.start) + 1)[[-1, *moving], None, :-1]
        pull = self.pull[moving]
        for _ in range(25 if len(moving) else 0):
            log_probs = self._log_probs(self.u + nudges, latent)
            slopes = np.moveaxis(log_probs[1:] - log_probs[0], 0, 1) / _DELTA
            mass = weights * 0.5 * (target + np.exp(log_probs[0]))
            information = slopes * mass[:, None] @ slopes.mT + np.diag(pull)
            gradient = slopes @ (weights * target)[..., None]
            gradient -= (pull * (self.u - self.start)[:, moving])[..., None]
            step = np.nan_to_num(np.linalg.solve(information, gradient)[..., 0])
            longest = np.abs(step).max(axis=1, keepdims=True)
            self.u[:, moving] += step / longest.clip(min=1.0)
            if longest.max() < 0.05:
                break
