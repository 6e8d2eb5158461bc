"""From what a user asks for, a spec and arguments that amend it, to a plan."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike
from typing import Any

from irtcmp.comparison.plan import Plan, make_plan
from irtcmp.errors import InputError
from irtcmp.spec import ComparisonSpec, load_spec, resolve
from irtcmp.spec.document import Source


def plan_request(
    source: Source | None, data: Any = None, plugins: Iterable[Any] = (), **fields: Any
) -> Plan:
    """`fields` that are not None replace the spec's. `data` is a table or its path, or a mapping
    that stands for the spec's `data` section. `reading` amends that section.
    """
    reading = fields.pop("reading", None) or {}
    if isinstance(data, Mapping):
        fields["data"], data = data, None
    changes = {name: value for name, value in fields.items() if value is not None}
    spec = _amended(source, changes, list(plugins))
    if reading:
        spec = _amended(spec, {"data": dict(spec.data) | reading}, [])
    responses, models = resolve(spec, data)
    plan = make_plan(responses, models, spec.backends, spec.indices or None, spec.rule, spec.seed)
    return replace(
        plan, reading=spec.data.model_dump(mode="json", exclude={"path"}, exclude_defaults=True)
    )


def _amended(source: Source | None, changes: dict[str, Any], plugins: list[Any]) -> ComparisonSpec:
    if source is None or isinstance(source, Mapping):
        return load_spec({**(source or {}), **changes}, plugins)
    if not isinstance(source, str | PathLike | ComparisonSpec):
        raise InputError(
            f"a spec is a path, a mapping or a ComparisonSpec, not a {type(source).__name__}; "
            "give responses as data=..."
        )
    spec = load_spec(source, plugins)
    if not changes:
        return spec
    if isinstance(backends := changes.get("backends"), list):  # A bare name keeps its options.
        own = {backend.kind: backend for backend in reversed(spec.backends)}
        changes["backends"] = [own.get(b, b) if isinstance(b, str) else b for b in backends]
    base = {"models": spec.models, "groups": spec.groups, "plugins": spec.plugins}
    checked = load_spec(base | changes, plugins)
    return spec.model_copy(update={name: getattr(checked, name) for name in changes})
