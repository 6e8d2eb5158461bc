"""The built-in indices."""

from irtcmp.plugin import Index, hookimpl


@hookimpl
def irtcmp_indices() -> list[type[Index]]:
    return []
