"""A study's summary as tables of text, for the terminal and the page alike."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from irtcmp.data.problems import listing
from irtcmp.studies import Study
from irtcmp.studies.tables import Row

_MOST_FAILURES = 10


class Section(NamedTuple):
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


def sections(study: Study) -> Iterator[Section]:
    """Any may be empty."""
    yield _overall(study)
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


def number(value: float | None, digits: int, se: float | None = None) -> str:
    if value is None:
        return ""
    return f"{value:z,.{digits}f}" + ("" if se is None else f" ± {se:.{digits}f}")


def _overall(study: Study) -> Section:
    rows = [
        (
            index_name(study, row),
            row["rule"],
            number(row["correct"], 1, row["correct_se"]),
            *(number(row[name], 1) for name in ("wrong", "no_winner", "worst")),
        )
        for row in study.overall()
    ]
    legend = "Percent of replications, averaged over the conditions, with the standard error."
    titles = "index", "rule", "correct", "wrong", "no winner", "correct, worst\ncondition"
    return Section("Accuracy", legend, titles, rows, 2)


def _by_condition(study: Study) -> Section:
    grid: dict[str, dict[str, str]] = {}
    rule = next(iter(study.design.cells[0].analysis.named_rules))
    for row in study.rows["accuracy"]:
        if row["rule"] == rule and "correct" in row:
            title = index_name(study, row).replace(" ", "\n")
            grid.setdefault(condition(study, row), {})[title] = number(row["correct"], 0)
    titles = list(dict.fromkeys(title for cells in grid.values() for title in cells))
    rows = [(name, *(cells.get(title, "") for title in titles)) for name, cells in grid.items()]
    legend = f"Percent of replications in which the true model wins, by the rule {rule}."
    first = condition_title(study)
    return Section("Accuracy by condition", legend, [first, *titles], rows)


def _bootstrap(study: Study) -> Section:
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
    return Section("Likelihood ratio tests", legend, titles, rows, 2)


def _listed(
    study: Study,
    table: str,
    title: str,
    legend: str,
    names: Sequence[str],
    figures: Mapping[str, str],
) -> Section:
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
    return Section(title, legend, titles, rows, 1 + len(names))


def _troubles(study: Study) -> Section:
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
    return Section("Unreliable and failed fits", legend, titles, rows, 3, notes)
