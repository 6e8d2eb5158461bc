"""The run directory: a store of fits and index values, and the home of a comparison's files.

Fits that the latest results do not use are moved from fits/ to cache/, for later runs to find.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np

from irtcmp.comparison import document
from irtcmp.comparison.blas import ONE_BLAS_THREAD
from irtcmp.comparison.crew import Crew, Watcher
from irtcmp.comparison.failure import failure
from irtcmp.comparison.folder import Folder, Writer, safe_name
from irtcmp.comparison.job import Job
from irtcmp.comparison.records import FitResult
from irtcmp.comparison.result import Comparison
from irtcmp.comparison.store import Store, with_traits
from irtcmp.data import write_csv
from irtcmp.errors import InputError
from irtcmp.fits.description import Lookup
from irtcmp.fits.json_values import plain
from irtcmp.fits.storage import open_fit, read_result, save_fit
from irtcmp.plugin import Fit, IndexValue, Run

RESULTS, REPORT = "results.json", "report.html"
_TABLES = ("fits", "indices", "verdicts", "tests", "agreement", "parameters")
_OUTPUTS = (RESULTS, REPORT, *(f"{name}.csv" for name in _TABLES))


class RunDirectory(Store):
    """Use it within `held`. A fit that cannot be saved stays in memory, and is a problem."""

    def __init__(self, path: str | PathLike[str]) -> None:
        super().__init__(traits=True)
        self.folder = Folder(Path(path).absolute())

    @contextmanager
    def held(self, watcher: Watcher) -> Iterator[Self]:
        """Waits while another run has the folder."""
        with self.folder.held(_OUTPUTS, ["fits", "cache"], watcher):
            yield self

    def has_fit(self, job: Job) -> bool:
        if not super().has_fit(job):
            name = _fit_name(job)
            if self.folder.intact(_retired(name)):
                self.folder.move(_retired(name), name)
            if not self.folder.intact(name):
                return False
            result = read_result(self.folder.path / name, traits=False)
            self._fits[job.key], self.files[job.key] = Fit(job.model, job.responses, *result), name
        return True

    def keep_fit(self, job: Job, fit: Fit) -> None:
        if self._saved({_fit_name(job): partial(save_fit, fit)}):
            self.files[job.key] = _fit_name(job)
            self._fits[job.key] = fit if fit.estimate.theta is None else with_traits(fit, None)
        else:
            super().keep_fit(job, fit)

    def fit(self, key: str, traits: bool) -> Fit:
        fit = self._fits[key]
        if traits and fit.sampled and key in self.files:
            return Fit(
                fit.model, fit.responses, *read_result(_found(self.folder, self.files[key]), True)
            )
        return fit

    def value(self, key: str) -> IndexValue | None:
        return _read_value(self.folder, key)

    def keep_value(self, key: str, value: IndexValue) -> None:
        scalars, arrays = value.stored()

        def write(path: Path) -> None:
            np.savez(path, scalars=json.dumps(plain(scalars)), allow_pickle=False, **arrays)

        self._saved({_value_name(key): write})

    def publish(
        self, comparison: Comparison, report: Writer | None, watcher: Watcher
    ) -> Comparison:
        """Replace the results, the tables and the report together, and retire all else."""
        with ONE_BLAS_THREAD():
            task = partial(self._publish, comparison, report)
            (comparison,) = Crew(1, 1, watcher).do("Writing", [("tables and report", task)])
        return comparison

    def _publish(self, comparison: Comparison, report: Writer | None, run: Run) -> Comparison:
        problems = list(comparison.problems)

        def attempt(name: str, writer: Writer, path: Path) -> None:
            """A fault in one table, or in the report, must not cost the results."""
            run.progress(name, None)
            try:
                writer(path)
            except OSError:
                raise
            except Exception as error:
                path.unlink(missing_ok=True)
                problems.append(f"Could not make {name}: {failure(error)}")

        def write_results(path: Path) -> None:
            content = document.as_json(replace(comparison, problems=tuple(problems)))
            path.write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")
            run.progress(RESULTS, None)

        extras = {f"{name}.csv": partial(_write_table, comparison, name) for name in _TABLES}
        makers: dict[str, Writer] = {**extras, REPORT: report or (lambda path: None)}
        writers = {name: partial(attempt, name, writer) for name, writer in makers.items()}
        if not self._saved({**writers, RESULTS: write_results}):
            return replace(comparison, problems=tuple(dict.fromkeys(problems + self.problems)))
        current = {cell.file for cell in comparison.fit_results}
        for name in set(self.folder.written("fits")) - current:
            self.folder.move(name, _retired(name))
        return replace(comparison, problems=tuple(problems), directory=self.folder.path)

    def _saved(self, writers: Mapping[str, Writer]) -> bool:
        try:
            self.folder.write(writers)
        except Exception as error:
            cause = error.strerror if isinstance(error, OSError) else None
            problem = (
                f"Could not save all results in {self.folder.path}: {cause or failure(error)}."
            )
            self.problems += [problem] * (problem not in self.problems)
            return False
        return True


def open_comparison(path: str | PathLike[str], lookup: Lookup) -> Comparison:
    """The comparison in a run directory. Its fits are read when they are asked for."""
    folder = Folder(Path(path).absolute())

    def opener(cell: FitResult, traits: bool) -> Fit:
        if cell.file is None:
            raise InputError(f"the fit of {cell.model!r} on {cell.backend} was not saved")
        return open_fit(_found(folder, cell.file), lookup, traits)

    try:
        content = json.loads((folder.path / RESULTS).read_bytes())
        comparison = document.from_json(content, partial(_read_value, folder), opener)
    except OSError as error:
        raise InputError(f"cannot read {Path(path, RESULTS)}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{Path(path, RESULTS)} is damaged, or is not a comparison's") from error
    return replace(comparison, directory=folder.path)


def _write_table(comparison: Comparison, name: str, path: Path) -> None:
    if len(table := getattr(comparison, name)):
        write_csv(table, path)


def _fit_name(job: Job) -> str:
    return f"fits/{safe_name(job.model.name)}_{safe_name(job.backend.kind)}_{job.key}.nc"


def _retired(name: str) -> str:
    return f"cache/{Path(name).name}"


def _found(folder: Folder, name: str) -> Path:
    """A later run in the folder may have retired the file."""
    retired = folder.path / _retired(name)
    return retired if retired.exists() and not (folder.path / name).exists() else folder.path / name


def _value_name(key: str) -> str:
    return f"cache/index_{key}.npz"


def _read_value(folder: Folder, key: str) -> IndexValue | None:
    if not folder.intact(_value_name(key)):
        return None
    with np.load(folder.path / _value_name(key)) as file:
        arrays = dict(file)
    return IndexValue.restored(json.loads(arrays.pop("scalars").item()), arrays)
