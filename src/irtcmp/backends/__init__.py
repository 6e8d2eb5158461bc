"""The built-in backends."""

from irtcmp.backends.em import EM
from irtcmp.backends.gibbs import Gibbs
from irtcmp.backends.pymc import PyMC
from irtcmp.plugin import Backend, hookimpl


@hookimpl
def irtcmp_backends() -> list[type[Backend]]:
    return [Gibbs, PyMC, EM]
