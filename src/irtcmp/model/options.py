"""The base of all plugins: a plugin is its options."""

from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, SerializerFunctionWrapHandler, model_serializer


class Options(BaseModel):
    """An immutable record that refuses unknown keys."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        defer_build=True,
    )


class Plugin(Options):
    """Something that a spec names by `kind`. Its fields are the options beside that name."""

    model_config = ConfigDict(ignored_types=(set, frozenset))  # So `needs = {...}` is no option.

    kind: ClassVar[str]

    @model_serializer(mode="wrap")
    def _with_kind(self, fields: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {"kind": self.kind, **fields(self)}
