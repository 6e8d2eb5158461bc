"""irtcmp compare"""

from contextlib import nullcontext
from json import dumps
from pathlib import Path

from irtcmp.cli import FAILED
from irtcmp.cli.options import Backends, Jobs, Plugins, Scheduler


def compare(
    spec: Path,
    /,
    *,
    out: Path | None = None,
    backend: Backends = None,
    seed: int | None = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    plugin: Plugins = None,
    json: bool = False,
    no_report: bool = False,
    quiet: bool = False,
) -> int:
    """Fit a spec's models, and say which the data support.

    Args:
        spec: The comparison's YAML file.
        out: The run directory, whose finished fits are reused; by default NAME-results beside
            NAME.yaml.
        seed: Use this seed instead of the spec's.
        json: Print results.json instead of tables.
        no_report: Do not write report.html.
        quiet: Show no progress.
    """
    from irtcmp.api import execute
    from irtcmp.comparison import plan_request
    from irtcmp.comparison.document import as_json
    from irtcmp.comparison.workers import dask_workers
    from irtcmp.report.terminal.results import data_lines, result_lines, saved_lines
    from irtcmp.report.terminal.text import show

    plan = plan_request(spec, plugins=plugin or (), backends=backend, seed=seed)
    out = out or spec.with_name(f"{spec.stem}-results")
    if not json:
        show(data_lines(plan.data))
    with dask_workers(scheduler) if scheduler else nullcontext() as workers:
        executor = workers.executor if workers else None
        result = execute(
            plan, out, jobs=jobs, executor=executor, progress=not quiet, report=not no_report
        )
    if json:
        print(dumps(as_json(result), indent=1))
    else:
        show(result_lines(result) + (saved_lines(out) if result.directory else []))
    return FAILED if result.failed else 0
