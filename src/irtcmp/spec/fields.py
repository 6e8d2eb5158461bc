"""The types of a document's fields. A plugin is looked up by `kind` before it is validated."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, TypeAlias, get_args, get_origin

from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    GetJsonSchemaHandler,
    SerializeAsAny,
    ValidationInfo,
    model_validator,
)
from pydantic_core import CoreSchema, core_schema

from irtcmp.errors import InputError, nearest
from irtcmp.model.options import Options, Plugin
from irtcmp.plugin import Backend, Family, Index, Rule, Structure
from irtcmp.registry import Registry, load_registry
from irtcmp.spec.items import has_items, map_items, option_types


@dataclass(frozen=True)
class Context:
    """What validators need beside the value: pass it as pydantic's validation context."""

    registry: Registry
    folder: Path = Path()
    groups: Mapping[str, Any] = field(default_factory=dict)


def _context(info: ValidationInfo) -> Context:
    given = info.context or load_registry()
    return Context(given) if isinstance(given, Registry) else given


class Section(Options):
    """A part of a document. A key with nothing after it counts as left out."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _drop_empty(cls, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {k: v for k, v in value.items() if v is not None or k not in cls.model_fields}
        return value


@dataclass(frozen=True)
class Role:
    """Marks a field that takes a plugin: its name, a mapping with `kind`, or an instance."""

    name: str

    def __get_pydantic_core_schema__(self, base: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.with_info_before_validator_function(
            lambda value, info: value if isinstance(value, base) else self._make(value, base, info),
            core_schema.any_schema(),
        )

    def __get_pydantic_json_schema__(
        self, schema: CoreSchema, handler: GetJsonSchemaHandler
    ) -> dict[str, Any]:
        return {"x-role": self.name}  # Which `json_schema` replaces by the installed plugins.

    def _make(self, value: Any, base: type[Plugin], info: ValidationInfo) -> Plugin:
        if isinstance(value, type) and issubclass(value, base):
            return value()
        options = dict(value) if isinstance(value, Mapping) else {"kind": value}
        kind = options.pop("kind", None)
        if not isinstance(kind, str):
            keys = map(str, options)
            typo = next((f" ({key!r} is not it)" for key in keys if nearest(key, ["kind"])), "")
            raise InputError(f"give the {self.name}'s name, or a mapping with `kind`{typo}")
        context = _context(info)
        cls = context.registry.lookup(self.name, kind.strip())
        for name, annotation in option_types(cls).items():
            if name in options and has_items(annotation):
                options[name] = _item_lists(annotation, options[name], context.groups)
        return cls.model_validate(options, context=context)


def _item_lists(annotation: Any, value: Any, groups: Mapping[str, Any]) -> Any:
    """Put in the set of groups that `value` names, and make a list of a lone A1..A5."""
    if isinstance(value, str) and value in groups:
        value = groups[value]
    if get_args(annotation)[0] is str and get_origin(annotation) is Annotated:
        return value  # The option is a single item.
    return map_items(annotation, value, lambda v, _: [v] if isinstance(v, str) else v)


def _beside_spec(path: Path, info: ValidationInfo) -> Path:
    folder = info.context.folder if isinstance(info.context, Context) else Path()
    return (folder / os.path.expanduser(path)).absolute()  # noqa: PTH111 - it leaves ~$x.xlsx be


@dataclass(frozen=True)
class _OneOrMore:
    """Marks a list for which a single element may stand."""

    def __get_pydantic_core_schema__(self, base: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_before_validator_function(
            lambda value: value if isinstance(value, list | tuple) else [value], handler(base)
        )

    def __get_pydantic_json_schema__(
        self, schema: CoreSchema, handler: GetJsonSchemaHandler
    ) -> dict[str, Any]:
        several = handler(schema)
        return {"anyOf": [several, several["items"]]}


OneOrMore = _OneOrMore()

SpecPath: TypeAlias = Annotated[Path, AfterValidator(_beside_spec)]
"""A path that is written relative to the spec's file."""

FamilyField: TypeAlias = Annotated[Family, Role("family"), SerializeAsAny()]
StructureField: TypeAlias = Annotated[Structure, Role("structure"), SerializeAsAny()]
BackendField: TypeAlias = Annotated[Backend, Role("backend"), SerializeAsAny()]
IndexField: TypeAlias = Annotated[Index, Role("index"), SerializeAsAny()]
RuleField: TypeAlias = Annotated[Rule, Role("rule"), SerializeAsAny()]

Backends: TypeAlias = Annotated[list[BackendField], Field(min_length=1), OneOrMore]
Indices: TypeAlias = Annotated[list[IndexField], OneOrMore]
