"""The built-in rules."""

from irtcmp.plugin import Rule, hookimpl
from irtcmp.rules.best import Best
from irtcmp.rules.parsimony import Parsimony


@hookimpl
def irtcmp_rules() -> list[type[Rule]]:
    return [Parsimony, Best]
