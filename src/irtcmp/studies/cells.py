"""A design laid out: one cell per truth and combination of levels."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from irtcmp.caching import cached_property
from irtcmp.comparison import Column, Plan, make_plan
from irtcmp.data import Responses
from irtcmp.errors import InputError, nearest
from irtcmp.plugin import Backend, Index, Rule
from irtcmp.registry import fingerprint
from irtcmp.spec import ModelSpec, build_models
from irtcmp.studies.content import built_in, chosen_options, key_of
from irtcmp.studies.sources import Source, same_form, spec_of
from irtcmp.studies.spec import Measure

_PILOT_PERSONS = 200


@dataclass(frozen=True, eq=False)
class Analysis:
    """What is done with each data set. `indices=None` takes each backend's usual ones."""

    models: Sequence[ModelSpec]
    backends: Sequence[Backend]
    indices: Sequence[Index] | None
    rules: Sequence[Rule]
    seed: int
    lengthen: bool = False
    measures: frozenset[Measure] = frozenset()

    @property
    def named_rules(self) -> dict[str, Rule]:
        """By their kind and any options, as in parsimony(z=1.0)."""
        named = {}
        for rule in self.rules:
            options = ", ".join(f"{name}={x}" for name, x in chosen_options(rule).items())
            named[f"{rule.kind}({options})" if options else rule.kind] = rule
        return named


@dataclass(frozen=True, eq=False)
class Cell:
    """One condition. It is sent to the workers, with all that they need.

    Attributes:
        levels: The `truth`'s name, `n_persons`, and the level of each other variable that varies.
        fits: Each pair of a model's and a backend's name.
        columns: The indices, per backend that can feed them.
        rule_keys: The fingerprint of each named rule, under which its verdicts are stored.
    """

    levels: Mapping[str, Any]
    source: Source
    analysis: Analysis
    fits: Sequence[tuple[str, str]]
    columns: Mapping[Column, Index]
    rule_keys: Mapping[str, str]

    @cached_property
    def key(self) -> str:
        """The built-in rules do not count: they can judge a stored replication afterwards."""
        a = self.analysis
        rules = [r for k, r in enumerate(a.rules) if not built_in(r) or (a.lengthen and k == 0)]
        indices = [(column.backend, index) for column, index in self.columns.items()]
        work = a.models, a.backends, indices, rules, a.seed, a.lengthen, a.measures
        return key_of(self.source.content, work)

    @property
    def name(self) -> str:
        return ", ".join(f"{name}={level}" for name, level in self.levels.items())

    @property
    def models(self) -> list[str]:
        return [model.name for model in self.analysis.models]

    @cached_property
    def correct(self) -> list[str]:
        """The candidate with the truth's name; failing that, any of its family and structure."""
        if (name := self.source.model.name) in self.models:
            return [name]
        truth = spec_of(self.source.model)
        return [model.name for model in self.analysis.models if same_form(model, truth)]


def make_cell(levels: Mapping[str, Any], source: Source, analysis: Analysis, pilot: Plan) -> Cell:
    fits = [(cell.model.name, cell.label) for cell in pilot.cells]
    variants = [v for model in analysis.models for v in model.variants(pilot.responses.items)]
    wanted = {column for cell in pilot.cells for column in cell.wanted}
    columns = {column: index for column, index in pilot.indices.items() if column in wanted}
    keys = {name: fingerprint(rule) for name, rule in analysis.named_rules.items()}
    return Cell(levels, source, replace(analysis, models=variants), fits, columns, keys)


def pilot_plan(analysis: Analysis, items: Sequence[str], scales: Sequence[Sequence[str]]) -> Plan:
    """The plan for made-up data that use every category: to check a design, and to compile."""
    rng = np.random.default_rng(0)
    latent = rng.normal(size=(_PILOT_PERSONS, 1)) + rng.normal(size=(_PILOT_PERSONS, len(items)))
    ranks = latent.argsort(axis=0).argsort(axis=0)
    codes = ranks * np.array([*map(len, scales)]) // _PILOT_PERSONS
    responses = Responses.from_codes(codes, items, scales)
    models = build_models(analysis.models, responses)
    return make_plan(responses, models, analysis.backends, analysis.indices, analysis.rules[0])


@dataclass(frozen=True, eq=False)
class Design:
    """`pilots` are plans like those that the replications will have."""

    cells: Sequence[Cell]
    pilots: Sequence[Plan]
    replications: int

    @cached_property
    def varied(self) -> list[str]:
        """The variables in which the cells differ; if there is one cell, its truth."""
        first = self.cells[0].levels
        names = [n for n in first if any(cell.levels[n] != first[n] for cell in self.cells)]
        return names or ["truth"]

    def fits_at_once(self, cells: Sequence[Cell]) -> int:
        """How many of these cells' largest fits the memory holds. Refuses if not even one."""
        sizes = {(len(cell.source.model.items), cell.levels["n_persons"]) for cell in cells}
        return min(
            _resized(pilot, n_persons).fits_at_once()
            for pilot in self.pilots
            for n_items, n_persons in sizes
            if n_items == len(pilot.responses.items)
        )

    def only(self, wanted: Mapping[str, Any]) -> list[Cell]:
        """The cells that have, for each variable named, its level or one of its list of levels."""
        cells = list(self.cells)
        for name, levels in wanted.items():
            if name not in (known := cells[0].levels):
                hint = nearest(name, known) or f"; they differ in {', '.join(known)}"
                raise InputError(f"the conditions do not differ in {name!r}{hint}")
            there = list(dict.fromkeys(cell.levels[name] for cell in cells))
            chosen = list(_matching(name, levels, there))
            cells = [cell for cell in cells if cell.levels[name] in chosen]
        return cells


def _resized(pilot: Plan, n_persons: int) -> Plan:
    """With its first person repeated, which takes no memory."""
    first = pilot.responses.codes[0]
    codes = np.broadcast_to(first, (n_persons, len(first)))
    return replace(pilot, responses=replace(pilot.responses, codes=codes))


def _matching(name: str, wanted: Any, there: Sequence[Any]) -> Iterator[Any]:
    for level in wanted if isinstance(wanted, list | tuple) and wanted else [wanted]:
        if not (found := [each for each in there if _reading(each) == _reading(level)]):
            raise InputError(f"{name} has no level {level}; it has {', '.join(map(str, there))}")
        yield from found


def _reading(level: Any) -> float | str:
    """So that .50 on a command line is the level 0.5."""
    try:
        return float(str(level))
    except ValueError:
        return str(level)
