"""irtcmp score"""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from irtcmp.cli.options import Plugins
from irtcmp.errors import InputError, printable


def score(
    fit: Path,
    data: Path | None = None,
    /,
    *,
    model: str | None = None,
    backend: str | None = None,
    spec: Path | None = None,
    out: Path | None = None,
    plugin: Plugins = None,
) -> None:
    """Give each person's trait scores (EAP) and their SDs, from a saved fit, as CSV.

    Args:
        fit: A run directory, or one of its .nc files.
        data: Other persons' responses to the same items. By default the fitted persons are scored.
        model: Which of a run directory's models; by default the winner.
        backend: Which of a run directory's backends.
        spec: A spec whose data section says how to read the responses. By default the missing
            codes and the answer key are those of the run.
        out: A new file for the scores, instead of standard output.
    """
    from irtcmp.api import load
    from irtcmp.data import DataOptions, read_new_responses, write_csv
    from irtcmp.plugin import Fit
    from irtcmp.spec import load_spec

    if out and os.path.lexists(out):
        raise InputError(f"{out} exists and would be overwritten; choose another name")
    described = load_spec(spec, plugin or ()) if spec else None
    saved = load(fit, [*(plugin or ()), *(described.plugins if described else ())])
    chosen = saved if isinstance(saved, Fit) else saved.fit(model, backend, traits=False)
    responses = None
    if data:
        options = described.data if described else DataOptions(**_reading(fit))
        responses = read_new_responses(data, options, chosen.responses)
    table = chosen.scores(responses).reset_index(allow_duplicates=True)
    if chosen.reason:
        print(printable(f"warning: the fit is unreliable. {chosen.reason}"), file=sys.stderr)
    if out:
        out.parent.mkdir(parents=True, exist_ok=True)
        write_csv(table, out)
        return
    with TemporaryDirectory() as scratch:
        write_csv(table, path := Path(scratch, "scores.csv"))
        print(printable(path.read_text(encoding="utf-8")), end="")


def _reading(fit: Path) -> dict[str, Any]:
    """How the run that made the fit read its answers, if the fit is still part of it."""
    from irtcmp.api import load

    folder = fit if fit.is_dir() else fit.absolute().parent.parent
    try:
        run = load(folder)
    except InputError:
        return {}
    if fit.is_file() and f"fits/{fit.name}" not in {cell.file for cell in run.fit_results}:
        return {}
    return {name: x for name, x in run.settings["data"].items() if name in ("missing", "key")}
