"""Rules: from one index's values to a verdict."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from irtcmp.data.problems import listed
from irtcmp.model.options import Plugin
from irtcmp.plugin.index import Index, IndexValue, Test


@dataclass(frozen=True, eq=False)
class Candidate:
    """A model with its value of the index in question."""

    name: str
    n_parameters: int
    result: IndexValue


@dataclass(frozen=True)
class Verdict:
    """`winner` may be None. `reason` is a sentence that says how sure the answer is.

    `needs_draws` means that only Monte Carlo error stands in the way of another verdict.
    """

    winner: str | None
    reason: str
    needs_draws: bool = False


class Rule(Plugin):
    """Picks at most one model. The order of the candidates must not matter."""

    @abstractmethod
    def decide(self, index: Index, candidates: Sequence[Candidate]) -> Verdict: ...


def verdict_of_tests(index: Index, names: Sequence[str], tests: Sequence[Test]) -> Verdict:
    """The winner loses no test, and a chain of wins leads from it to all the other `names`."""
    if not tests:
        return Verdict(None, f"{index.label} applies to no pair of these models.")
    wins = [(t.favours, t.second if t.favours == t.first else t.first) for t in tests if t.favours]
    standing = sorted(set(names) - {loser for _, loser in wins})
    if not standing:
        return Verdict(None, f"{index.label} favours no model: each loses a test to another.")
    if len(standing) > 1:
        left = listed(standing)
        return Verdict(None, f"{index.label} favours no one model: no test separates {left}.")
    (winner,) = standing
    outranked = {winner}
    for _ in names:
        outranked |= {loser for victor, loser in wins if victor in outranked}
    if circle := sorted(set(names) - outranked):
        why = f"{winner} loses no test, but beats none of {listed(circle)}, whose tests conflict"
        return Verdict(None, f"{index.label} favours no one model: {why}.")
    own = [t for t in tests if winner in (t.first, t.second)]
    outcomes = [
        f"{_p(t.p_value)} against {t.second if t.first == winner else t.first}" for t in own
    ]
    caveat = " Read the notes on these tests." if any(t.note for t in own) else ""
    reason = f"{index.label} favours {winner}, which loses no test ({'; '.join(sorted(outcomes))})."
    return Verdict(winner, reason + caveat)


def _p(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
