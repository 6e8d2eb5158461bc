"""irtcmp plugins"""

import inspect

from irtcmp.cli.options import Plugins


def plugins(*, plugin: Plugins = None) -> None:
    """List the installed families, structures, backends, indices and rules, with their options."""
    from irtcmp.registry import HOOKS, load_registry
    from irtcmp.report.terminal.text import bullets, heading, paragraph, show

    registry, lines = load_registry(plugin or ()), []
    indent = max(len(kind) for classes in registry.classes.values() for kind in classes) + 2
    for role, classes in registry.classes.items():
        lines += heading(HOOKS[role].removeprefix("irtcmp_").capitalize())
        for kind, cls in classes.items():
            summary = inspect.cleandoc(cls.__doc__ or "(No description.)").split("\n\n")[0]
            lines += paragraph(summary, bullet=kind.ljust(indent))
            options = [
                name for name in cls.model_fields if name != "focus" or getattr(cls, "foci", True)
            ]
            lines += (
                paragraph(f"options: {', '.join(options)}", "dim", " " * indent) if options else []
            )
    show(lines[1:] + bullets("Could not be loaded", registry.broken, "yellow"))
