"""From answers to positions on a scale."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from irtcmp.data.answers import MAX_CATEGORIES, Answers
from irtcmp.data.problems import Problem, listing
from irtcmp.data.scales import infer_scales, stray_codes
from irtcmp.data.table import Table
from irtcmp.data.text import NUMBER, fold, is_whole


@dataclass(frozen=True)
class Coding:
    """An item's scale, lowest first, and the position on it of each folded answer."""

    scale: tuple[str, ...]
    position: Mapping[str, int]

    @classmethod
    def on_scale(cls, labels: Sequence[str]) -> "Coding":
        return cls(tuple(labels), {fold(label): k for k, label in enumerate(labels)})

    @classmethod
    def by_key(cls, answers: Answers, right: Sequence[str]) -> "Coding":
        key, labels = set(map(fold, right)), answers.column.labels
        scores = {a: int(a in key or fold(labels.get(a, a)) in key) for a in answers.counts}
        return cls(("0", "1"), scores)

    def reversed(self) -> "Coding":
        top = len(self.scale) - 1
        return Coding(self.scale[::-1], {a: top - k for a, k in self.position.items()})


def choose_codings(
    table: Table,
    items: Mapping[str, Answers],
    orders: Mapping[str, Sequence[str]],
    keys: Mapping[str, Sequence[str]],
    missing: Sequence[str],
) -> tuple[dict[str, Coding], list[Problem]]:
    """A coding for each item that can have one, and what is wrong with the items."""
    problems = []
    scales = dict(orders)
    numeric = {}
    unordered = []
    for item, answers in items.items():
        if not answers.counts:
            problems.append(Problem(f"{table.source}: nobody answers item {item!r}; leave it out"))
        elif len(scales.get(item, answers.counts)) > MAX_CATEGORIES and item not in keys:
            problems.append(
                Problem(
                    f"{table.source}: item {item!r} has {len(scales.get(item, answers.counts)):,} "
                    f"categories; the limit is {MAX_CATEGORIES}. Leave it out, or merge some"
                )
            )
        elif item in scales:
            continue
        elif answers.is_numeric and len(answers.numbers) <= MAX_CATEGORIES:
            numeric[item] = answers
        elif item in keys:
            continue
        elif answers.yes_no:
            scales[item] = answers.yes_no
        else:
            unordered.append(item)
    strays = stray_codes(numeric)
    problems += _stray_problems(table, items, strays, missing)
    problems += _unordered_problems(table, {item: items[item] for item in unordered})
    rated = {item: answers.numbers for item, answers in numeric.items() if item not in keys}
    scales |= {item: list(map(str, codes)) for item, codes in infer_scales(rated).items()}

    codings = {item: Coding.on_scale(scale) for item, scale in scales.items()}
    for item, coding in codings.items():
        problems += off_scale(table, item, items[item], coding, item in rated)
    codings |= {item: Coding.by_key(items[item], right) for item, right in keys.items()}
    for item, coding in codings.items():
        counts = items[item].counts
        if len({coding.position.get(answer) for answer in counts}) == 1:
            how = repr(items[item].first(counts)[1])
            if item in keys:
                how = "rightly" if any(coding.position.values()) else "wrongly (check its key)"
            problems.append(
                Problem(
                    f"{table.source}: everyone answers item {item!r} alike, {how}, "
                    "so it says nothing about them; leave it out"
                )
            )
    return codings, problems


def off_scale(
    table: Table, item: str, answers: Answers, coding: Coding, numeric: bool = False
) -> Iterator[Problem]:
    """The first cell of each answer that has no position, up to three."""
    expected = "a whole number" if numeric else f"on its scale ({listing(coding.scale)})"
    for answer in [a for a in answers.counts if a not in coding.position][:3]:
        row, typed = answers.first([answer])
        advice = "correct it, or list it under `missing`"
        if row == 0 and not NUMBER.fullmatch(answer):
            advice += " (`skip: 1` passes over a second header row)"
        yield Problem(
            f"{table.place(answers.column, row)}: item {item!r} has {typed!r}, "
            f"which is not {expected}; {advice}"
        )


def _stray_problems(
    table: Table,
    items: Mapping[str, Answers],
    strays: Mapping[str, Collection[int]],
    missing: Sequence[str],
) -> Iterator[Problem]:
    codes = sorted(set().union(*strays.values()))
    line = f"missing: [{', '.join([*missing, *map(str, codes)])}]"
    for code in codes:
        item, *others = (item for item, found in strays.items() if code in found)
        answers = items[item]
        rest = [str(other) for other in sorted(answers.numbers.keys() - set(strays[item]))]
        label = answers.column.labels.get(str(code))
        row, _ = answers.first([str(code)])
        is_last = row == len(answers.column.index) - 1
        yield Problem(
            f"{table.place(answers.column, row)}: item {item!r} has the "
            f"code {code}{f' ({label!r})' if label else ''}, apart from its codes "
            f"{listing(rest)}{f' (also in {listing(others)})' if others else ''}. "
            f"If it means no answer, write `{line}` under data; if it is a category, give the "
            f"whole scale as `order`{'; if this is a row of totals, delete it' if is_last else ''}"
        )


def _unordered_problems(table: Table, items: Mapping[str, Answers]) -> Iterator[Problem]:
    """One problem per set of answers, since items share their scales."""
    groups: dict[frozenset[str], list[str]] = {}
    for item, answers in sorted(items.items(), key=lambda pair: -len(pair[1].counts)):
        home = next((g for g in groups if g.issuperset(answers.counts)), frozenset(answers.counts))
        groups.setdefault(home, []).append(item)
    for found, (item, *others) in groups.items():
        answers = items[item]
        row, typed = answers.first([answer for answer in found if not is_whole(answer)])
        seen = [repr(text) for _, text in sorted(answers.first([answer]) for answer in found)]
        yield Problem(
            f"{table.place(answers.column, row)}: item {item!r} has {typed!r}, which is not a "
            f"whole number{f' (likewise {listing(others)})' if others else ''}. Its answers are "
            f"{listing(seen)}. Under data, list them from lowest to highest as `order: [...]`, "
            "or give the right answers as `key`"
        )
