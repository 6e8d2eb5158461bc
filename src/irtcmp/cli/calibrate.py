"""irtcmp calibrate"""

from pathlib import Path

from irtcmp.cli import FAILED
from irtcmp.cli.options import Jobs, Plugins, Scheduler


def calibrate(
    run: Path,
    /,
    *,
    out: Path | None = None,
    replications: int | None = None,
    truth: list[str] | None = None,
    backend: list[str] | None = None,
    seed: int | None = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    plugin: Plugins = None,
    no_report: bool = False,
    quiet: bool = False,
) -> int:
    """Find how often each index picks the wrong model on data like yours.

    Args:
        run: The run directory of a finished comparison.
        out: The folder for the results; by default RUN/calibration.
        replications: Data sets per model; by default 50.
        truth: Simulate from this model only. May be given several times.
        backend: Use only this one of the comparison's backends. May be given several times.
        seed: Use this seed instead of the comparison's.
        no_report: Do not write report.html.
        quiet: Show no progress.
    """
    from irtcmp import study_api
    from irtcmp.report.terminal.results import saved_lines
    from irtcmp.report.terminal.studies import study_lines
    from irtcmp.report.terminal.text import show

    out = out or run / "calibration"
    result = study_api.calibrate(
        run,
        out,
        replications=replications,
        truths=truth or (),
        backends=backend or (),
        seed=seed,
        plugins=plugin or (),
        jobs=jobs,
        scheduler=scheduler,
        report=not no_report,
        progress=not quiet,
    )
    show(study_lines(result) + saved_lines(out))
    return FAILED if result.failed else 0
