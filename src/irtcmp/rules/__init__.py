"""The built-in rules."""

from irtcmp.plugin import Rule, hookimpl


@hookimpl
def irtcmp_rules() -> list[type[Rule]]:
    return []
