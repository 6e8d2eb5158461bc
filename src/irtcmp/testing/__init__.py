"""Checks for a plugin's author to call from pytest. Each raises `AssertionError` with the cause."""

from irtcmp.testing.backends import check_backend
from irtcmp.testing.calibration import calibration_scores
from irtcmp.testing.examples import simulated
from irtcmp.testing.families import check_family
from irtcmp.testing.indices import check_index

__all__ = ["calibration_scores", "check_backend", "check_family", "check_index", "simulated"]
