"""Small simulated data sets that the tests share."""

from irtcmp.testing.examples import groups, item_names, plausible_values, simulated

__all__ = ["groups", "item_names", "plausible_values", "simulated"]
