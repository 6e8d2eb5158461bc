"""A study's results, as far as it has got."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

from irtcmp.studies.archive import Archive
from irtcmp.studies.cells import Design
from irtcmp.studies.tables import SUMMARIES, Row, Tally, header, percent_se

if TYPE_CHECKING:
    from pandas import DataFrame

Sink: TypeAlias = Callable[[str, Row], None]
"""Takes a table's name and one of its rows."""


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """Rates are in percent. Each table but `selection` starts with the design's variables.

    Attributes:
        rows: Of each summary table.
        counts: Per cell of the design, the replications that are finished.
        versions: The number of replications that each version of irtcmp made.
        seconds: The time that all replications took, added up.
        failures: The first reason for each fit or index that failed.
        bootstrap_rows: A calibration's tests of nested models.
    """

    design: Design
    archive: Archive
    rows: Mapping[str, Sequence[Row]]
    counts: Sequence[int]
    versions: Mapping[str, int]
    seconds: float
    failures: Sequence[str]
    bootstrap_rows: Sequence[Row] = ()

    @property
    def failed(self) -> bool:
        return bool(self.failures)

    @property
    def rules(self) -> list[str]:
        """Their names, as in the tables."""
        named = (cell.analysis.named_rules for cell in self.design.cells)
        return list(dict.fromkeys(name for names in named for name in names))

    @property
    def selection(self) -> DataFrame:
        """Each model's `mean` index and the `percent` of wins, under the first rule."""
        return self.table("selection")

    @property
    def rates(self) -> DataFrame:
        """The same for every rule and the headline, with errors. A blank model is no winner."""
        return self.table("rates")

    @property
    def accuracy(self) -> DataFrame:
        """How often each index picks the true model, a wrong one, or none."""
        return self.table("accuracy")

    @property
    def fits(self) -> DataFrame:
        """The number of fits of each status, and the mean log-likelihood."""
        return self.table("fits")

    @property
    def recovery(self) -> DataFrame:
        """The errors of the true model's estimates, per kind of parameter."""
        return self.table("recovery")

    @property
    def scores(self) -> DataFrame:
        """The spread, the claimed precision and the real error of each model's scores."""
        return self.table("scores")

    @property
    def replications(self) -> DataFrame:
        """A row per replication, model, backend and index."""
        return self.table("replications")

    @property
    def verdicts(self) -> DataFrame:
        """A row per replication, rule, backend and index."""
        return self.table("verdicts")

    @property
    def bootstrap(self) -> DataFrame:
        """Of a calibration: each likelihood ratio test, with its bootstrap p-value."""
        from pandas import DataFrame

        return DataFrame(self.bootstrap_rows)

    def table(self, name: str) -> DataFrame:
        from pandas import DataFrame

        rows = list(self.rows.get(name, ()))
        if name not in SUMMARIES:
            summarise(
                self.design, self.archive, lambda t, row: rows.append(row) if t == name else None
            )
        return DataFrame(rows, columns=header(name, self.design.cells[0]))

    def overall(self) -> Iterator[Row]:
        """Per rule and index, the mean accuracy over the cells that have one, and the worst."""
        groups: dict[tuple[str, ...], list[Row]] = {}
        names = "rule", "backend", "index", "focus"
        for row in self.rows["accuracy"]:
            if "correct" in row:
                groups.setdefault(tuple(row[name] for name in names), []).append(row)
        for key, rows in groups.items():
            rates = "correct", "wrong", "no_winner", "face_value_correct"
            variance = sum(percent_se(row["correct"], row["replications"]) ** 2 for row in rows)
            yield {
                **dict(zip(names, key)),
                **{rate: sum(row[rate] for row in rows) / len(rows) for rate in rates},
                "correct_se": variance**0.5 / len(rows),
                "worst": min(row["correct"] for row in rows),
            }


def summarise(design: Design, archive: Archive, details: Sink = lambda table, row: None) -> Study:
    """Read the design's records, and pass the rows of each replication to `details`."""
    rows: dict[str, list[Row]] = {name: [] for name in SUMMARIES}
    versions: Counter[str] = Counter()
    failures: dict[str, None] = {}
    counts, seconds = [], 0.0
    for cell in design.cells:
        tally = Tally(cell)
        for replication, record in archive.records(cell, design.replications):
            versions[record["version"]] += 1
            seconds += record["seconds"]
            for table, row in tally.add(replication, record):
                details(table, row)
        for table, row in tally.summaries():
            rows[table].append(row)
        counts.append(tally.count)
        failures |= tally.failures
    return Study(design, archive, rows, counts, versions, seconds, list(failures))
