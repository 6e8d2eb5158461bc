"""From a comparison's spec to its responses and models."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from pydantic import TypeAdapter, ValidationError

from irtcmp.data import Responses
from irtcmp.data.names import NameFinder
from irtcmp.data.problems import Problem, Problems
from irtcmp.data.reading import Reading
from irtcmp.data.sources import read_table
from irtcmp.errors import InputError
from irtcmp.model.model import Model
from irtcmp.model.structure import Structure
from irtcmp.spec.comparison import ComparisonSpec, DataSpec
from irtcmp.spec.document import Draft, Source
from irtcmp.spec.fields import StructureField
from irtcmp.spec.items import expand_items
from irtcmp.spec.models import build_models


def load_spec(source: Source, plugins: Iterable[Any] = ()) -> ComparisonSpec:
    """The spec in a YAML file or a mapping. `plugins` are files, modules or classes."""
    if isinstance(source, ComparisonSpec):
        return source
    draft = Draft(source, plugins)
    if (spec := draft.validate(ComparisonSpec)) is None:
        raise draft.origin.error([*draft.problems, *_misspelt_items(draft)])
    return spec


def resolve(spec: ComparisonSpec, data: Any = None) -> tuple[Responses, list[Model]]:
    """Read the data and build the models. `data` takes the place of `data.path`."""
    try:
        responses = data if isinstance(data, Responses) else _read(spec, data)
        return responses, build_models(spec.models, responses)
    except Problems as error:
        raise spec.origin.error(error.problems) from None


def _read(spec: ComparisonSpec, data: Any) -> Responses:
    reading = _open(spec.data, data)
    named, problems = _named(dict(enumerate(model.structure for model in spec.models)), reading)
    try:
        responses = reading.responses(named)
    except Problems as error:
        raise Problems([*_under_data(error.problems), *problems]) from None
    if problems:
        sound = set(range(len(spec.models))) - {problem.keys[1] for problem in problems}
        try:
            build_models(spec.models, responses)
        except Problems as error:
            problems += [problem for problem in error.problems if problem.keys[1] in sound]
        raise Problems(problems)
    return responses


def _open(options: DataSpec, data: Any = None) -> Reading:
    if data is None and options.path is None:
        raise Problems([Problem("this needs the `path` of the data file", ("data",))])
    try:
        return Reading(read_table(options.path if data is None else data, options), options)
    except Problems as error:
        raise Problems(_under_data(error.problems)) from None
    except InputError as error:
        if data is None and options.path and not os.path.isfile(options.path):  # noqa: PTH113
            raise Problems([Problem(str(error), ("data", "path"))]) from None
        raise


def _under_data(problems: Iterable[Problem]) -> list[Problem]:
    return [problem.under("data") if problem.keys else problem for problem in problems]


def _named(structures: Mapping[int, Structure], reading: Reading) -> tuple[set[str], list[Problem]]:
    """The items that the models, given by position, name; and their names that are no items."""
    finder = NameFinder(reading.table.columns, reading.table.source)
    if reading.listed and not reading.finder.problems:
        finder = NameFinder(reading.listed, "data.items")
    named: set[str] = set()
    for k, structure in structures.items():
        named |= expand_items(structure, finder, ("models", k, "structure"))[1]
    return named, finder.problems


def _misspelt_items(draft: Draft) -> Iterator[Problem]:
    """Check the item names in the sound parts of a faulty spec, to save the user a round."""
    data, models = draft.content.get("data"), draft.content.get("models")
    if isinstance(data, dict):
        faulty = {p.keys[1] for p in draft.problems if p.keys[:1] == ("data",) and p.keys[1:]}
        data = {key: value for key, value in data.items() if key not in faulty}
    structures = {}
    adapter: TypeAdapter[Structure] = TypeAdapter(StructureField)
    for k, model in enumerate(models if isinstance(models, list) else []):
        if isinstance(model, dict):
            with suppress(ValidationError):
                structures[k] = adapter.validate_python(
                    model.get("structure"), context=draft.context
                )
    with suppress(ValidationError, InputError):
        reading = _open(DataSpec.model_validate(data, context=draft.context))
        yield from _under_data(reading.finder.problems)
        yield from _named(structures, reading)[1]
