"""Rules: from one index's values to a verdict."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from irtcmp.model.options import Plugin
from irtcmp.plugin.index import Index, IndexValue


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
    @abstractmethod
    def decide(self, index: Index, candidates: Sequence[Candidate]) -> Verdict: ...
