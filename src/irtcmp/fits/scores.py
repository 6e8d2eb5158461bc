"""Trait scores: each person's posterior mean (EAP) and SD."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from irtcmp.data import DataOptions, Responses, read_new_responses
from irtcmp.errors import InputError
from irtcmp.fits.fit import Fit
from irtcmp.fits.solution import rotated_model, rotated_values
from irtcmp.likelihood.marginal import Marginal, Traits, too_large
from irtcmp.model.model import Floats, Model
from irtcmp.model.transform import Transform

_DRAWS = 16
_AT_ONCE = 5000  # Persons.


def score_table(fit: Fit, source: Any, reading: dict[str, Any]) -> pd.DataFrame:
    """A blank row gets the prior."""
    responses = fit.responses if source is None else source
    if not isinstance(responses, Responses):
        responses = read_new_responses(source, DataOptions(**reading), fit.responses)
    model, draws = _reported(fit)
    names = [name for factor in model.factors for name in (factor, f"{factor}_sd")]
    if len(set(names)) < len(names):
        raise InputError("a factor is named as another with '_sd' added, so their scores clash")
    mean = np.zeros((responses.n_rows, model.n_factors))
    sd = mean + model.trait_sds(draws.mean(axis=0))
    mean[responses.rows], sd[responses.rows] = _traits(model, model.encode(responses), draws)
    rows = pd.RangeIndex(1, responses.n_rows + 1, name="row")
    index = rows if responses.ids is None else pd.Index(responses.ids, name="id")
    return pd.DataFrame(np.dstack([mean, sd]).reshape(len(mean), len(names)), index, names)


def score_shift(fit: Fit, simpler: Fit) -> pd.DataFrame:
    """Both are scored at their point estimates, in units of the trait's SD, and face one way."""
    if simpler.model.n_factors != 1 or simpler.responses.digest != fit.responses.digest:
        raise InputError(f"{simpler.model.name!r} is not a unidimensional fit to the same data")
    ours, theirs = fit.standard_traits, simpler.standard_traits
    base, base_sd, rows = theirs.mean[:, 0], theirs.sd.mean(), []
    for q in np.flatnonzero(~fit.model.specific):
        correlation, sd = np.corrcoef(ours.mean[:, q], base)[0, 1], ours.sd[:, q].mean()
        gaps = np.abs(np.sign(correlation) * ours.mean[:, q] - base)
        rows.append(
            {
                "factor": fit.model.factors[q],
                "correlation": abs(correlation),
                "rms_shift": np.sqrt((gaps**2).mean()),
                "largest_shift": gaps.max(),
                "mean_sd": sd,
                "unidimensional_sd": base_sd,
                "sd_ratio": sd / base_sd,
            }
        )
    return pd.DataFrame(rows)


def standard_traits(fit: Fit) -> Traits:
    model, draws = _reported(fit)
    point = draws.mean(axis=0, keepdims=True)
    traits = _traits(model, fit.y, point, level=1)
    return Traits(traits.mean / model.trait_sds(point), traits.sd / model.trait_sds(point))


def _reported(fit: Fit) -> tuple[Model, Floats]:
    """The model whose factors are those reported, and its (draw, free parameter) values."""
    if reason := too_large(fit.model):
        raise InputError(f"model {fit.model.name!r} cannot be scored: {reason}")
    values = rotated_values(fit.model, fit.estimate.values, fit.solution)
    return rotated_model(fit.model), values.reshape(-1, values.shape[-1])


def _traits(model: Model, y: NDArray[np.int8], draws: Floats, level: int = 2) -> Traits:
    """The moments of the mixture of the persons' posteriors over the draws."""
    point = draws.mean(axis=0)
    chosen = _representatives(model, draws) if len(draws) > 1 else draws
    mean, sd = np.empty((2, y.shape[1], model.n_factors))
    for first in range(0, y.shape[1], _AT_ONCE):
        persons = slice(first, first + _AT_ONCE)
        marginal = Marginal(model, np.ascontiguousarray(y[:, persons]), point, level)
        means, sds = np.stack([marginal.following(x).traits(x) for x in chosen], axis=1)
        mean[persons] = means.mean(axis=0)
        sd[persons] = np.sqrt((sds**2).mean(axis=0) + means.var(axis=0))
    return Traits(mean, sd)


def _representatives(model: Model, draws: Floats) -> Floats:
    """A few evenly spaced draws, moved together until their mean is that of all.

    Scores are nearly linear in the parameters, so few draws then give their mean over all.
    """
    transform = Transform(model, priors=False)
    chosen = draws[np.linspace(0, len(draws) - 1, _DRAWS).astype(int)]
    free = np.array([transform.free(values) for values in chosen])
    for _ in range(2):
        free += transform.free(draws.mean(axis=0)) - transform.free(chosen.mean(axis=0))
        chosen = np.array([transform(u).values for u in free])
    return chosen
