"""Load a document from a YAML file or a mapping, reporting all its mistakes at once."""

from collections.abc import Iterable, Mapping
from functools import reduce
from numbers import Real
from operator import getitem
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, TypeAlias, TypeVar

from pydantic import BaseModel, Field, PrivateAttr, ValidationError

from irtcmp.data.options import Names, as_list
from irtcmp.data.problems import Keys, Problem
from irtcmp.errors import InputError
from irtcmp.registry import load_registry
from irtcmp.spec.fields import Context, OneOrMore, Section, SpecPath
from irtcmp.spec.messages import explain, locate
from irtcmp.spec.source import MAX_DEPTH, Origin, read_yaml

Source: TypeAlias = str | PathLike[str] | Mapping[str, Any] | BaseModel
M = TypeVar("M", bound=BaseModel)


class Document(Section):
    """The top of a spec."""

    plugins: Annotated[list[SpecPath], OneOrMore] = Field(default_factory=list)
    """Python files with plugins, relative to the spec."""
    groups: dict[str, dict[str, Names]] = Field(default_factory=dict)
    """Named sets of item groups. A structure takes a set's name in place of its groups."""

    _origin: Origin = PrivateAttr(default_factory=Origin)

    @property
    def origin(self) -> Origin:
        """`origin.error(problems)` gives later problems their file and line."""
        return self._origin


class Draft:
    """A document's content before validation, with what is needed to validate it."""

    def __init__(self, source: Source, plugins: Iterable[Any] = ()) -> None:
        self.problems: list[Problem]
        if isinstance(source, str | PathLike):
            self.content, self.origin, self.problems = read_yaml(Path(source))
        else:
            self.content, self.origin, self.problems = _plain(source), Origin(), []
        if not isinstance(self.content, dict):
            place = self.origin.file or "the spec"
            raise InputError(f"{place} should be a mapping, with lines such as `models: ...`")
        folder = self.origin.file.parent if self.origin.file else Path()
        listed = as_list(self.content.get("plugins"))
        files = [
            (folder / file).absolute()
            for file in (listed if isinstance(listed, list) else [])
            if isinstance(file, str | PathLike)
        ]
        try:
            registry = load_registry([*plugins, *files])
        except InputError as error:
            if not any(file.name in str(error) for file in files):
                raise
            raise self.origin.error([Problem(str(error), ("plugins",))]) from error
        groups = self.content.get("groups")
        self.context = Context(registry, folder, groups if isinstance(groups, dict) else {})

    def validate(self, cls: type[M]) -> M | None:
        """The document; or None, with the reasons in `problems`."""
        while True:
            try:
                document = cls.model_validate(self.content, context=self.context)
            except ValidationError as failure:
                errors = failure.errors(include_url=False)
                names = [locate(self.content, e) for e in errors if e["type"] == "string_type"]
                if sum(map(self._restore_text, names)):
                    continue
                self.problems += explain(errors, cls, self.content, self.context)
                return None
            if isinstance(document, Document):
                document._origin = self.origin
            return None if self.problems else document

    def _restore_text(self, keys: Keys) -> bool:
        """Where a name was expected and YAML saw a number, as in 01, take it as it was typed."""
        if not keys:
            return False
        parent = reduce(getitem, keys[:-1], self.content)
        value, mark = parent[keys[-1]], self.origin.marks.get(keys)
        if not (isinstance(value, Real) or (value is None and mark and mark.typed)):
            return False
        parent[keys[-1]] = mark.typed if mark else str(value)
        return True


def load_document(cls: type[M], source: Source, plugins: Iterable[Any] = ()) -> M:
    """`source` as a `cls`. `plugins` are loaded beside those that the document lists."""
    if isinstance(source, cls):
        return source
    draft = Draft(source, plugins)
    if (document := draft.validate(cls)) is None:
        raise draft.origin.error(draft.problems)
    return document


def _plain(value: Any, depth: int = 0) -> Any:
    """A copy made of dicts and lists, so that the caller's own is never changed."""
    if depth > MAX_DEPTH:
        raise InputError(f"the spec nests values more than {MAX_DEPTH} deep")
    if isinstance(value, Mapping):
        return {str(key): _plain(part, depth + 1) for key, part in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(part, depth + 1) for part in value]
    return value
