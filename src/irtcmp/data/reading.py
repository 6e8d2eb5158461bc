"""Read a data set: choose its items, code them, and say what was done."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from irtcmp.data.answers import Answers, item_like
from irtcmp.data.coding import Coding, choose_codings, off_scale
from irtcmp.data.names import NameFinder, is_id
from irtcmp.data.options import DataOptions
from irtcmp.data.problems import Problem, Problems, listing
from irtcmp.data.responses import Responses
from irtcmp.data.sources import read_table
from irtcmp.data.table import Table
from irtcmp.data.text import fold, tidy

MAX_ITEMS = 5_000


def read_responses(source: Any, options: DataOptions | None = None) -> Responses:
    """The responses in a file, a pandas or polars frame, or a (person, item) array."""
    options = options or DataOptions()
    return Reading(read_table(source, options), options).responses()


def read_new_responses(source: Any, options: DataOptions | None, like: Responses) -> Responses:
    """Other persons' responses on the items and scales of `like`, to be scored by its fit.

    Nothing is inferred from the new data, so one person is read just as among many. Of `like`,
    only `items` and `scales` count; they already hold any `order` and `reverse`.
    """
    options = options or DataOptions()
    options = options.model_copy(update={"items": None, "order": {}, "reverse": []})
    return Reading(read_table(source, options), options).on_scales(like.items, like.scales)


class Reading:
    """A table and the options that apply to it. Problems gather until a result is asked for."""

    def __init__(self, table: Table, options: DataOptions) -> None:
        self.table, self.options = table, options
        self.finder = finder = NameFinder(table.columns, table.source)
        self.listed = finder.find_all(options.items or (), ("items",))
        self.reverse = finder.find_all(options.reverse, ("reverse",))
        self.id = finder.find(options.id, ("id",)) if options.id else []
        self.keys = self._by_item("key", options.key)
        self.missing = frozenset(map(fold, options.missing))
        self.orders = self._orders()
        self.answers = {
            name: Answers(column, self.missing, self.orders.get(name) or self.keys.get(name, ()))
            for name, column in table.columns.items()
        }

    def item_like(self) -> list[str]:
        return item_like({name: a for name, a in self.answers.items() if name not in self.id})

    def responses(self, named: Collection[str] = ()) -> Responses:
        """The items are those that the options list, else those `named`, else the item-like."""
        items = list(dict.fromkeys(self.listed)) or [c for c in self.table.columns if c in named]
        items = items or self.item_like()
        problems = self.finder.problems + list(self._check_items(items))
        keys = self._keys(items, problems)
        if len(items) > MAX_ITEMS:
            raise Problems(problems)
        answers = {item: self.answers[item] for item in items}
        orders = {item: self.orders[item] for item in items if item in self.orders}
        codings, faults = choose_codings(self.table, answers, orders, keys, self.options.missing)
        if problems or faults:
            raise Problems(problems + faults)
        codings = {i: codings[i].reversed() if i in self.reverse else codings[i] for i in items}
        responses = self._code(answers, codings)
        return replace(responses, notes=tuple(self._notes(responses, keys)))

    def on_scales(self, items: Sequence[str], scales: Sequence[Sequence[str]]) -> Responses:
        columns = dict(self.table.columns)
        if self.options.long:  # An item that none of these persons answered has no row.
            other = next(iter(columns.values()))
            blank = replace(other, texts=[""], index=np.zeros_like(other.index))
            columns = dict.fromkeys(items, blank) | columns
        finder = NameFinder(columns, self.table.source)
        for item in items:
            finder.find(item, ())
        problems = finder.problems + list(self._repeated(items))
        keys = self._keys(items, problems)
        if problems:
            raise Problems(problems)
        answers, codings = {}, {}
        for item, scale in zip(items, scales):
            answers[item] = Answers(columns[item], self.missing, keys.get(item, scale))
            codings[item] = Coding.on_scale(scale)
            if item in keys:
                scored = Coding.by_key(answers[item], keys[item])
                codings[item] = scored if scored.scale == tuple(scale) else scored.reversed()
            problems += off_scale(self.table, item, answers[item], codings[item])
        if problems:
            raise Problems(problems)
        return self._code(answers, codings)

    def _by_item(
        self, option: str, value: list[str] | Mapping[str, list[str]]
    ) -> dict[str, list[str]]:
        """The mapping form of an option, with ranges and patterns written out."""
        entries = value.items() if isinstance(value, Mapping) else ()
        return {i: v for entry, v in entries for i in self.finder.find(entry, (option, entry))}

    def _orders(self) -> dict[str, list[str]]:
        """The declared scales. A single list serves every column that has an answer on it."""
        given, columns = self.options.order, self.table.columns
        orders = {name: column.order for name, column in columns.items() if column.order}
        if isinstance(given, list):
            scale = set(map(fold, given))
            orders |= {n: given for n, c in columns.items() if scale & set(map(fold, c.texts))}
        orders |= self._by_item("order", given)
        for scale_given in [given] if isinstance(given, list) else given.values():
            if len(set(map(fold, scale_given))) < len(scale_given):
                self.finder.problems.append(Problem("an answer is listed twice", ("order",)))
        return {
            name: [tidy(label) for label in order if fold(label) not in self.missing]
            for name, order in orders.items()
        }

    def _keys(self, items: Sequence[str], problems: list[Problem]) -> dict[str, list[str]]:
        key = self.options.key
        if isinstance(key, Mapping):
            return {item: self.keys[item] for item in items if item in self.keys}
        if len(key) != len(items):
            message = f"there are {len(key)} answers for {len(items)} items ({listing(items)})"
            raise Problems([*problems, Problem(message, ("key",))])
        return {item: [right] for item, right in zip(items, key)}

    def _check_items(self, items: Sequence[str]) -> Iterator[Problem]:
        source = self.table.source
        yield from self._repeated(items)
        if len(items) > MAX_ITEMS:
            yield Problem(f"{source} has {len(items):,} items; the limit is {MAX_ITEMS:,}")
        if len(items) < 2 and not self.finder.problems:
            yield Problem(
                f"{source}: a model needs at least two items, but there is "
                f"{f'only {items[0]!r}' if items else 'none'} among the columns "
                f"{listing(list(self.table.columns))}. Name them under data as `items`; for one "
                "row per response, write `long: {person: ..., item: ..., response: ...}`"
            )

    def _repeated(self, items: Sequence[str]) -> Iterator[Problem]:
        for item in sorted(self.table.repeated.intersection(items)):
            yield Problem(f"{self.table.source}: several columns are named {item!r}; rename them")

    def _id_column(self, items: Collection[str]) -> str | None:
        likely = [c for c in self.table.columns if is_id(c) or c == "unnamed column 1"]
        likely.sort(key=lambda name: -len(self.table.columns[name].texts) - is_id(name))
        return next((name for name in self.id or likely if name not in items), None)

    def _code(self, answers: Mapping[str, Answers], codings: Mapping[str, Coding]) -> Responses:
        codes = np.stack([answers[item].codes(c.position) for item, c in codings.items()]).T
        scales = [coding.scale for coding in codings.values()]
        column = self._id_column(codings)
        ids = self.table.columns[column].cells() if column else self.table.ids
        return replace(Responses.from_codes(codes, list(codings), scales), ids=ids)

    def _notes(self, responses: Responses, keyed: Collection[str]) -> Iterator[str]:
        items = responses.items
        absent = responses.codes.size - responses.n_observed
        share = f"({absent / responses.codes.size:.1%})"
        few = {0: "no response is", 1: f"1 response {share} is"}
        yield (
            f"Read {responses.n_persons:,} persons and {len(items):,} items from "
            f"{self.table.source}; {few.get(absent, f'{absent:,} responses {share} are')} missing."
        )
        yield from self.table.notes
        by_scale: dict[tuple[str, ...], list[str]] = {}
        for item, scale in zip(items, responses.scales):
            labels = {} if item in keyed else self.table.columns[item].labels
            shown = tuple(f"{c} ({tidy(labels[c])})" if c in labels else c for c in scale)
            by_scale.setdefault(shown[::-1] if item in self.reverse else shown, []).append(item)
        for scale, members in by_scale.items():
            yield f"Items with the categories {' < '.join(scale)}: {listing(members, 30)}."
        if keyed:
            yield f"Scored by the key, 1 for right and 0 for wrong: {listing(list(keyed), 30)}."
        if turned := [item for item in items if item in self.reverse]:
            yield f"Reversed: {', '.join(turned)}."
        if self.options.missing:
            yield f"Read as missing: {', '.join(self.options.missing)}."
        if gaps := [
            f"{item} ({', '.join(seen)})"
            for item, seen, scale in zip(items, responses.categories, responses.scales)
            if seen != scale
        ]:
            yield (
                "Only these categories were chosen, and they count as consecutive except in "
                f"rating-scale families: {listing(gaps)}."
            )
        if blank := responses.n_rows - responses.n_persons:
            yield f"Rows without any answer, left out: {blank:,}."
        id_column = self._id_column(items)
        if id_column:
            yield f"Persons are identified by the column {id_column}."
        used = {*items, id_column}
        if unused := [name for name in self.table.columns if name not in used]:
            yield f"Columns left out: {listing(unused, 30)}. `items` chooses the columns."
