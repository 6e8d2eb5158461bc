"""Every hook. A hook only registers classes; all behaviour lives on them."""

from collections.abc import Sequence

import pluggy

from irtcmp.model.family import Family
from irtcmp.model.structure import Structure
from irtcmp.plugin.backend import Backend
from irtcmp.plugin.index import Index
from irtcmp.plugin.rule import Rule

hookspec = pluggy.HookspecMarker("irtcmp")
hookimpl = pluggy.HookimplMarker("irtcmp")


@hookspec
def irtcmp_families() -> Sequence[type[Family]]:
    """Item response functions."""
    return ()


@hookspec
def irtcmp_structures() -> Sequence[type[Structure]]:
    """Patterns of loadings and correlations."""
    return ()


@hookspec
def irtcmp_backends() -> Sequence[type[Backend]]:
    """Ways to fit a model."""
    return ()


@hookspec
def irtcmp_indices() -> Sequence[type[Index]]:
    """Measures by which to compare fits."""
    return ()


@hookspec
def irtcmp_rules() -> Sequence[type[Rule]]:
    """Ways to turn an index's values into a verdict."""
    return ()
