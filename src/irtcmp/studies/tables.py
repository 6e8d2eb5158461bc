"""A study's tables, from one pass over its records. Memory does not grow with their number."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from irtcmp.comparison import Column, Decision
from irtcmp.studies.cells import Cell
from irtcmp.studies.judging import HEADLINE, Judge
from irtcmp.studies.replication import Record

Row: TypeAlias = dict[str, Any]

_STATUSES = "ok", "unreliable", "failed", "unsupported"
_COLUMNS = {
    "replications": "replication model backend index focus status value se mcse selected "
    "fit_status n_parameters loglik reason",
    "verdicts": "replication rule backend index focus winner at_face_value settled needs_draws",
    "rates": "rule backend index focus model replications n_values n_unreliable mean mean_se "
    "mcse percent percent_se face_value_percent",
    "accuracy": "rule backend index focus replications correct correct_se wrong no_winner "
    "unsettled needs_draws face_value_correct",
    "fits": "model backend replications ok unreliable failed unsupported loglik loglik_se reason",
    "recovery": "model backend parameter replications bias bias_se rmse coverage",
    "scores": "model backend factor replications score_sd score_sd_se posterior_sd "
    "posterior_sd_se rmse correlation coverage",
}
COLUMN_NAMES = {"truth", *" ".join(_COLUMNS.values()).split()}
SELECTION = "truth", "n_persons", "index", "model", "mean", "percent", "backend", "focus"
DETAILS = "replications", "verdicts"
SUMMARIES = "selection", "rates", "accuracy", "fits", "recovery", "scores"


def header(table: str, cell: Cell) -> list[str]:
    return [*SELECTION] if table == "selection" else [*cell.levels, *_COLUMNS[table].split()]


@dataclass
class Mean:
    """A running mean (Welford's), which passes over None."""

    count: int = 0
    centre: float = 0.0
    squares: float = 0.0

    def add(self, x: float | None) -> None:
        if x is not None:
            self.count += 1
            gap = x - self.centre
            self.centre += gap / self.count
            self.squares += gap * (x - self.centre)

    @property
    def value(self) -> float | None:
        return self.centre if self.count else None

    @property
    def se(self) -> float | None:
        return math.sqrt(self.squares / (self.count - 1) / self.count) if self.count > 1 else None


class Tally:
    """Of one cell. Every replication counts in every rate, whatever became of its fits."""

    def __init__(self, cell: Cell) -> None:
        self.cell, self.judge, self.count = cell, Judge(cell), 0
        self.counts: Counter[tuple[Any, ...]] = Counter()
        self.means: defaultdict[tuple[Any, ...], Mean] = defaultdict(Mean)
        self.reasons: dict[tuple[str, str], str] = {}
        self.measured: dict[tuple[str, str, str, str], None] = {}
        self.failures: dict[str, None] = {}
        self.names = _names(cell)

    def add(self, replication: int, record: Record) -> Iterator[tuple[str, Row]]:
        """Count the record in, and give its rows of the `DETAILS`."""
        self.count += 1
        start = {**self.cell.levels, "replication": replication}
        winners: dict[Column, str | None] = {}
        for rule, decision in self.judge.decisions(record):
            winners.setdefault(decision.column, decision.winner)
            yield "verdicts", start | self._verdict(rule, decision)
        columns = list(zip(self.cell.columns, record["columns"]))
        for fit in record["fits"]:
            row, place = start | self._fit(fit), self.cell.models.index(fit["model"])
            own = [
                (c, stored["values"][place]) for c, stored in columns if c.backend == row["backend"]
            ]
            for column, value in own:
                selected = int(winners[column] == fit["model"]) if column in winners else None
                more = self._value(column, value, fit) | {"selected": selected}
                yield "replications", row | more
            if not own:
                yield "replications", row

    def summaries(self) -> Iterator[tuple[str, Row]]:
        if not self.count:
            return
        levels, start = self.cell.levels, {**self.cell.levels, "replications": self.count}
        extra = ", ".join(f"{k}={x}" for k, x in levels.items() if k not in SELECTION)
        truth = f"{levels['truth']} ({extra})" if extra else levels["truth"]
        for k, rule in enumerate(self.judge.rules):
            for column, names in self.names.items():
                head = start | names | {"rule": rule}
                if column.scale != "absolute" or column is HEADLINE:
                    yield "accuracy", head | self._accuracy(rule, column)
                    yield "rates", head | self._rate(rule, column, None)
                for model in self.cell.models:
                    yield "rates", (row := head | self._rate(rule, column, model))
                    if k == 0 and column is not HEADLINE:
                        yield "selection", row | {"truth": truth}
        for pair in self.cell.fits:
            yield "fits", start | self._fit_summary(*pair)
        for key in self.measured:
            yield key[0], start | self._measure_summary(key)

    def _verdict(self, rule: str, decision: Decision) -> Row:
        key = rule, decision.column
        self.counts["winner", *key, decision.winner] += 1
        self.counts["face value", *key, decision.at_face_value] += 1
        self.counts["unsettled", *key] += not decision.settled
        self.counts["needs draws", *key] += decision.needs_draws
        if decision.reason:
            self._fail(f"{rule} on {decision.column.label}", decision.reason)
        return vars(decision) | self.names[decision.column] | {"rule": rule}

    def _fit(self, fit: Row) -> Row:
        pair = fit["model"], fit["backend"]
        self.counts["fit", *pair, fit["status"]] += 1
        self.means["loglik", *pair].add(fit["loglik"])
        if reason := fit["reason"] or fit.get("problem"):
            self.reasons.setdefault(pair, reason)
            if fit["status"] == "failed" or "problem" in fit:
                self._fail(" on ".join(pair), fit.get("problem") or reason)
        for table, subject in ("recovery", "parameter"), ("scores", "factor"):
            for row in fit.get(table, ()):
                self.measured[key := (table, *pair, row[subject])] = None
                for name in row.keys() - {subject}:
                    self.means[*key, name].add(row[name])
        return fit | {"fit_status": fit["status"]}

    def _value(self, column: Column, value: Row, fit: Row) -> Row:
        key = column, value["model"]
        self.means["value", *key].add(value.get("value"))
        self.means["mcse", *key].add(value.get("mcse"))
        self.counts["unreliable", *key] += value["status"] == "unreliable"
        if value["status"] == "failed" != fit["status"]:
            self._fail(f"{column.label} of {value['model']}", value["reason"])
        return value | self.names[column] | {"reason": fit["reason"] or value["reason"]}

    def _fail(self, subject: str, reason: str) -> None:
        """Keep the first reason of each subject."""
        if not any(failure.startswith(f"{subject}: ") for failure in self.failures):
            self.failures[f"{subject}: {reason}"] = None

    def _percent(self, *key: Any) -> float:
        return 100 * self.counts[key] / self.count

    def _rate(self, rule: str, column: Column, model: str | None) -> Row:
        """Of no model, it is the rate at which there is no winner."""
        mean = self.means["value", column, model]
        row: Row = {"model": model}
        if model is not None and column is not HEADLINE:
            row |= {"n_values": mean.count, "mean": mean.value, "mean_se": mean.se}
            row["n_unreliable"] = self.counts["unreliable", column, model]
            row["mcse"] = self.means["mcse", column, model].value
        if column.scale != "absolute" or column is HEADLINE:
            row["percent"] = self._percent("winner", rule, column, model)
            row["percent_se"] = percent_se(row["percent"], self.count)
            row["face_value_percent"] = self._percent("face value", rule, column, model)
        return row

    def _accuracy(self, rule: str, column: Column) -> Row:
        row = {
            "no_winner": self._percent("winner", rule, column, None),
            "unsettled": self._percent("unsettled", rule, column),
            "needs_draws": self._percent("needs draws", rule, column),
        }
        if not (right := self.cell.correct):
            return row
        wrong = [model for model in self.cell.models if model not in right]
        correct = sum(self._percent("winner", rule, column, model) for model in right)
        return row | {
            "correct": correct,
            "correct_se": percent_se(correct, self.count),
            "wrong": sum((self._percent("winner", rule, column, m) for m in wrong), 0.0),
            "face_value_correct": sum(self._percent("face value", rule, column, m) for m in right),
        }

    def _fit_summary(self, model: str, backend: str) -> Row:
        loglik = self.means["loglik", model, backend]
        return {
            "model": model,
            "backend": backend,
            **{status: self.counts["fit", model, backend, status] for status in _STATUSES},
            "loglik": loglik.value,
            "loglik_se": loglik.se,
            "reason": self.reasons.get((model, backend)),
        }

    def _measure_summary(self, key: tuple[str, str, str, str]) -> Row:
        table, model, backend, subject = key
        row: Row = {"model": model, "backend": backend, "parameter": subject, "factor": subject}
        for name in _COLUMNS[table].split():
            if mean := self.means.get((*key, name)):
                row |= {name: mean.value, f"{name}_se": mean.se}
        mse = self.means[*key, "mse"]
        return row | {"replications": mse.count, "rmse": math.sqrt(mse.centre)}


def percent_se(percent: float, count: int) -> float:
    """The binomial standard error."""
    return math.sqrt(max(percent * (100 - percent), 0.0) / count)


def _names(cell: Cell) -> Mapping[Column, Row]:
    """An index that comes again with other options gets a number, so that keys stay distinct."""
    names: dict[Column, Row] = {}
    times: Counter[tuple[Any, ...]] = Counter()
    for column in [*cell.columns, HEADLINE]:
        times[key := (column.backend, column.index, column.focus)] += 1
        index = column.index if times[key] == 1 else f"{column.index}-{times[key]}"
        names[column] = {"backend": column.backend, "index": index, "focus": column.focus or ""}
    return names
