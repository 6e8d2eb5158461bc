"""The built-in structures."""

from irtcmp.plugin import Structure, hookimpl
from irtcmp.structures.custom import Custom
from irtcmp.structures.exploratory import Exploratory
from irtcmp.structures.nested import Bifactor, Testlet, TwoTier
from irtcmp.structures.simple import Correlated, Unidimensional


@hookimpl
def irtcmp_structures() -> list[type[Structure]]:
    return [Unidimensional, Correlated, Bifactor, Testlet, TwoTier, Exploratory, Custom]
