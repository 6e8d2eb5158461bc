"""Progress on standard error: moving bars in a terminal, and plain lines in a log or a notebook."""

import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache

from rich.console import Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from irtcmp.comparison import Watcher
from irtcmp.comparison.crew import Activity
from irtcmp.kernels.cache import on_compile
from irtcmp.report.terminal.text import console, literal

_PATIENCE = 1.5  # Seconds that a stage may take before a log says what is going on.
_REMINDER = 30.0
_MOST_BARS = 8
_COMPILING = "Compiling for this machine. That takes up to half a minute, and is done once."


@contextmanager
def watching(visible: bool | None = True) -> Iterator[Watcher]:
    """None means: only in a terminal or a notebook."""
    if visible is None:
        visible = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
    errors = console(stderr=True)
    if not visible:
        yield Watcher()
    elif errors.is_interactive:
        live = Live(console=errors, auto_refresh=False, transient=True, redirect_stdout=False)
        with live, _announcing(_Bars(live)) as bars:
            yield bars
    else:
        with _announcing(_Log()) as log:
            yield log


@contextmanager
def _announcing(watcher: Watcher) -> Iterator[Watcher]:
    with on_compile(cache(lambda: watcher.note(_COMPILING))):
        yield watcher


class _Log(Watcher):
    def __init__(self) -> None:
        self._console, self._stage, self._due = console(stderr=True), "", 0.0

    def note(self, text: str) -> None:
        self._console.print(literal(text))

    def show(self, stage: str, done: int, total: int, running: Mapping[str, Activity]) -> None:
        now = time.monotonic()
        if stage != self._stage:
            self._stage, self._due = stage, now + _PATIENCE
        if now >= self._due:
            self._due = now + _REMINDER
            doing = "; ".join(f"{name}, {what}".strip(", ") for name, (what, _) in running.items())
            self.note(f"{stage}: {done} of {total} done ({doing})" if total else stage)


class _Bars(Watcher):
    def __init__(self, live: Live) -> None:
        self._live, self._began = live, time.monotonic()

    def show(self, stage: str, done: int, total: int, running: Mapping[str, Activity]) -> None:
        bars = Table.grid(padding=(0, 2))
        bars.add_column(no_wrap=True, max_width=30)
        bars.add_column(width=20)
        bars.add_column(no_wrap=True, style="dim")
        for name, (what, fraction) in list(running.items())[:_MOST_BARS]:
            bar = ProgressBar(None if fraction is None else 1.0, fraction or 0.0, width=20)
            bars.add_row(literal(f"  {name}"), bar, literal(what))
        count = f": {done} of {total} done" if total else ""
        title = literal(f"{stage}{count}, {time.monotonic() - self._began:.0f} s", "bold")
        self._live.update(Group(title, bars), refresh=True)
