"""The rule of Fujimoto & Falk (2024): the simpler model, unless another leads by a margin."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter

from pydantic import Field

from irtcmp.data.problems import listed
from irtcmp.plugin import Candidate, Difference, Index, Rule, Verdict, difference
from irtcmp.rules.wording import described, trivial_verdict

# A lead may pass a smaller margin, such as AIC's 2, but is called clear only beyond these.
_CLEAR_LEAD, _CLEAR_Z = 10.0, 1.96


class Parsimony(Rule):
    """The model that beats every other, by a margin or by being simpler; there may be none.

    Attributes:
        threshold: The margin on the deviance scale, for the indices that are judged by one. By
            default the index's own: 10 for DIC and twice LPML, 2 for AIC and its like.
        z: The margin in standard errors, for WAIC and LOO.
        monte_carlo: Whether a difference must also exceed twice its Monte Carlo error. The
            published rule is without.
    """

    kind = "parsimony"
    threshold: float | None = Field(None, ge=0)
    z: float = Field(1.96, ge=0)
    monte_carlo: bool = True

    def decide(self, index: Index, candidates: Sequence[Candidate]) -> Verdict:
        if verdict := trivial_verdict(index, candidates):
            return verdict
        ordered = sorted(candidates, key=attrgetter("name"))
        duels = {a.name: [self._duel(index, a, b) for b in ordered if b is not a] for a in ordered}
        published = next((a for a, own in duels.items() if all(d.won(False) for d in own)), None)
        guarded = next((a for a, own in duels.items() if all(d.won(True) for d in own)), None)
        winner = guarded if self.monte_carlo else published
        reason = (
            _no_winner(index, duels, self.monte_carlo)
            if winner is None
            else _won(index, duels[winner], self.monte_carlo)
        )
        if published != guarded:
            noisy = max(
                (d for own in duels.values() for d in own if d.past_margin and d.noisy),
                key=attrgetter("gap.advantage"),
            )
            reason += (
                f" More draws could change this: {noisy.a.name} leads {noisy.b.name} by "
                f"{described(noisy.gap)}, which may be sampling noise."
            )
        return Verdict(winner, reason, needs_draws=self.monte_carlo and published != guarded)

    def _duel(self, index: Index, a: Candidate, b: Candidate) -> "_Duel":
        gap = difference(index, a.result, b.result)
        if index.threshold is None and gap.se is not None:
            size, margin, clear = abs(gap.value), self.z * gap.se, _CLEAR_Z * gap.se
        else:
            threshold = index.threshold if self.threshold is None else self.threshold
            size, margin, clear = abs(gap.advantage), threshold or 0.0, _CLEAR_LEAD
        noisy = abs(gap.value) <= 2 * (gap.mcse or 0.0)
        return _Duel(a, b, gap, size > margin, size > clear, noisy)


@dataclass(frozen=True)
class _Duel:
    """`a` against `b`. A `noisy` gap is within Monte Carlo error."""

    a: Candidate
    b: Candidate
    gap: Difference
    past_margin: bool
    clear: bool
    noisy: bool

    def decisive(self, guarded: bool) -> bool:
        return self.past_margin and not (guarded and self.noisy)

    def won(self, guarded: bool) -> bool:
        if self.decisive(guarded):
            return self.gap.advantage > 0
        return self.a.n_parameters < self.b.n_parameters


def _won(index: Index, duels: Sequence[_Duel], guarded: bool) -> str:
    ties = [duel for duel in duels if not duel.decisive(guarded)]
    closest = min(ties or duels, key=attrgetter("gap.advantage"))
    name, rival, size = closest.a.name, closest.b.name, described(closest.gap)
    if not ties:
        which = f"the next best, {rival}," if len(duels) > 1 else rival
        how = "clearly" if all(duel.clear for duel in duels) else "narrowly"
        return f"{index.label} {how} favours {name}: it leads {which} by {size}."
    side = "trails" if closest.gap.advantage < 0 else "leads"
    return (
        f"{index.label} favours {name} as the simpler model: it {side} {rival} by {size}, "
        "which is not a clear difference."
    )


def _no_winner(index: Index, duels: dict[str, list[_Duel]], guarded: bool) -> str:
    beaten = {duel.b.name for own in duels.values() for duel in own if duel.won(guarded)}
    standing = [name for name in duels if name not in beaten]
    if len(standing) > 1:
        why = f"{listed(standing)} have as many parameters and do not differ clearly"
    else:
        why = "none beats all the others, either clearly or as the simpler of two that tie"
    return f"{index.label} favours no one model: {why}."
