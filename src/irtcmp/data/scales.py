"""Numeric codes: which rating scale each item is on, and which codes lie on none."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import TypeAlias

from irtcmp.data.answers import Answers
from irtcmp.data.text import fold

Counts: TypeAlias = Mapping[int, int]  # How often each code was given.

_NO_ANSWER = re.compile(
    r"(do not|don'?t) know|refus(ed|al)|not (applicable|asked|answered)|no (answer|response)"
    r"|does not apply|prefer not to.*|missing|skipped|n/?a|dk"
)


def infer_scales(items: Mapping[str, Counts]) -> dict[str, tuple[int, ...]]:
    """Each item's whole scale: the narrowest of the test's scales that holds its codes.

    Items with the same lowest and highest code pool their codes. A pool that lies within a wider
    one is no scale of its own, unless it is plainly a shorter format.
    """
    pools: dict[tuple[int, int], list[Counts]] = {}
    for counts in items.values():
        pools.setdefault((min(counts), max(counts)), []).append(counts)
    members = {tuple(sorted(set().union(*pool))): pool for pool in pools.values()}
    scales = [
        codes
        for codes, pool in members.items()
        if not (wider := [other for other in members if set(codes) < set(other)])
        or _is_shorter_format(codes, pool, wider)
    ]
    scales.sort(key=lambda codes: (len(codes), -len(members[codes]), codes))
    return {
        item: next(codes for codes in scales if counts.keys() <= set(codes))
        for item, counts in items.items()
    }


def _is_shorter_format(
    codes: tuple[int, ...], pool: Sequence[Counts], wider: Sequence[tuple[int, ...]]
) -> bool:
    """Binary items; or several items that stop early, at a code too popular to be a tail."""
    if not any(other[: len(codes)] == codes for other in wider):
        return codes in [(0, 1), (1, 2)]
    on_top = sum(counts[codes[-1]] for counts in pool)
    n_answers = sum(sum(counts.values()) for counts in pool)
    n_complete = sum(len(counts) == len(codes) for counts in pool)
    return len(codes) == 2 or (n_complete > 1 and 10 * on_top >= n_answers)


def looks_missing(code: int) -> bool:
    """Whether it is one of the codes that commonly stand for no answer."""
    return code < 0 or re.fullmatch(r"[789]|9+[1-9]|(7|8)\1+", str(code)) is not None


def stray_codes(items: Mapping[str, Answers]) -> dict[str, list[int]]:
    """Per item that has any, the codes that are no part of its scale.

    They stand apart from it, as -9 does from 1 to 5, or have a label such as "Don't know".
    """
    pooled = sorted({code for answers in items.values() for code in answers.numbers})
    found = {}
    for item, answers in items.items():
        labels = answers.column.labels
        refusals = {
            c for c in answers.numbers if _NO_ANSWER.fullmatch(fold(labels.get(str(c), "")))
        }
        if strays := refusals.union(_strays(answers.numbers, pooled)):
            found[item] = sorted(strays)
    return found


def _strays(counts: Counts, pooled: Sequence[int]) -> list[int]:
    """Walk out from the middle of the item's codes, as far as a gap that no scale would have."""

    def suspect(code: int) -> bool:
        on_bipolar_scale = -max(counts) in pooled and -max(counts) <= code < 0
        return looks_missing(code) and not on_bipolar_scale

    def is_break(inner: int, outer: int) -> bool:
        if outer == -1 and -2 not in pooled and suspect(outer) and max(plain) > 1:
            return True
        if outer == 9 and outer - inner > 3 * step and counts[inner] >= 10:
            return True  # Though longer scales in the test may have a 9.
        low, high = sorted((inner, outer))
        gap = max(b - a for a, b in pairwise(c for c in pooled if low <= c <= high))
        return gap > step * (1 if suspect(outer) else 3)

    codes = sorted(counts)
    plain = [code for code in codes if not suspect(code)] or [min(codes, key=abs)]
    step = min((b - a for a, b in pairwise(plain)), default=1)
    middle = codes.index(plain[(len(plain) - 1) // 2])
    strays: list[int] = []
    for side in (codes[middle:], codes[middle::-1]):
        breaks = (k for k in range(1, len(side)) if is_break(side[k - 1], side[k]))
        strays += side[next(breaks, len(side)) :]
    return sorted(strays)
