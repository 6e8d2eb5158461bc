"""irtcmp check"""

from pathlib import Path

from irtcmp.cli.options import Backends, Plugins
from irtcmp.errors import InputError


def check(spec: Path, /, *, backend: Backends = None, plugin: Plugins = None) -> None:
    """Validate a spec and its data, and show what would be computed, without fitting.

    Args:
        spec: The YAML file of a comparison or of a study.
    """
    from irtcmp.comparison import plan_request
    from irtcmp.report.terminal.plans import plan_lines
    from irtcmp.report.terminal.results import data_lines
    from irtcmp.report.terminal.studies import design_lines
    from irtcmp.report.terminal.text import show
    from irtcmp.spec.source import read_yaml
    from irtcmp.studies import load_design

    content, _, _ = read_yaml(spec)
    if isinstance(content, dict) and "conditions" in content:
        if backend:
            raise InputError(f"{spec} is a study, whose backends --backend cannot replace")
        design = load_design(spec, plugin or ())
        design.fits_at_once(design.cells)
        show(design_lines(design))
    else:
        plan = plan_request(spec, plugins=plugin or (), backends=backend)
        plan.fits_at_once()
        show(data_lines(plan.data) + plan_lines(plan))
