"""A verdict per index, and from those the one answer that leads a comparison."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from irtcmp.comparison.records import Column, Decision, FitResult, Headline, IndexResult
from irtcmp.data.problems import listed
from irtcmp.plugin import Candidate, Index, PairTest, Rule, Test, Verdict, to_deviance
from irtcmp.plugin.rule import verdict_of_tests


def decide(
    column: Column,
    index: Index,
    rule: Rule,
    everyone: Sequence[Candidate],
    sound: Sequence[Candidate],
    tests: Sequence[Test],
) -> Decision:
    """The verdict among the `sound` fits, unless the unreliable ones would overturn it."""

    def among(candidates: Sequence[Candidate]) -> Verdict:
        names = [candidate.name for candidate in candidates]
        if isinstance(index, PairTest):
            held = [test for test in tests if test.first in names and test.second in names]
            return verdict_of_tests(index, names, held)
        return rule.decide(index, candidates)

    if len(everyone) < 2:
        reason = f"Only {everyone[0].name} has a value of {column.label}."
        return Decision(column, None, reason, settled=False)
    verdict = at_face_value = among(everyone)
    trusted = {candidate.name for candidate in sound}
    if doubtful := [candidate.name for candidate in everyone if candidate.name not in trusted]:
        verdict = among(sound) if len(sound) > 1 else Verdict(None, "")
        if len(sound) < 2 or verdict.winner != at_face_value.winner:
            reason = (
                f"The answer depends on {_unreliable(doubtful)}. "
                f"At face value, {at_face_value.reason}"
            )
            return Decision(column, None, reason, at_face_value.winner, settled=False)
        verdict = replace(verdict, reason=f"among the reliable fits, {verdict.reason}")
    settled = bool(tests) or not isinstance(index, PairTest)
    return Decision(
        column, verdict.winner, verdict.reason, at_face_value.winner, settled, verdict.needs_draws
    )


def best(index: Index, candidates: Sequence[Candidate]) -> Candidate:
    return min(candidates, key=lambda candidate: to_deviance(index.scale) * candidate.result.value)


def contenders(index: Index, rule: Rule, candidates: Sequence[Candidate]) -> set[str]:
    """The models whose Monte Carlo error leaves a duel open; if no duel shows it, all of them."""
    top, winner = best(index, candidates), rule.decide(index, candidates).winner
    leaders = [each for each in candidates if each is top or each.name == winner]
    duels = [(one, other) for one in leaders for other in candidates if other is not one]
    close = {each.name for duel in duels if rule.decide(index, duel).needs_draws for each in duel}
    return close or {candidate.name for candidate in candidates}


def leading(decisions: Sequence[Decision], indices: Mapping[Column, Index]) -> Decision | None:
    """The settled verdict of the index with the highest priority; else its unsettled one."""
    eligible = [decision for decision in decisions if indices[decision.column].priority > 0]
    return max(eligible, key=lambda d: (d.settled, indices[d.column].priority), default=None)


def headline(
    decisions: Sequence[Decision],
    indices: Mapping[Column, Index],
    fits: Sequence[FitResult],
    values: Sequence[IndexResult],
) -> Headline:
    several_backends = len({fit.backend for fit in fits}) > 1
    if len({fit.model for fit in fits}) == 1:
        return Headline(None, "There is one model, so nothing to compare.", "")
    lead = leading(decisions, indices)
    if lead is None:
        if decisions:
            names = listed(list(dict.fromkeys(decision.column.label for decision in decisions)))
            reason = f"{names} cannot carry a verdict; add loo to the indices."
        elif any(cell.status == "failed" for cell in values):
            reason = "No index that ranks models could be computed."
        else:
            reason = "No index that ranks models applies: draws feed loo, and a maximum feeds aic."
        return Headline(None, "There is no verdict.", reason)
    if lead.winner:
        sentence = f"The data support {lead.winner}."
    else:
        sentence = "The data favour no one model." if lead.settled else "There is no verdict."
    cells = [cell for cell in values if cell.column == lead.column]
    caveats = (
        *_gaps(lead, cells, [fit for fit in fits if fit.backend == lead.column.backend]),
        *_dissent(lead, decisions, indices, several_backends),
    )
    reason = f"On {lead.column.backend}: {lead.reason}" if several_backends else lead.reason
    return Headline(lead.winner, sentence, reason, lead.column, caveats)


def _gaps(lead: Decision, cells: Sequence[IndexResult], fits: Sequence[FitResult]) -> Iterator[str]:
    """What the verdict leaves out, or takes on trust."""
    label = lead.column.label
    if absent := [cell.model for cell in cells if cell.result is None]:
        yield f"Not compared, for want of a value of {label}: {listed(absent)}."
    if lead.settled:
        if doubtful := [fit.model for fit in fits if fit.status == "unreliable"]:
            yield f"The verdict is the same with or without {_unreliable(doubtful)}."
        if flagged := [cell.model for cell in cells if cell.result and cell.result.problem]:
            yield f"The {label} of {listed(flagged)} may be inaccurate; see its warning."


def _dissent(
    lead: Decision,
    decisions: Sequence[Decision],
    indices: Mapping[Column, Index],
    several_backends: bool,
) -> Iterator[str]:
    """Which of the other verdicts agree, and which do not."""
    camps: defaultdict[tuple[bool, str, str], list[Column]] = defaultdict(list)
    for decision in decisions:
        column = decision.column
        pick = decision.winner if decision.settled else decision.at_face_value
        if decision is lead or not (decision.settled or pick):
            continue
        if decision.settled and lead.settled and pick == lead.winner:
            view = False, "agree", ""
        elif not decision.settled:
            view = True, "pick", f" {pick}, but only by way of an unreliable fit"
        elif pick and indices[column].priority == 0:
            view = True, "pick", f" {pick}, but a verdict never rests on that"
        else:
            view = True, "pick", f" {pick or 'no one model'}"
        camps[view].append(column)
    for (_, verb, rest), columns in sorted(camps.items()):
        for backend in dict.fromkeys(column.backend for column in columns):
            names = [column.label for column in columns if column.backend == backend]
            subject = f"On {backend}, " * several_backends + listed(names)
            yield f"{subject[0].upper()}{subject[1:]} {verb}{'s' * (len(names) == 1)}{rest}."


def _unreliable(names: Sequence[str]) -> str:
    return f"the unreliable {'fit' if len(names) == 1 else 'fits'} of {listed(names)}"
