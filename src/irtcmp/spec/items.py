"""Find the item lists among a plugin's options, by the `ItemNames` marker in their types."""

from collections.abc import Callable, Mapping, Sequence
from types import UnionType
from typing import Annotated, Any, TypeAlias, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel

from irtcmp.data.names import NameFinder
from irtcmp.data.problems import Keys, Problem
from irtcmp.model.structure import ItemNames

M = TypeVar("M", bound=BaseModel)
Change: TypeAlias = Callable[[Any, Keys], Any]


def option_types(cls: type[BaseModel]) -> dict[str, Any]:
    return {name: field.rebuild_annotation() for name, field in cls.model_fields.items()}


def has_items(annotation: Any) -> bool:
    """Whether a value of this type can hold item names."""
    return _is_marker(annotation) or any(map(has_items, get_args(annotation)))


def _is_marker(annotation: Any) -> bool:
    return annotation is ItemNames or isinstance(annotation, ItemNames)


def map_items(annotation: Any, value: Any, change: Change, keys: Keys = ()) -> Any:
    """`value`, with `change` applied to each part of it that `annotation` marks as items."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if isinstance(value, BaseModel):
        changed = {
            name: map_items(kind, getattr(value, name), change, (*keys, name))
            for name, kind in option_types(type(value)).items()
        }
        return value.model_copy(update={n: v for n, v in changed.items() if v != getattr(value, n)})
    if origin is Annotated:
        if value is not None and any(map(_is_marker, arguments[1:])):
            return change(value, keys)
        return map_items(arguments[0], value, change, keys)
    if origin in (Union, UnionType):
        members = [member for member in arguments if has_items(member)]
        fitting = [member for member in members if _is_a(value, member)]
        if not fitting and any(_is_a(value, member) for member in arguments):
            return value
        return map_items((fitting or members or [Any])[0], value, change, keys)
    if isinstance(value, Mapping) and arguments:
        return {k: map_items(arguments[-1], v, change, (*keys, k)) for k, v in value.items()}
    if isinstance(value, list | tuple) and arguments:
        fixed = origin is tuple and len(arguments) == len(value) and ... not in arguments
        kinds = arguments if fixed else [arguments[0]] * len(value)
        parts = enumerate(zip(kinds, value))
        return type(value)(map_items(kind, v, change, (*keys, k)) for k, (kind, v) in parts)
    return value


def _is_a(value: Any, annotation: Any) -> bool:
    origin = get_origin(annotation) or annotation
    if origin is Annotated:
        return _is_a(value, get_args(annotation)[0])
    if isinstance(origin, type):
        return isinstance(value, origin)
    return value in get_args(annotation)  # A Literal.


def expand_items(options: M, finder: NameFinder, keys: Keys = ()) -> tuple[M, set[str]]:
    """The options with ranges and patterns written out, and all the items that they name."""
    named: set[str] = set()

    def expand(entries: Any, at: Keys) -> Any:
        found: Sequence[str]
        if isinstance(entries, str):
            found = finder.find(entries, at)
            if len(found) > 1:
                finder.problems.append(Problem("this takes one item, not several", at))
            result: Any = found[0] if found else entries
        elif isinstance(entries, Mapping):
            result = {
                i: v for entry, v in entries.items() for i in finder.find(entry, (*at, entry))
            }
            found = list(result)
        else:
            found = finder.find_all(entries, at)
            result = type(entries)(found)
        named.update(found)
        return result

    return map_items(type(options), options, expand, keys), named
