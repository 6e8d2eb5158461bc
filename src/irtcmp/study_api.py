"""What `import irtcmp` offers for simulation: study, simulate and calibrate."""

import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from shutil import rmtree
from tempfile import mkdtemp
from typing import TYPE_CHECKING, Any

from irtcmp.comparison import Comparison, Folder, open_comparison
from irtcmp.data import MISSING
from irtcmp.errors import InputError
from irtcmp.registry import load_registry
from irtcmp.report.terminal.progress import watching
from irtcmp.report.terminal.studies import study_lines
from irtcmp.report.terminal.text import as_html
from irtcmp.spec.document import Source
from irtcmp.studies import Design, Study, StudyDirectory, load_design
from irtcmp.studies.calibration import calibration_design, with_bootstrap
from irtcmp.studies.spec import MAX_REPLICATIONS

if TYPE_CHECKING:
    from pandas import DataFrame


class StudyResult(Study):
    """A study that shows itself at a prompt and in a notebook."""

    def __repr__(self) -> str:
        return "\n".join(line.plain for line in study_lines(self))

    def _repr_html_(self) -> str:
        return as_html(study_lines(self))


@dataclass(frozen=True, eq=False)
class Simulation:
    """One data set.

    Attributes:
        levels: The condition that it comes from.
        responses: A row per person and a column per item, coded from 0.
        traits: A row per person and a column per factor.
        parameters: The true `value` of each free `parameter`.
    """

    levels: Mapping[str, Any]
    responses: "DataFrame"
    traits: "DataFrame"
    parameters: "DataFrame"


def study(
    spec: Source,
    out: str | PathLike[str] | None = None,
    *,
    replications: int | None = None,
    only: Mapping[str, Any] | None = None,
    seed: int | None = None,
    plugins: Iterable[Any] = (),
    jobs: int | None = None,
    scheduler: str | None = None,
    fit: bool = True,
    report: bool = True,
    progress: bool | None = None,
) -> StudyResult:
    """Simulate under every condition, fit every candidate, and summarise.

    Args:
        spec: A YAML file, a mapping or a `StudySpec`.
        out: The study's folder, whose finished replications are reused. Without it nothing is kept.
        replications, seed: Replace the spec's.
        only: Per variable, the level or list of levels to run, as in `{"n_persons": 200}`.
        plugins: Files, modules or classes, so that the spec can name what they define.
        jobs: The number of worker processes; by default, one per core.
        scheduler: The address of a Dask scheduler, whose workers are used instead.
        fit: If False, only tabulate what is finished.
        report: Whether to write report.html.
        progress: Whether to show progress; by default, only in a terminal or a notebook.
    """
    design = _with_replications(load_design(spec, plugins, seed), replications)
    options = {"only": only or {}, "jobs": jobs, "scheduler": scheduler, "fit": fit}
    return _run(design, out, report, progress, lambda study: study, **options)


def calibrate(
    comparison: Comparison | str | PathLike[str],
    out: str | PathLike[str] | None = None,
    *,
    replications: int | None = None,
    truths: Sequence[str] = (),
    backends: Sequence[str] = (),
    seed: int | None = None,
    plugins: Iterable[Any] = (),
    jobs: int | None = None,
    scheduler: str | None = None,
    report: bool = True,
    progress: bool | None = None,
) -> StudyResult:
    """Simulate from each fit of a comparison, at its size and with its gaps, and compare again.

    The result's `accuracy` says how often each index errs, and `bootstrap` has `lrt`'s p-values.

    Args:
        comparison: What `compare` returned, or its run directory.
        replications: Per model; 50 by default.
        truths: The models to simulate from; by default, all.
        backends: Those of the comparison to use; by default, all.

    The other arguments are those of `study`.
    """
    registry = load_registry(plugins)
    if not isinstance(comparison, Comparison):
        comparison = open_comparison(comparison, registry.lookup)
    if out and comparison.directory and Path(out).resolve() == comparison.directory.resolve():
        raise InputError(f"{out} holds the comparison itself; choose another folder")
    design = calibration_design(comparison, registry, backends, seed)
    options = {"only": {"truth": truths} if truths else {}, "jobs": jobs, "scheduler": scheduler}
    amend = partial(with_bootstrap, comparison)
    return _run(_with_replications(design, replications), out, report, progress, amend, **options)


def simulate(
    spec: Source,
    *,
    only: Mapping[str, Any] | None = None,
    replication: int = 1,
    seed: int | None = None,
    plugins: Iterable[Any] = (),
) -> Simulation:
    """The very data set that `study` fits in this replication of the first cell in `only`."""
    import pandas as pd

    _check_count("replication", replication)
    cell = load_design(spec, plugins, seed).only(only or {})[0]
    model, values, codes, _, theta = cell.source.sample(replication)
    responses = pd.DataFrame(codes, columns=list(model.items))
    if (codes == MISSING).any():
        responses = responses.astype("Int8").mask(codes == MISSING)
    traits = pd.DataFrame(theta, columns=list(model.factors))
    parameters = pd.DataFrame({"parameter": model.labels, "value": values})
    return Simulation(cell.levels, responses, traits, parameters)


def _run(
    design: Design,
    out: str | PathLike[str] | None,
    report: bool,
    progress: bool | None,
    amend: Callable[[Study], Study],
    **options: Any,
) -> StudyResult:
    folder = Folder(mkdtemp(prefix="irtcmp-") if out is None else Path(out).absolute())
    if out is None:
        weakref.finalize(folder, rmtree, folder.path, ignore_errors=True)
    writer = _write_report if report and out is not None else None
    with watching(progress) as watcher:
        done = StudyDirectory(folder, design, watcher, writer, amend).run(**options)
    return StudyResult(**vars(done))


def _with_replications(design: Design, replications: int | None) -> Design:
    if replications is None:
        return design
    _check_count("replications", replications)
    return replace(design, replications=replications)


def _check_count(name: str, count: int) -> None:
    if not 1 <= count <= MAX_REPLICATIONS:
        raise InputError(f"{name} must be from 1 to {MAX_REPLICATIONS:,}, not {count}")


def _write_report(study: Study, path: Path) -> None:
    from irtcmp.report.study import write_study_report

    write_study_report(study, path)
