"""The JSON Schema of a document, with the options of every installed plugin."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from irtcmp.model.priors import Priors
from irtcmp.registry import Registry, load_registry
from irtcmp.spec.comparison import ComparisonSpec, DataSpec
from irtcmp.spec.items import has_items, option_types

_TEXT = {"type": "string"}


def json_schema(
    registry: Registry | None = None, document: type[BaseModel] = ComparisonSpec
) -> dict[str, Any]:
    """For editors to complete and check a spec. It allows the short forms that loading does."""
    roles = (registry or load_registry()).classes
    classes = [document, *(cls for known in roles.values() for cls in known.values())]
    references, schema = models_json_schema([(cls, "validation") for cls in classes])
    definitions = schema["$defs"]

    def name(cls: type[BaseModel]) -> str:
        return str(references[cls, "validation"]["$ref"].rpartition("/")[2])

    for role, known in roles.items():
        for kind, cls in known.items():
            entry = definitions[name(cls)]
            entry["properties"] = {"kind": {"const": kind}, **entry.get("properties", {})}
            entry["required"] = ["kind", *entry.get("required", [])]
            for option, annotation in option_types(cls).items():
                if has_items(annotation):
                    entry["properties"][option] = _or_text(entry["properties"][option])
        bare = [k for k, cls in known.items() if definitions[name(cls)]["required"] == ["kind"]]
        mappings = [references[cls, "validation"] for cls in known.values()]
        definitions[role] = {"anyOf": [{"enum": bare}, *mappings]}
    for short in {Priors.__name__, DataSpec.__name__} & definitions.keys():
        definitions[short] = {"anyOf": [definitions[short], _TEXT]}
    top = definitions.pop(name(document))
    draft = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return dict(_link_roles(draft | top | {"$defs": definitions}))


def _or_text(schema: dict[str, Any]) -> dict[str, Any]:
    """Text may stand for groups, as the name of a set, and for items, as a range or pattern."""
    if isinstance(inner := schema.get("additionalProperties"), dict):
        schema = schema | {"additionalProperties": _or_text(inner)}
    return {"anyOf": [schema, _TEXT]}


def _link_roles(node: Any) -> Any:
    if isinstance(node, list):
        return [_link_roles(part) for part in node]
    if not isinstance(node, dict):
        return node
    linked = {key: _link_roles(part) for key, part in node.items() if key != "x-role"}
    return linked | {"$ref": f"#/$defs/{node['x-role']}"} if "x-role" in node else linked
