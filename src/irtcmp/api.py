"""What `import irtcmp` offers: compare, fit and load."""

import warnings
from collections.abc import Iterable
from concurrent.futures import Executor
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from irtcmp.comparison import (
    Comparison,
    Plan,
    RunDirectory,
    Store,
    open_comparison,
    plan_request,
    run_plan,
)
from irtcmp.comparison.running import fit_first
from irtcmp.fits.storage import open_fit
from irtcmp.plugin import Fit
from irtcmp.registry import load_registry
from irtcmp.report.terminal.progress import watching
from irtcmp.report.terminal.results import data_lines, result_lines
from irtcmp.report.terminal.text import as_html
from irtcmp.spec.document import Source


class Result(Comparison):
    """A comparison that shows itself at a prompt and in a notebook."""

    def write_report(self, path: str | PathLike[str]) -> None:
        """Write the self-contained HTML report."""
        _write_report(self, Path(path))

    def __repr__(self) -> str:
        return "\n".join(line.plain for line in data_lines(self.data) + result_lines(self))

    def _repr_html_(self) -> str:
        return as_html(data_lines(self.data) + result_lines(self))


def compare(
    spec: Source | None = None,
    *,
    data: Any = None,
    models: Any = None,
    backends: Any = None,
    indices: Any = None,
    rule: Any = None,
    seed: int | None = None,
    plugins: Iterable[Any] = (),
    out: str | PathLike[str] | None = None,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: bool | None = None,
    **reading: Any,
) -> Result:
    """Fit every model on every backend, and say which the data support.

    Args:
        spec: A YAML file, a mapping or a `ComparisonSpec`. The next six replace its fields.
        data: A pandas or polars frame, an array or a path; or a mapping, as in a spec.
        plugins: Files, modules or classes, so that the spec can name what they define.
        out: The run directory, whose finished fits are reused. Without it nothing is saved.
        jobs: The most threads to use; by default, one per core.
        executor: Does the fits elsewhere, as Dask's `Client.get_executor()` does.
        progress: Whether to show progress; by default, only in a terminal or a notebook.
        reading: Options of a spec's `data` section, such as `items` and `missing`.
    """
    fields = {"models": models, "backends": backends, "indices": indices, "rule": rule}
    plan = plan_request(spec, data, plugins, seed=seed, reading=reading, **fields)
    result = execute(plan, out, jobs=jobs, executor=executor, progress=progress)
    for problem in result.problems:
        warnings.warn(problem, RuntimeWarning, stacklevel=2)
    return result


def execute(
    plan: Plan,
    out: str | PathLike[str] | None = None,
    *,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: bool | None = None,
    report: bool = True,
) -> Result:
    """Run a plan and, given `out`, write its run directory."""
    if executor is None:
        plan.fits_at_once()  # To refuse before any folder is made.
    with watching(progress) as watcher:
        run = partial(run_plan, plan, jobs=jobs, executor=executor, watcher=watcher)
        if out is None:
            return Result(**vars(run(store=Store(traits=True), ahead=lambda fit: fit.collapse)))
        with RunDirectory(out).held(watcher) as directory:
            comparison = run(store=directory, ahead=lambda fit: (fit.collapse, fit.parameters()))
            writer = partial(_write_report, comparison) if report else None
            return Result(**vars(directory.publish(comparison, writer, watcher)))


def fit(
    data: Any,
    model: Any,
    backend: Any = "gibbs",
    *,
    seed: int = 1,
    plugins: Iterable[Any] = (),
    jobs: int | None = None,
    progress: bool | None = None,
    **reading: Any,
) -> Fit:
    """Fit one model: the same fit as in a comparison with this seed.

    `model` is a mapping as in a spec, or a family's name for a unidimensional model.
    The other arguments are those of `compare`.
    """
    models = [{"family": model} if isinstance(model, str) else model]
    plan = plan_request(
        None, data, plugins, models=models, backends=[backend], seed=seed, reading=reading
    )
    with watching(progress) as watcher:
        return fit_first(plan, jobs, watcher)


def load(path: str | PathLike[str], plugins: Iterable[Any] = ()) -> Any:
    """The `Result` in a run directory, or the `Fit` in a .nc file. No data file is needed.

    Reading runs no code from the directory, so name again any `plugins` that its models use.
    """
    path, lookup = Path(path), load_registry(plugins).lookup
    if path.is_dir():
        return Result(**vars(open_comparison(path, lookup)))
    return open_fit(path, lookup)


def _write_report(comparison: Comparison, path: Path) -> None:
    from irtcmp.report import write_report

    write_report(comparison, path)
