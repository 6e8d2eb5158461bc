"""irtcmp check"""

from pathlib import Path

from irtcmp.cli.options import Backends, Plugins


def check(spec: Path, /, *, backend: Backends = None, plugin: Plugins = None) -> None:
    """Validate a spec and its data, and show what would be computed, without fitting.

    Args:
        spec: The comparison's YAML file.
    """
    from irtcmp.comparison import plan_request
    from irtcmp.report.terminal.plans import plan_lines
    from irtcmp.report.terminal.results import data_lines
    from irtcmp.report.terminal.text import show

    plan = plan_request(spec, plugins=plugin or (), backends=backend)
    plan.fits_at_once()
    show(data_lines(plan.data) + plan_lines(plan))
