"""From a study's document to its design: the document is filled in and checked per condition."""

import copy
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import product
from math import prod
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict

from irtcmp.comparison import Plan
from irtcmp.data.problems import Keys, Problem, Problems
from irtcmp.data.table import MAX_RESPONSES
from irtcmp.errors import InputError, nearest
from irtcmp.model.build import assemble_model
from irtcmp.model.model import Model
from irtcmp.spec import ModelSpec, Section
from irtcmp.spec.document import Draft, Source
from irtcmp.studies.cells import Analysis, Cell, Design, make_cell, pilot_plan
from irtcmp.studies.content import key_of
from irtcmp.studies.parameters import draw_values, recipe_names
from irtcmp.studies.sources import Drawn
from irtcmp.studies.spec import Conditions, StudySpec, TruthSpec
from irtcmp.studies.tables import COLUMN_NAMES

MAX_CELLS = 5000

_VARIABLE = re.compile(r"\$([^\W\d]\w*)")


class _Head(Section):
    """The part of a study that is read before the rest can be."""

    model_config = ConfigDict(extra="ignore")
    conditions: Conditions


def load_design(source: Source, plugins: Iterable[Any] = (), seed: int | None = None) -> Design:
    """The design in a YAML file, a mapping or a `StudySpec`. `seed` replaces its own."""
    if isinstance(source, BaseModel):
        source = {name: getattr(source, name) for name in source.model_fields_set}
    draft = Draft(source, plugins)
    if seed is not None:
        draft.content["seed"] = seed
    try:
        return _Crossing(draft).design()
    except Problems as error:
        raise draft.origin.error(error.problems) from None


class _Crossing:
    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.conditions = _validated(draft, _Head).conditions
        self.levels = self.conditions.levels()
        self.pilots: dict[str, Plan] = {}
        self.unused = set(self.levels) - set(Conditions.model_fields)

    def design(self) -> Design:
        self._check_conditions()
        by_condition = []
        for labels in product(*self.levels.values()):
            chosen = dict(zip(self.levels, labels))
            spec = self._spec({name: self.levels[name][label] for name, label in chosen.items()})
            by_condition.append(list(self._cells(spec, chosen)))
            if len(by_condition[0]) * prod(map(len, self.levels.values())) > MAX_CELLS:
                raise _problem(f"there are more than {MAX_CELLS:,} cells", "conditions")
        for name in sorted(self.unused):
            hint = nearest(name, Conditions.model_fields)
            raise _problem(f"${name} is used nowhere in the spec{hint}", "conditions", name)
        cells = [cell for condition in by_condition for cell in condition]
        truths = list(dict.fromkeys(cell.levels["truth"] for cell in cells))
        cells.sort(key=lambda cell: truths.index(cell.levels["truth"]))
        return Design(cells, list(self.pilots.values()), spec.replications)

    def _check_conditions(self) -> None:
        if max(self.conditions.n_persons) * max(self.conditions.n_items) > MAX_RESPONSES:
            message = f"a data set would have more than {MAX_RESPONSES:,} responses"
            raise _problem(message, "conditions", "n_persons")
        for name in sorted(self.unused & COLUMN_NAMES):
            message = f"the results have a column {name!r} already; choose another name"
            raise _problem(message, "conditions", name)

    def _spec(self, values: Mapping[str, Any]) -> StudySpec:
        draft = copy.copy(self.draft)
        draft.content = content = {
            key: part if key == "conditions" else self._filled(part, values, (key,))
            for key, part in self.draft.content.items()
        }
        if isinstance(groups := content.get("groups"), dict):
            for name, n_groups in groups.items():
                if isinstance(n_groups, int):
                    groups[name] = _split(name, _items(values["n_items"]), n_groups)
            draft.context = replace(draft.context, groups=groups)
        _inherit(content)
        return _validated(draft, StudySpec)

    def _filled(self, part: Any, values: Mapping[str, Any], keys: Keys) -> Any:
        """A copy, with each $variable replaced by its value."""
        if isinstance(part, dict):
            return {key: self._filled(each, values, (*keys, key)) for key, each in part.items()}
        if isinstance(part, list):
            return [self._filled(each, values, (*keys, k)) for k, each in enumerate(part)]
        if not (isinstance(part, str) and (match := _VARIABLE.fullmatch(part))):
            return part
        if (name := match[1]) not in values:
            raise _problem(f"`conditions` has no {name!r}{nearest(name, values)}", *keys)
        self.unused.discard(name)
        others = {other: value for other, value in values.items() if other != name}
        return self._filled(values[name], others, keys)

    def _cells(self, spec: StudySpec, chosen: Mapping[str, Any]) -> Iterator[Cell]:
        items = _items(chosen["n_items"])
        scale = tuple(map(str, range(chosen["n_categories"])))
        truths = spec.truths or [TruthSpec(**dict(model)) for model in spec.models]
        if not truths:
            raise _problem("this needs `models` or `truths`", "models")
        sources = _sources(spec, truths, dict.fromkeys(items, scale), chosen)
        candidates = spec.models or [
            ModelSpec(**{name: getattr(truth, name) for name in ModelSpec.model_fields})
            for truth in truths
        ]
        options = spec.rules, spec.seed, spec.lengthen, frozenset(spec.measures)
        analysis = Analysis(candidates, spec.backends, spec.indices or None, *options)
        key = key_of(candidates, spec.backends, spec.indices, items, scale)
        if key not in self.pilots:
            self.pilots[key] = pilot_plan(analysis, items, [scale] * len(items))
            _check_indices(spec, self.pilots[key])
        varied = {n: x for n, x in chosen.items() if n == "n_persons" or len(self.levels[n]) > 1}
        for name, source in sources.items():
            yield make_cell({"truth": name, **varied}, source, analysis, self.pilots[key])


def _sources(
    spec: StudySpec,
    truths: list[TruthSpec],
    categories: Mapping[str, tuple[str, ...]],
    chosen: Mapping[str, Any],
) -> dict[str, Drawn]:
    """Per truth's name. Each is tried once, so that a recipe that cannot work is found now."""
    sources: dict[str, Drawn] = {}
    known: dict[str, None] = {}
    for k, truth in enumerate(truths):
        at: Keys = ("truths" if spec.truths else "models", k)
        if truth.name in sources:
            raise _problem(f"several truths are named {truth.name!r}", *at)
        model = _true_model(truth, categories, at)
        known |= dict.fromkeys(names := recipe_names(model))
        _check_names(truth.parameters, names, at)
        recipes = {n: x for n, x in (spec.parameters | truth.parameters).items() if n in names}
        size = chosen["n_persons"], chosen["missing"]
        sources[truth.name] = Drawn(model, recipes, spec.redraw, *size, spec.seed)
    _check_names(spec.parameters, list(known), ())
    for k, (truth, source) in enumerate(zip(truths, sources.values())):
        try:
            draw_values(source.model, source.recipes, np.random.default_rng(0))
        except Problems as error:
            ((message, keys),) = error.problems
            at = ("truths", k) if keys and keys[0] in truth.parameters else ()
            raise _problem(f"for {truth.name!r}, {message}", *at, "parameters", *keys) from None
    return sources


def _true_model(truth: TruthSpec, categories: Mapping[str, tuple[str, ...]], at: Keys) -> Model:
    items = list(categories)
    try:
        families = list(truth.families(items).values())
        return assemble_model(categories, families, truth.over(items).structure, name=truth.name)
    except Problems as error:
        raise Problems(problem.under(*at) for problem in error.problems) from None
    except InputError as error:
        raise _problem(f"in the truth {truth.name!r}, {error}", *at) from None


def _check_indices(spec: StudySpec, pilot: Plan) -> None:
    """Refuse an index that would never have a value."""
    for k, index in enumerate(spec.indices):
        obstacles = [
            obstacle
            for cell in pilot.cells
            for column, obstacle in cell.columns.items()
            if pilot.indices[column] == index
        ]
        if all(obstacles):
            raise _problem(f"{index.label} applies to no fit: {obstacles[0]}", "indices", k)


def _check_names(given: Iterable[str], known: list[str], at: Keys) -> None:
    for name in given:
        if name not in known:
            plain = ", ".join(each for each in known if "[" not in each)
            hint = nearest(name, known) or f"; there are {plain}"
            raise _problem(f"there is no parameter {name!r}{hint}", *at, "parameters", name)


def _inherit(content: dict[str, Any]) -> None:
    """Complete each truth that is only the name of a candidate, or has no family."""
    models, truths = content.get("models"), content.get("truths")
    if not (isinstance(models, list) and isinstance(truths, list)):
        return
    fields = (dict(model) for model in models if isinstance(model, dict | ModelSpec))
    named = {str(model.get("name")): model for model in fields}
    for k, truth in enumerate(truths):
        own = {"name": truth} if isinstance(truth, str | int | float) else truth
        if isinstance(own, dict) and "family" not in own:
            if (name := str(own.get("name"))) not in named:
                message = f"give a `family`, or the `name` of a model{nearest(name, named)}"
                raise _problem(message, "truths", k)
            truths[k] = named[name] | own


def _items(n_items: int) -> list[str]:
    return [f"i{j + 1}" for j in range(n_items)]


def _split(name: str, items: list[str], n_groups: int) -> dict[str, list[str]]:
    if not 1 <= n_groups <= len(items):
        raise _problem(f"{len(items)} items cannot make {n_groups} groups", "groups", name)
    return {f"{name}{k + 1}": run.tolist() for k, run in enumerate(np.array_split(items, n_groups))}


def _validated(draft: Draft, cls: type[Any]) -> Any:
    if (document := draft.validate(cls)) is None:
        raise Problems(draft.problems)
    return document


def _problem(message: str, *keys: str | int) -> Problems:
    return Problems([Problem(message, keys)])
