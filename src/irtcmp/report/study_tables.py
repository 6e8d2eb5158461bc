"""A study's summary as tables of text, for the terminal and the page alike."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from irtcmp.data.problems import listing
from irtcmp.report.wording import number
from irtcmp.studies import Study
from irtcmp.studies.tables import Row

_MOST_FAILURES = 10


class Summary(NamedTuple):
    """The first `left` columns hold names, and the others numbers."""

    title: str
    legend: str
    titles: Sequence[str]
    rows: Sequence[Sequence[str]]
    left: int = 1
    notes: Sequence[str] = ()


def overview(study: Study) -> str:
    begun = [count for count in study.counts if count]
    if not begun:
        return "No replication is finished."
    each = f"{min(begun):,}" + (f" to {max(begun):,}" if max(begun) > min(begun) else "")
    fits = {
        status: sum(row[status] for row in study.rows["fits"])
        for status in ("ok", "unreliable", "failed", "unsupported")
    }
    statuses = ", ".join(f"{count:,} {status}" for status, count in fits.items() if count)
    return (
        f"Conditions: {len(begun):,} of {len(study.counts):,}. Replications in each: {each}. "
        f"Fits: {statuses}. Every replication counts in the rates."
    )


def summaries(study: Study) -> Iterator[Summary]:
    """Any may be empty."""
    for rule, overall in grouped(study.overall(), lambda row: row["rule"]).items():
        yield _overall(study, rule, overall)
    yield _by_condition(study)
    yield _bootstrap(study)
    yield _listed(
        study,
        "recovery",
        "Parameter recovery",
        "The errors of the true model's estimates, and how often its 95% intervals cover.",
        ("model", "backend", "parameter"),
        {"bias": "bias", "rmse": "RMSE", "coverage": "coverage %"},
    )
    yield _listed(
        study,
        "scores",
        "Scores",
        "Where the posterior SD is below the RMSE, the model claims more precision than it has.",
        ("model", "backend", "factor"),
        {
            "score_sd": "SD of scores",
            "posterior_sd": "posterior SD",
            "rmse": "RMSE",
            "coverage": "coverage %",
        },
    )
    yield _troubles(study)


def index_name(study: Study, row: Mapping[str, Any]) -> str:
    """With its focus, and with its backend if there are several."""
    several = len(study.design.cells[0].analysis.backends) > 1 and row["backend"]
    name = " ".join(filter(None, [row["focus"], row["index"]]))
    return f"{name} ({row['backend']})" if several else name


def condition(study: Study, row: Mapping[str, Any]) -> str:
    """The levels alone, in the order of `condition_title`."""
    return ", ".join(str(row[name]) for name in study.design.varied)


def condition_title(study: Study) -> str:
    return ",\n".join(study.design.varied)


def figure(value: float | None, digits: int, se: float | None = None) -> str:
    return number(value, digits) + ("" if se is None else f" ± {number(se, digits)}")


def grouped(rows: Iterable[Row], name: Callable[[Row], str]) -> dict[str, list[Row]]:
    """By name, in the order in which the names first come."""
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(name(row), []).append(row)
    return groups


def _overall(study: Study, rule: str, overall: Sequence[Row]) -> Summary:
    rows = [
        (
            index_name(study, row),
            figure(row["correct"], 1, row["correct_se"]),
            *(number(row[name], 1) for name in ("wrong", "no_winner", "worst")),
        )
        for row in overall
    ]
    legend = f"By the rule {rule}: percent of replications, averaged over the conditions."
    titles = "index", "correct ± SE", "wrong", "no winner", "correct, worst\ncondition"
    return Summary("Accuracy", legend, titles, rows)


def _by_condition(study: Study) -> Summary:
    rule = study.rules[0]
    counted = [row for row in study.rows["accuracy"] if row["rule"] == rule and "correct" in row]
    titles = list(dict.fromkeys(index_name(study, row) for row in counted))
    rows = []
    for name, own in grouped(counted, lambda row: condition(study, row)).items():
        rates = {index_name(study, row): row["correct"] for row in own}
        rows.append([name, *(number(rates.get(title), 0) for title in titles)])
    legend = f"Percent of replications in which the true model wins, by the rule {rule}."
    titles = [condition_title(study), *(title.replace(" ", "\n") for title in titles)]
    return Summary("Accuracy by condition", legend, titles, rows)


def _bootstrap(study: Study) -> Summary:
    rows = [
        (
            row["smaller"],
            row["larger"],
            number(row["statistic"], 1),
            number(row["df"], 0),
            *(number(row[name], 3) for name in ("chi_square_p", "bootstrap_p")),
            number(row["replications"], 0),
        )
        for row in study.bootstrap_rows
    ]
    legend = "A bootstrap p-value cannot be below 1 / (replications + 1)."
    titles = "smaller", "larger", "statistic", "df", "chi-square p", "bootstrap p", "replications"
    return Summary("Likelihood ratio tests", legend, titles, rows, 2)


def _listed(
    study: Study,
    table: str,
    title: str,
    legend: str,
    names: Sequence[str],
    figures: Mapping[str, str],
) -> Summary:
    """A name that never varies is left out, and so is a figure that was not measured."""
    stored: Sequence[Row] = study.rows[table]
    names = [name for name in names if name == "model" or len({row[name] for row in stored}) > 1]
    shown = [name for name in figures if any(row[name] is not None for row in stored)]
    rows = [
        (
            condition(study, row),
            *(row[name] for name in names),
            *(number(row[name], 1 if name == "coverage" else 3) for name in shown),
        )
        for row in stored
    ]
    titles = [condition_title(study), *names, *(figures[n] for n in shown)]
    return Summary(title, legend, titles, rows, 1 + len(names))


def _troubles(study: Study) -> Summary:
    statuses = "ok", "unreliable", "failed", "unsupported"
    rows = [
        (condition(study, row), row["model"], row["backend"], *(str(row[s]) for s in statuses))
        for row in study.rows["fits"]
        if row["ok"] < row["replications"]
    ]
    notes = list(study.failures[:_MOST_FAILURES])
    if others := [failure.partition(": ")[0] for failure in study.failures[_MOST_FAILURES:]]:
        notes.append(f"Also failed: {listing(list(dict.fromkeys(others)))}.")
    legend = "None was redrawn or dropped; replications.csv has the reasons."
    titles = condition_title(study), "model", "backend", *statuses
    return Summary("Unreliable and failed fits", legend, titles, rows, 3, notes)
