"""Tables of the free parameters, as the model declares them."""

from functools import partial

import pandas as pd

from irtcmp.fits.convergence import convergence, mean_error
from irtcmp.fits.fit import Fit
from irtcmp.fits.solution import rotated_model, rotated_values
from irtcmp.fits.uncertainty import Z95, summarise


def parameter_table(fit: Fit, errors: bool) -> pd.DataFrame:
    """An exploratory model's slopes are rotated, and an oblique rotation adds its correlations."""
    model = fit.model
    columns = summarise(fit, partial(rotated_values, model), errors)
    if fit.sampled:
        draws = rotated_values(model, fit.estimate.values, fit.solution)
        mcse = mean_error(draws)
        checks = convergence(draws) if model.rotation else fit.convergence
        columns |= {"mcse": mcse, "half_width": Z95 * mcse, **checks._asdict()}
    table = pd.DataFrame({"parameter": rotated_model(model).labels, **columns})
    return table if columns["estimate"][model.n_free :].any() else table.iloc[: model.n_free]


def correlation_table(fit: Fit) -> pd.DataFrame:
    factors = pd.Index(fit.model.factors, name="factor")
    return pd.DataFrame(fit.solution.correlation.mean(axis=(0, 1)), factors, list(factors))
