"""Marginal maximum likelihood, by quasi-Newton steps on the gradient that EM's E-step gives."""

from irtcmp.backends.em.backend import EM

__all__ = ["EM"]
