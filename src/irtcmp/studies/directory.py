"""Run a study in its folder, and keep the folder's tables up to date."""

import csv
import json
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from irtcmp.comparison import Folder, Watcher, thread_count
from irtcmp.comparison.failure import failure
from irtcmp.comparison.folder import Writer
from irtcmp.data.export import guard
from irtcmp.studies.archive import RECORDS, Archive
from irtcmp.studies.cells import Design
from irtcmp.studies.result import Study, summarise
from irtcmp.studies.running import Backlog, work_off
from irtcmp.studies.tables import DETAILS, SUMMARIES, Row, header

MANIFEST, REPORT, BOOTSTRAP = "study.json", "report.html", "bootstrap.csv"
_OUTPUTS = (MANIFEST, REPORT, BOOTSTRAP, *(f"{name}.csv" for name in DETAILS + SUMMARIES))
_REFRESH = 300.0  # The fewest seconds between tables, while a study runs.
_REFRESH_SHARE = 0.01  # The most of a study's time that goes to them.


@dataclass(frozen=True)
class StudyDirectory:
    """`report` writes a study's page. `amend` adds to the results before they are written."""

    folder: Folder
    design: Design
    watcher: Watcher
    report: Callable[[Study, Path], None] | None = None
    amend: Callable[[Study], Study] = lambda study: study

    def run(
        self,
        only: Mapping[str, Any],
        jobs: int | None = None,
        scheduler: str | None = None,
        fit: bool = True,
    ) -> Study:
        """Do what is lacking of the cells that `only` picks. The tables cover all that is done."""
        cells, due = self.design.only(only), time.monotonic() + _REFRESH
        if fit and not scheduler:
            jobs = min(thread_count(jobs), self.design.fits_at_once(cells))

        def refresh() -> None:
            nonlocal due
            if (began := time.monotonic()) > due:
                self._publish()
                due = began + max(_REFRESH, (time.monotonic() - began) / _REFRESH_SHARE)

        with self.folder.held(_OUTPUTS, [RECORDS], self.watcher):
            if fit:
                archive = Archive(self.folder)
                backlog = Backlog(cells, self.design.replications, archive, self.watcher)
                self._withdraw_stale()
                work_off(backlog, self.design.pilots, jobs, scheduler, refresh)
            return self._publish()

    def _withdraw_stale(self) -> None:
        """Another design's tables must not pass for this one's, if the run is then killed."""
        if self.folder.intact(MANIFEST):
            cells = json.loads((self.folder.path / MANIFEST).read_bytes())["cells"]
            if [cell["key"] for cell in cells] != [cell.key for cell in self.design.cells]:
                for name in _OUTPUTS:
                    self.folder.remove(name)

    def _publish(self) -> Study:
        with self.folder.scratch() as scratch:
            drafts = Path(scratch)
            study = self._write_tables(drafts)
            if study.bootstrap_rows:
                with _table(drafts / BOOTSTRAP, list(study.bootstrap_rows[0])) as write:
                    for row in study.bootstrap_rows:
                        write(row)
            (drafts / MANIFEST).write_text(json.dumps(_manifest(study), indent=1) + "\n")
            if self.report:
                try:
                    self.report(study, drafts / REPORT)
                except Exception as error:  # Which must not cost the tables.
                    (drafts / REPORT).unlink(missing_ok=True)
                    study = replace(
                        study, failures=[*study.failures, f"{REPORT}: {failure(error)}"]
                    )
            writers: dict[str, Writer] = dict.fromkeys(_OUTPUTS, lambda path: None)
            self.folder.write(writers | {path.name: path.replace for path in drafts.iterdir()})
        return study

    def _write_tables(self, drafts: Path) -> Study:
        with ExitStack() as stack:

            def opened(name: str) -> Callable[[Row], None]:
                columns = header(name, self.design.cells[0])
                return stack.enter_context(_table(drafts / f"{name}.csv", columns))

            details = {name: opened(name) for name in DETAILS}
            study = summarise(self.design, Archive(self.folder), lambda t, row: details[t](row))
            for name, rows in study.rows.items():
                if rows or name == "selection":
                    write = opened(name)
                    for row in rows:
                        write(row)
        return self.amend(study)


@contextmanager
def _table(path: Path, columns: Sequence[str]) -> Iterator[Callable[[Row], None]]:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(guard, columns))
        yield lambda row: writer.writerow(guard(row.get(name)) for name in columns)


def _manifest(study: Study) -> dict[str, Any]:
    """Which records belong to which cell."""
    cells = [
        {"levels": cell.levels, "key": cell.key, "finished": count}
        for cell, count in zip(study.design.cells, study.counts)
    ]
    return {
        "format": 1,
        "replications": study.design.replications,
        "versions": study.versions,
        "seconds": study.seconds,
        "failures": study.failures,
        "cells": cells,
    }
