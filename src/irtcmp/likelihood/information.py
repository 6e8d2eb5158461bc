"""Standard errors of a maximum, from the observed information."""

from irtcmp.data import Responses
from irtcmp.model.estimate import Estimate
from irtcmp.model.model import Floats, Model


def covariance(model: Model, responses: Responses, estimate: Estimate) -> Floats:
    """(n_free, n_free) on the scale of `values`; NaN for a parameter that has no standard error."""
    raise NotImplementedError
