"""Verdicts on a replication: when it is fitted, or later from its record under another rule."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from irtcmp.comparison import Column, Decision
from irtcmp.comparison.failure import failure
from irtcmp.comparison.verdicts import decide, leading
from irtcmp.model.model import Floats
from irtcmp.plugin import Candidate, Index, IndexValue, Rule, Test
from irtcmp.studies.cells import Cell

FIGURES = "value", "se", "mcse", "integration_error", "n_effective"
HEADLINE = Column("", "headline", None, "headline", "absolute")
"""Stands for whichever column `compare` would lead with."""

_FLAGS = "winner", "at_face_value", "settled", "needs_draws"


def judge(
    column: Column,
    index: Index,
    rule: Rule,
    everyone: Sequence[Candidate],
    sound: Collection[str],
    tests: Sequence[Test],
) -> dict[str, Any]:
    """The verdict as it is stored. `sound` names the models whose fits are reliable."""
    if column.scale == "absolute" or not everyone:
        return {"winner": None, "settled": False}
    try:
        reliable = [candidate for candidate in everyone if candidate.name in sound]
        decision = decide(column, index, rule, everyone, reliable, tests)
    except Exception as error:
        return {"winner": None, "settled": False, "reason": f"The rule failed: {failure(error)}"}
    return {name: getattr(decision, name) for name in _FLAGS}


class Judge:
    """Gives the verdicts on a cell's records. Only a failed rule's has a `reason`."""

    def __init__(self, cell: Cell) -> None:
        self.columns = cell.columns
        named = cell.analysis.named_rules
        self.rules = {name: (rule, cell.rule_keys[name]) for name, rule in named.items()}

    def decisions(self, record: Mapping[str, Any]) -> Iterator[tuple[str, Decision]]:
        """Per rule's name: each column's that ranks models, and then the headline."""
        for name, (rule, key) in self.rules.items():
            decisions = []
            for (column, index), row in zip(self.columns.items(), record["columns"]):
                if column.scale != "absolute":
                    verdict = row["verdicts"].get(key) or _again(column, index, rule, row, record)
                    decisions.append(Decision(column, **{"reason": "", **verdict}))
            lead = leading(decisions, self.columns) or Decision(HEADLINE, None, "", settled=False)
            headline = Decision(HEADLINE, reason="", **{f: getattr(lead, f) for f in _FLAGS})
            yield from ((name, decision) for decision in [*decisions, headline])


def _again(
    column: Column, index: Index, rule: Rule, row: Mapping[str, Any], record: Mapping[str, Any]
) -> dict[str, Any]:
    """For a built-in rule that has been added or changed since the record was made."""
    fits = {fit["model"]: fit for fit in record["fits"] if fit["backend"] == column.backend}
    values = {value["model"]: value for value in row["values"] if "value" in value}
    everyone = [
        Candidate(
            model,
            fits[model]["n_parameters"],
            IndexValue(**{name: value[name] for name in FIGURES}, pointwise=terms),
        )
        for (model, value), terms in zip(values.items(), _stand_ins(len(values), row["pairs"]))
    ]
    sound = [model for model, fit in fits.items() if fit["status"] == "ok"]
    return judge(column, index, rule, everyone, sound, [Test(**test) for test in row["tests"]])


def _stand_ins(n_models: int, pairs: Sequence[Mapping[str, Any]]) -> Sequence[Floats | None]:
    """Per model, a few pointwise terms such that each pair's difference has its stored SE.

    The SEs are Euclidean distances, so classical scaling finds points that lie so far apart.
    """
    if not pairs or any(pair["se"] is None for pair in pairs):
        return [None] * n_models
    squares = np.zeros((n_models, n_models))
    squares[np.triu_indices(n_models, 1)] = [pair["se"] ** 2 for pair in pairs]
    squares += squares.T
    lengths, axes = np.linalg.eigh((squares[:1] + squares[:, :1] - squares) / 2)
    points, n_terms = axes * np.sqrt(lengths.clip(min=0)), 2 * n_models
    return list(np.hstack([points, -points]) * np.sqrt((n_terms - 1) / (2 * n_terms)))
