"""The JSON Schema of a study's spec, with the short forms that are filled in before validation."""

from typing import Any

from irtcmp.registry import Registry
from irtcmp.spec import json_schema
from irtcmp.studies.spec import StudySpec

_VARIABLE = {"type": "string", "pattern": r"^\$"}


def study_schema(registry: Registry | None = None) -> dict[str, Any]:
    """A set of groups may be a number, a truth a model's name, and any value a `$variable`."""
    schema = json_schema(registry, StudySpec)
    keys, definitions = schema["properties"], schema["$defs"]
    groups = keys["groups"]
    groups["additionalProperties"] = {
        "anyOf": [groups["additionalProperties"], {"type": "integer"}]
    }
    definitions["TruthSpec"].pop("required")
    definitions["TruthSpec"] = {"anyOf": [definitions["TruthSpec"], {"type": "string"}]}
    return dict(_with_variables(schema))


def _with_variables(schema: Any) -> Any:
    """Lets a variable stand for each value that the schema, or any part of it, describes."""
    if not isinstance(schema, dict):
        return schema

    def or_variable(part: Any) -> Any:
        return {"anyOf": [_with_variables(part), _VARIABLE]} if isinstance(part, dict) else part

    changed = dict(schema)
    for keyword, part in schema.items():
        if keyword in ("properties", "$defs"):
            changed[keyword] = {name: or_variable(each) for name, each in part.items()}
        elif keyword in ("items", "additionalProperties"):
            changed[keyword] = or_variable(part)
        elif keyword in ("anyOf", "oneOf"):  # A variable matches every choice, so not `oneOf`.
            del changed[keyword]
            changed["anyOf"] = [_with_variables(each) for each in part]
    return changed
