"""Where a comparison keeps its fits when it has no run directory."""

import tempfile
from dataclasses import replace

import numpy as np

from irtcmp.comparison.job import Job
from irtcmp.comparison.records import FitResult
from irtcmp.plugin import Fit, IndexValue


class Store:
    """Fits in memory, by their jobs' keys, without the draws of the traits that are their bulk.

    With `traits`, those draws go to a nameless temporary file; otherwise they are dropped.

    Attributes:
        files: Per key, the fit's file in the run directory.
        problems: What could not be saved.
    """

    def __init__(self, traits: bool = False) -> None:
        self._traits = traits
        self._fits: dict[str, Fit] = {}
        self.files: dict[str, str] = {}
        self.problems: list[str] = []

    def has_fit(self, job: Job) -> bool:
        return job.key in self._fits

    def keep_fit(self, job: Job, fit: Fit) -> None:
        theta = fit.estimate.theta
        if theta is not None:
            fit = with_traits(fit, _mapped(theta) if self._traits else None)
        self._fits[job.key] = fit

    def fit(self, key: str, traits: bool) -> Fit:
        """A kept fit. Without `traits`, it may lack their draws."""
        return self._fits[key]

    def open(self, cell: FitResult, traits: bool) -> Fit:
        assert cell.key is not None
        return self.fit(cell.key, traits)

    def value(self, key: str) -> IndexValue | None:
        """An index's value from an earlier run."""
        return None

    def keep_value(self, key: str, value: IndexValue) -> None:
        pass


def with_traits(fit: Fit, theta: np.ndarray | None) -> Fit:
    return replace(fit, estimate=replace(fit.estimate, theta=theta))


def _mapped(array: np.ndarray) -> np.ndarray:
    try:
        with tempfile.TemporaryFile() as file:
            array.tofile(file)
            return np.asarray(np.memmap(file, array.dtype, "c", shape=array.shape))
    except OSError:  # The disk is full, so memory must do.
        return array
