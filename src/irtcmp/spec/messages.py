"""Pydantic's errors in a user's words, at the keys that the user wrote."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Annotated, Any, get_args, get_origin

from pydantic import BaseModel
from pydantic_core import ErrorDetails

from irtcmp.data.problems import Keys, Problem, listing
from irtcmp.errors import InputError, nearest
from irtcmp.spec.fields import Context, Role
from irtcmp.spec.items import has_items, option_types

_WRONG_SHAPE = {"list_type", "tuple_type", "dict_type", "model_type", "model_attributes_type"}


def locate(content: Any, error: ErrorDetails) -> Keys:
    """The error's keys in the document, without the labels that pydantic adds for unions."""
    keys: list[str | int] = []
    for key in error["loc"]:
        in_list = isinstance(content, list) and isinstance(key, int) and key < len(content)
        if in_list or (isinstance(content, Mapping) and key in content):
            keys.append(key)
            content = content[key]
    return tuple(keys)


def explain(
    errors: Sequence[ErrorDetails], cls: type[BaseModel], content: Any, context: Context
) -> list[Problem]:
    """A problem per mistake, where pydantic has an error per member of a union."""
    located = [(locate(content, error), error) for error in errors]
    around = {keys[:n] for keys, _ in located for n in range(len(keys))}
    unknown = [keys for keys, error in located if error["type"] == "extra_forbidden"]
    problems: dict[Keys, Problem] = {}
    for keys, error in sorted(located, key=lambda pair: pair[1]["type"] in _WRONG_SHAPE):
        last = str(error["loc"][-1]) if error["loc"] else ""
        if error["type"] == "missing":
            if not any(k[:-1] == keys and nearest(str(k[-1]), [last]) for k in unknown):
                problems[*keys, last] = Problem(f"this needs `{last}`", keys or (last,))
        elif error["type"] == "extra_forbidden":
            owners = _owners(cls, content, keys[:-1], context)
            valid = list(dict.fromkeys(name for owner in owners for name in owner.model_fields))
            hint = nearest(last, valid) or f"; the keys here are {listing(valid, 20) or 'none'}"
            problems[keys] = Problem(f"there is no key {last!r}{hint}", keys)
        elif not (error["type"] in _WRONG_SHAPE and keys in around):
            wants_groups = error["type"] == "dict_type" and isinstance(error["input"], str)
            if wants_groups and _takes_items(cls, content, keys, context):
                hint = nearest(error["input"], context.groups)
                message = f"there is no set {error['input']!r} under `groups`{hint}"
            else:
                message = _message(error)
            problems.setdefault(keys, Problem(message, keys))
    return list(problems.values())


def _message(error: ErrorDetails) -> str:
    kind, given, details = error["type"], error["input"], error.get("ctx", {})
    if kind in ("value_error", "assertion_error"):
        return str(details["error"])
    if kind == "union_tag_not_found":
        return "this needs `kind`"
    if kind in ("literal_error", "union_tag_invalid"):
        given, expected = details.get("tag", given), details.get("expected_tags")
        expected = expected or details["expected"]
        hint = nearest(str(given), expected.split("'")[1::2])
        return f"there is no {str(given)[:60]!r}{hint}; give one of {expected}"
    if kind == "too_short":
        return f"this needs at least {details['min_length']}, but has {details['actual_length']}"
    if kind in _WRONG_SHAPE:
        listed = kind in ("list_type", "tuple_type")
        message = "should be a list, as in [a, b]" if listed else "should be a mapping, key: value"
    else:
        message = error["msg"].removeprefix("Input ").partition(", unable to")[0]
    shown = {dict: "a mapping", list: "a list", type(None): "empty"}.get(type(given))
    return f"{message[0].lower()}{message[1:]}, but is {shown or repr(given)[:60]}"


def _takes_items(cls: type[BaseModel], content: Any, keys: Keys, context: Context) -> bool:
    owners = _owners(cls, content, keys[:-1], context)
    return any(has_items(option_types(owner).get(str(keys[-1]))) for owner in owners)


def _owners(annotation: Any, value: Any, keys: Keys, context: Context) -> Iterator[type[BaseModel]]:
    """The classes that could validate the mapping at `keys` within `value`."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    kind = value.get("kind") if isinstance(value, Mapping) else None
    if origin is Annotated:
        role = next((mark for mark in arguments if isinstance(mark, Role)), None)
        with suppress(InputError):
            inner = context.registry.lookup(role.name, str(kind)) if role else arguments[0]
            yield from _owners(inner, value, keys, context)
    elif isinstance(annotation, type) and not origin and issubclass(annotation, BaseModel):
        fields = annotation.model_fields
        if "kind" in fields and fields["kind"].default != kind:
            return
        if not keys:
            yield annotation
        else:
            extra = annotation.__annotations__.get("__pydantic_extra__")
            if inner := option_types(annotation).get(str(keys[0])):
                yield from _owners(inner, value[keys[0]], keys[1:], context)
            elif extra:
                yield from _owners(extra, value, keys, context)
    elif origin in (list, tuple, dict, Mapping, Sequence):
        inner = arguments[-1 if origin in (dict, Mapping) else 0]
        if keys and isinstance(keys[0], str) == (origin in (dict, Mapping)):
            value, keys = value[keys[0]], keys[1:]
        yield from _owners(inner, value, keys, context)
    else:
        for member in arguments:
            yield from _owners(member, value, keys, context)
