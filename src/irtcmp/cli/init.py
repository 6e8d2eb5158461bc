"""irtcmp init"""

import shlex
from pathlib import Path


def init(data: Path | None = None, /, *, out: Path = Path()) -> None:
    """Write a commented spec to start from.

    Args:
        data: A file of responses. Without one, a simulated questionnaire is written too.
        out: The folder for spec.yaml.
    """
    from irtcmp.errors import printable
    from irtcmp.spec.starter import write_starter

    spec = write_starter(data, out)
    print(printable(f"Wrote {spec}. Read it, then run:"))
    for command in ("check", "compare"):
        print(printable(f"  {shlex.join(['irtcmp', command, str(spec)])}"))
