"""irtcmp study"""

from pathlib import Path

from irtcmp.cli import FAILED
from irtcmp.cli.options import Jobs, Only, Plugins, Scheduler, levels


def study(
    spec: Path,
    /,
    *,
    out: Path | None = None,
    replications: int | None = None,
    only: Only = None,
    seed: int | None = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    plugin: Plugins = None,
    no_fit: bool = False,
    no_report: bool = False,
    quiet: bool = False,
) -> int:
    """Run a simulation study, or go on with one.

    Args:
        spec: The study's YAML file.
        out: The study's folder, whose finished replications are reused; by default NAME-results
            beside NAME.yaml.
        replications: Per cell, instead of the spec's.
        seed: Use this seed instead of the spec's.
        no_fit: Only tabulate what is finished.
        no_report: Do not write report.html.
        quiet: Show no progress.
    """
    from irtcmp import study_api
    from irtcmp.report.terminal.results import saved_lines
    from irtcmp.report.terminal.studies import study_lines
    from irtcmp.report.terminal.text import show

    out = out or spec.with_name(f"{spec.stem}-results")
    result = study_api.study(
        spec,
        out,
        replications=replications,
        only=levels(only),
        seed=seed,
        plugins=plugin or (),
        jobs=jobs,
        scheduler=scheduler,
        fit=not no_fit,
        report=not no_report,
        progress=not quiet,
    )
    show(study_lines(result) + saved_lines(out))
    return FAILED if result.failed else 0
