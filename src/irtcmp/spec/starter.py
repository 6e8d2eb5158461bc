"""A first spec for a data set, with comments that lead to the next one."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from irtcmp.data import DataOptions, LongFormat
from irtcmp.data.answers import Answers
from irtcmp.data.names import NameFinder, is_id, series
from irtcmp.data.problems import Problems
from irtcmp.data.reading import Reading
from irtcmp.data.scales import looks_missing, stray_codes
from irtcmp.data.sources import read_table
from irtcmp.data.table import Table, widen
from irtcmp.errors import InputError
from irtcmp.spec.example import REVERSED, example_csv

_COMMON_SCALES = [
    scale.split(", ")
    for scale in (
        "strongly disagree, disagree, somewhat disagree, slightly disagree, neutral, "
        "neither agree nor disagree, slightly agree, somewhat agree, agree, strongly agree",
        "never, almost never, rarely, seldom, sometimes, often, very often, almost always, always",
        "not at all, a little, a little bit, moderately, quite a bit, very much, extremely",
        "not at all, several days, more than half the days, nearly every day",
        "none, mild, moderate, severe, very severe",
    )
]

_CLOSING = """
# backends: [gibbs, em]      # gibbs (Bayesian) is the default; em is maximum likelihood
# indices: [loo, waic, bic]  # by default, the usual ones for each backend
rule: parsimony              # the simplest model that is not clearly worse; or: best
seed: 1
"""


def write_starter(data: Path | None, out: Path) -> Path:
    """Write `out`/spec.yaml for `data`, or for an example that is written beside it."""
    if data is None:
        files = {"example.csv": example_csv()}
        with TemporaryDirectory() as folder:
            data = Path(folder, "example.csv")
            data.write_text(files[data.name], encoding="utf-8")
            files["spec.yaml"] = _starter(data, data.name, REVERSED)
    else:
        path = Path(os.path.relpath(data.parent.resolve(), out.resolve()), data.name)
        files = {"spec.yaml": _starter(data, path.as_posix(), [])}
    try:
        for name, text in files.items():
            if (out / name).exists() and (out / name).read_bytes() != text.encode():
                raise InputError(f"{out / name} exists already; move it, or choose another --out")
        out.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            if not (out / name).exists():
                with (out / name).open("xb") as file:
                    file.write(text.encode())
    except OSError as error:
        raise InputError(f"cannot write to {out}: {error.strerror}") from None
    return out / "spec.yaml"


def _starter(data: Path, path: str, reverse: Sequence[str]) -> str:
    table = read_table(data, DataOptions())
    if long := _long_format(table):
        table = widen(table, long)
    first = Reading(table, DataOptions())
    candidates = {item: first.answers[item] for item in first.item_like()}
    missing = _missing_codes(candidates)
    answers = {item: Answers(table.columns[item], missing) for item in candidates}
    items = [item for item in candidates if len(answers[item].counts) > 1]
    orders = _orders({item: answers[item] for item in items})
    options = DataOptions(items=items or None, missing=missing, order=orders)
    finder = NameFinder(table.columns)

    lines = ["# Run `irtcmp check spec.yaml`, then `irtcmp compare spec.yaml`."]
    try:
        Reading(table, options).responses()
    except Problems as error:
        if len(items) < 2:
            raise
        lines += ["#", "# To settle first:", *(f"# - {line}" for line in str(error).splitlines())]
    lines += ["", "data:", f"  path: {_quote(path)}  # relative to this file"]
    if long:
        lines.append(f"  long: {{{', '.join(f'{role}: {_quote(name)}' for role, name in long)}}}")
    lines.append(f"  items: {_entries(items, finder)}  # names, ranges (A1..A5) or patterns (A*)")
    if constant := [item for item in candidates if item not in items]:
        lines.append(f"  # Left out, since all answer them alike or not at all: {_list(constant)}")
    lines.append(
        f"  missing: {_list(missing)}  # these lie off the scale: check that they mean no answer"
        if missing
        else "  # missing: [-9]  # codes that mean no answer, beside blanks and NA"
    )
    lines.append(
        f"  {'' if reverse else '# '}reverse: {_list(reverse or items[:1])}"
        "  # items worded the other way round"
    )
    lines += _order_lines(orders, finder)
    is_binary = all(len(answers[item].counts) == 2 for item in items)
    lines += _model_lines(items, "2pl" if is_binary else "grm")
    return "\n".join(lines) + "\n" + _CLOSING


def _long_format(table: Table) -> LongFormat | None:
    named = {name.casefold(): name for name in table.columns}
    person = next(filter(is_id, table.columns), None)
    item = next((named[n] for n in ("item", "question") if n in named), None)
    response = next((named[n] for n in ("response", "resp", "answer", "value") if n in named), None)
    if person and item and response:
        return LongFormat(person=person, item=item, response=response)
    return None


def _missing_codes(items: Mapping[str, Answers]) -> list[str]:
    """The usual codes for no answer that lie off the scale, and are no item's category."""
    numeric = {item: answers for item, answers in items.items() if answers.is_numeric}
    strays = stray_codes(numeric)
    codes = {
        code
        for item, found in strays.items()
        for code in found
        if looks_missing(code) or str(code) in items[item].column.labels
    }
    for item, answers in numeric.items():
        codes -= answers.numbers.keys() - set(strays.get(item, ()))
    return [str(code) for code in sorted(codes)]


def _orders(items: Mapping[str, Answers]) -> dict[str, list[str]]:
    """Per item whose answers are the words of a common scale, those that the test uses."""
    orders: dict[str, list[str]] = {}
    for scale in _COMMON_SCALES:
        members = [i for i in items if i not in orders and items[i].counts.keys() <= set(scale)]
        used = [word for word in scale if any(items[i].counts[word] for i in members)]
        orders |= dict.fromkeys(members, used)
    return orders


def _order_lines(orders: Mapping[str, list[str]], finder: NameFinder) -> Iterator[str]:
    if not orders:
        yield "  # order: [Disagree, Neutral, Agree]  # for text answers, lowest first"
        yield "  # key: [B, D, A]  # for multiple choice, each item's right answer"
        return
    yield "  order:  # lowest first"
    for scale in dict.fromkeys(map(tuple, orders.values())):
        members = [item for item, order in orders.items() if tuple(order) == scale]
        for entry in _ranges(members, finder):
            yield f"    {_quote(entry)}: {_list(scale)}"


def _model_lines(items: Sequence[str], family: str) -> Iterator[str]:
    groups = {
        stem.strip("_.- "): members for stem, members in series(items).items() if len(members) > 2
    }
    groups = {name: members for name, members in groups.items() if name not in ("", "general")}
    models = [("one-factor", family, "unidimensional")]
    finder = NameFinder(items)
    if len(groups) > 1:
        yield "\ngroups:  # proposed from the items' names; any model can use a set by its name"
        yield "  domains:"
        for name, members in groups.items():
            yield f"    {_quote(name)}: {_entries(members, finder)}"
        if sum(map(len, groups.values())) == len(items):
            models.append(("correlated", family, "{kind: correlated, factors: domains}"))
        models.append(("bifactor", family, "{kind: bifactor, specifics: domains}"))
    else:
        rivals = ["rasch"] if family == "2pl" else ["gpcm", "pcm"]
        models = [(kind, kind, "unidimensional") for kind in (family, *rivals)]
    yield "\nmodels:  # `irtcmp plugins` lists the families and structures"
    for name, kind, structure in models:
        yield f"  - name: {name}\n    family: {kind}\n    structure: {structure}"
    if len(groups) <= 1:
        half = len(items) // 2
        first, second = _entries(items[:half], finder), _entries(items[half:], finder)
        yield f"  # - name: two-traits\n  #   family: {family}"
        yield f"  #   structure: {{kind: correlated, factors: {{a: {first}, b: {second}}}}}"


def _ranges(items: Sequence[str], finder: NameFinder) -> list[str]:
    """The items, with a range for each numbered series that one stands for exactly."""
    entry = {item: item for item in items}
    for members in series(items).values():
        span = f"{members[0]}..{members[-1]}"
        if len(members) > 2 and finder.find(span, ()) == members:
            entry |= dict.fromkeys(members, span)
    return list(dict.fromkeys(entry.values()))


def _entries(items: Sequence[str], finder: NameFinder) -> str:
    return _list(_ranges(items, finder))


def _list(texts: Iterable[str]) -> str:
    return f"[{', '.join(map(_quote, texts))}]"


def _quote(text: str) -> str:
    plain = re.fullmatch(r"(\w|\.\./)[\w./ -]*(?<! )|-\d+", text) and text.lower() != "null"
    return text if plain else json.dumps(text, ensure_ascii=False)
