"""A family's formula, against the kernels that are generated from it."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import DTypeLike, NDArray

from irtcmp.kernels import calls
from irtcmp.kernels.ops import NUMPY
from irtcmp.likelihood.items import item_kernel
from irtcmp.model.build import assemble_model
from irtcmp.model.family import ItemType
from irtcmp.model.family_check import sample_values
from irtcmp.model.model import Floats
from irtcmp.plugin import MISSING, Family
from irtcmp.structures.simple import Unidimensional
from irtcmp.testing.common import check_options, require

_PREDICTORS = np.array([-40, -15, -5, -1.5, -0.25, 0, 0.75, 2.5, 6, 15, 40.0])
_STEP = 1e-5
_TOLERANCES = {"float64": 1e-6, "float32": 1e-3}  # Relative to 1 + the true value's size.
_STABLY = "work in logs, with ops.log_sigmoid, ops.logsumexp and ops.log_softmax"


def check_family(family: Family, n_categories: Iterable[int] = (2, 4)) -> None:
    """Check the family at each of these numbers of categories that it supports.

    Its probabilities must be finite in logs and sum to 1 for predictors up to 40 either way. The
    compiled kernels, in single and double precision, must match NumPy in value and finite
    differences in gradient, and ignore missing responses.
    """
    check_options(family)
    sizes = [n for n in n_categories if family.unsupported(n) is None]
    require(sizes, family, "it supports none of these numbers of categories; pass n_categories")
    for n in sizes:
        assemble_model({"item": list(map(str, range(n)))}, [family], Unidimensional())
        kind = ItemType(family, n)
        for values in sample_values(kind, np.random.default_rng(0), 3).T.copy():
            log_probs = _log_probs(kind, _PREDICTORS, values)
            require(np.isfinite(log_probs).all(), family, f"log_probs is not finite; {_STABLY}")
            totals = np.exp(log_probs).sum(axis=0)
            require(np.allclose(totals, 1, rtol=1e-9), family, "its probabilities do not sum to 1")
            for dtype in _TOLERANCES:
                _check_kernels(kind, values, dtype)


def _log_probs(kind: ItemType, eta: Floats, values: Floats) -> Floats:
    """(category, predictor)."""
    with np.errstate(all="ignore"):
        return np.array(np.broadcast_arrays(eta, *kind.log_probs(eta, list(values), NUMPY))[1:])


def _check_kernels(kind: ItemType, values: Floats, dtype: str) -> None:
    def exact(move: Floats) -> Floats:
        """Per response: all predictors for each category in turn, then for a missing one."""
        table = _log_probs(kind, _PREDICTORS + move[0], values + move[1:])
        return np.append(table, np.zeros(len(_PREDICTORS)))

    slopes = [(exact(h) - exact(-h)) / (2 * _STEP) for h in _STEP * np.eye(1 + kind.width)]
    expected = np.array([exact(np.zeros(1 + kind.width)), *slopes])
    y = np.repeat([*range(kind.n_categories), MISSING], len(_PREDICTORS)).astype(np.int8)
    eta = np.resize(_PREDICTORS, len(y))
    errors = np.abs(_compiled(kind, eta, y, values, dtype) - expected) / (1 + np.abs(expected))
    row, i = np.unravel_index(np.argmax(errors), errors.shape)
    names = [p.name for p in kind.parameters for _ in range(p.width)]
    what = ["value", *(f"derivative by {name}" for name in ("eta", *names, "slope"))][row]
    require(
        errors[row, i] < _TOLERANCES[dtype],
        kind.family,
        f"in {dtype}, the {what} of category {y[i]} of {kind.n_categories} is off by "
        f"{errors[row, i]:.2g} at eta = {eta[i]:g}; {_STABLY}",
    )


def _compiled(
    kind: ItemType, eta: Floats, y: NDArray[np.int8], values: Floats, dtype: DTypeLike
) -> Floats:
    """Per response, in rows: its value, and its derivatives by eta and by each parameter."""
    kernel, predictors = item_kernel(kind, dtype), eta.astype(dtype)
    log_prob, d_eta = np.empty((2, len(y)), dtype=dtype)
    calls.value(kernel.value, predictors, y, values, log_prob)
    by_eta, by_values = np.zeros(len(y)), np.zeros((len(y), kind.width))
    for weight, d_values in zip(np.eye(len(y), dtype=dtype), by_values):
        calls.gradient(kernel.gradient, predictors, y, weight, values, d_eta, d_values)
        by_eta += d_eta
    return np.vstack([log_prob, by_eta, by_values.T])
