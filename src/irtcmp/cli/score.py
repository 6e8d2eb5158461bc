"""irtcmp score"""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from irtcmp.cli.options import Plugins
from irtcmp.errors import InputError, printable

if TYPE_CHECKING:
    from irtcmp.data import DataOptions, Responses
    from irtcmp.plugin import Fit

_LAYOUT = {"long", "sheet", "header", "skip", "separator", "encoding"}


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
        spec: A spec whose data section says how to read the responses. By default they are
            read as the run's own were.
        out: A new file for the scores, instead of standard output.
    """
    from irtcmp.api import load
    from irtcmp.data.export import csv_text, write_csv
    from irtcmp.plugin import Fit
    from irtcmp.spec import load_spec

    if out and os.path.lexists(out):
        raise InputError(f"{out} exists and would be overwritten; choose another name")
    described = load_spec(spec, plugin or ()) if spec else None
    saved = load(fit, [*(plugin or ()), *(described.plugins if described else ())])
    chosen = saved if isinstance(saved, Fit) else saved.fit(model, backend, traits=False)
    responses = None
    if data:
        options = described.data if described else _run_options(fit)
        responses = _read(data, options, chosen)
    table = chosen.scores(responses).reset_index(allow_duplicates=True)
    if chosen.reason:
        print(printable(f"warning: the fit is unreliable. {chosen.reason}"), file=sys.stderr)
    if out:
        out.parent.mkdir(parents=True, exist_ok=True)
        write_csv(table, out)
    else:
        print(printable(csv_text(table)), end="")


def _read(data: Path, options: "DataOptions", fit: "Fit") -> "Responses":
    """The new file may be laid out otherwise than the options say, so they are shown first."""
    from irtcmp.data import read_new_responses

    if layout := options.model_dump(include=_LAYOUT, exclude_defaults=True):
        given = ", ".join(f"{name}: {value}" for name, value in layout.items())
        print(printable(f"Reading {data} with {given}; --spec gives others."), file=sys.stderr)
    return read_new_responses(data, options, fit.responses)


def _run_options(fit: Path) -> "DataOptions":
    """Those of the run that made the fit, if the fit is still part of it."""
    from irtcmp.api import load
    from irtcmp.data import DataOptions

    try:
        run = load(fit if fit.is_dir() else fit.absolute().parent.parent)
    except InputError:
        return DataOptions()
    is_part = fit.is_dir() or f"fits/{fit.name}" in {cell.file for cell in run.fit_results}
    return DataOptions(**run.settings["data"] if is_part else {})
