"""The likelihood with the traits integrated out."""

from irtcmp.likelihood.marginal.integral import Marginal, Pointwise, Traits, integration_error
from irtcmp.likelihood.marginal.reduction import too_large

__all__ = ["Marginal", "Pointwise", "Traits", "integration_error", "too_large"]
