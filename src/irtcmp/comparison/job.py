"""The unit of work: one fit and its indices. It can be pickled and done on any machine."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from irtcmp.caching import cached_property
from irtcmp.comparison.blas import ONE_BLAS_THREAD
from irtcmp.comparison.failure import failure
from irtcmp.fits.description import describe, model_options
from irtcmp.fits.finish import finish
from irtcmp.fits.json_values import digest
from irtcmp.model.model import Floats
from irtcmp.plugin import Backend, Fit, Index, IndexValue, Model, Responses, Run
from irtcmp.plugin.evaluation import evaluate
from irtcmp.registry import fingerprint

_COMPILING = threading.Lock()


@dataclass(frozen=True, eq=False)
class Job:
    """A model to fit, and the indices to compute from the fit.

    Attributes:
        seed: The comparison's.
        start: Where to begin, instead of the backend's own start.
        prepared: Whether this process has compiled for it already.
    """

    model: Model
    responses: Responses
    backend: Backend
    indices: tuple[Index, ...]
    seed: int
    start: Floats | None = None
    prepared: bool = False

    @cached_property
    def own_seed(self) -> int:
        """From content only: no name, label, path, position or version of the code counts."""
        content = self.seed, self.responses.digest, model_options(self.model), self.backend.kind
        return int(digest(content), 16) >> 1

    @cached_property
    def key(self) -> str:
        """A hash of all that the fit's file would hold, and of the code that would make it."""
        model, read = self.model, self.responses
        plugins = self.backend, model.structure, *(kind.family for kind in model.item_types)
        persons = read.scales, read.rows.tolist(), read.n_rows, read.ids
        start = None if self.start is None else self.start.tolist()
        return digest([self.own_seed, describe(model), persons, start, *map(fingerprint, plugins)])

    def index_key(self, index: Index) -> str:
        return digest([self.key, fingerprint(index)])


class Outcome(NamedTuple):
    """The fit, and per index its value. Text in the place of either says why it failed."""

    fit: Fit | str
    values: tuple[IndexValue | str, ...] = ()


def prepare(job: Job, run: Run) -> None:
    """Compile for the job, one job at a time."""
    with _COMPILING:
        job.backend.prepare(job.model, job.responses, run)


def perform(
    job: Job,
    fit: Fit | None = None,
    run: Run | None = None,
    fitted: Callable[[Fit], None] = lambda fit: None,
) -> Outcome:
    """Fit, unless `fit` is given, and show that to `fitted`; then compute the indices."""
    run = replace(run or Run(), seed=job.own_seed)
    with ONE_BLAS_THREAD():
        if fit is None:
            try:
                fit = fit_job(job, run)
            except Exception as error:
                return Outcome(failure(error))
            fitted(fit)
        values = evaluate(job.indices, fit, run)
    return Outcome(fit, tuple(failure(x) if isinstance(x, Exception) else x for x in values))


def fit_job(job: Job, run: Run) -> Fit:
    """The job's fit alone. Errors are raised."""
    run = replace(run, seed=job.own_seed, start=job.start)
    if not job.prepared:
        prepare(job, run)
    began = time.perf_counter()
    estimate = job.backend.fit(job.model, job.responses, run)
    seconds = time.perf_counter() - began
    if not np.isfinite(estimate.values).all():
        raise ArithmeticError(f"{job.backend.kind} gave estimates that are not finite")
    return finish(job.model, job.responses, job.backend.kind, estimate, seconds)
