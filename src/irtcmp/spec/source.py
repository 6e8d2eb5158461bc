"""YAML as plain Python values, with the line and the spelling of each."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from irtcmp.data.problems import Keys, Problem, Problems
from irtcmp.data.sheets import decode
from irtcmp.data.sources import check_file
from irtcmp.errors import InputError

MAX_BYTES = 250_000
MAX_VALUES = 200_000  # With every alias written out.
MAX_DEPTH = 40


class Mark(NamedTuple):
    line: int
    typed: str | None = None  # A scalar's text.


@dataclass(frozen=True)
class Origin:
    """Where a document was written. It plays no part in whether two documents are equal."""

    file: Path | None = field(default=None, compare=False)
    marks: Mapping[Keys, Mark] = field(default_factory=dict, compare=False, repr=False)

    def line(self, keys: Keys) -> int:
        """The line of the value, or else of the nearest value around it."""
        around = (keys[:n] for n in range(len(keys), -1, -1))
        return next((self.marks[k].line for k in around if k in self.marks), 1)

    def written_at(self, keys: Keys) -> Keys:
        """The keys under `groups`, if these lead through the name of a set of groups."""
        for n in range(1, len(keys)):
            name = self.marks[keys[:n]].typed if keys[:n] in self.marks else None
            if name and ("groups", name, keys[n]) in self.marks:
                return ("groups", name, *keys[n:])
        return keys

    def error(self, problems: Iterable[Problem]) -> Problems:
        """The problems in the file's order, each with its file and line."""
        if self.file is None:
            return Problems(problems)
        ordered = [Problem(message, self.written_at(keys)) for message, keys in problems]
        ordered.sort(key=lambda p: (not p.keys, self.line(p.keys)))
        return Problems(
            Problem(f"{self.file}, line {self.line(p.keys)}: {p}") if p.keys else p for p in ordered
        )


def read_yaml(path: Path) -> tuple[Any, Origin, list[Problem]]:
    """The file's content and origin, and any keys that it gives twice."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import MarkedYAMLError, YAMLError

    try:
        check_file(path, MAX_BYTES)
        text = decode(path.read_bytes(), str(path)).replace("\N{NO-BREAK SPACE}", " ")
        root = YAML(typ="safe", pure=True).compose(text)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None
    except MarkedYAMLError as error:
        raise _syntax_error(path, text, error) from None
    except (YAMLError, AssertionError) as error:  # ruamel asserts the version of YAML.
        raise InputError(f"{path} is not valid YAML: {error}") from None
    except RecursionError:
        raise InputError(f"{path} nests values more than {MAX_DEPTH} deep") from None
    builder = _Builder(path)
    content = None if root is None else builder.build(root, (), root.start_mark.line + 1)
    return content, Origin(path, builder.marks), builder.problems


def _syntax_error(path: Path, text: str, error: Any) -> InputError:
    line = (error.problem_mark or error.context_mark).line + 1
    cause = error.problem or error.context
    if "\t" in text.split("\n")[line - 1]:
        cause = "indent with spaces, not tabs"
    elif "alias" in f"{error.context} {cause}":
        cause += '; a pattern that starts with * needs quotes, as in "*_r"'
    elif error.context_mark and error.context_mark.line + 1 != line:
        cause += f" ({error.context} from line {error.context_mark.line + 1})"
    return InputError(f"{path}, line {line}: this is not valid YAML: {cause}")


class _Builder:
    """Walks the parser's nodes. Keys are always text; no tag can make any other object."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.marks: dict[Keys, Mark] = {}
        self.problems: list[Problem] = []
        self.n_values = 0

    def build(self, node: Any, keys: Keys, line: int) -> Any:
        self._count(len(keys), line, len(node.value) // 100 if node.id == "scalar" else 0)
        self.marks[keys] = Mark(line, node.value if node.id == "scalar" else None)
        if not node.tag.startswith("tag:yaml.org,2002:") or "python" in node.tag:
            raise self._error(line, f"a spec takes no tags, such as {node.tag}; quote the text")
        if node.id == "scalar":
            return _scalar(node.tag.rpartition(":")[2], node.value)
        if node.id == "sequence":
            return [
                self.build(child, (*keys, k), child.start_mark.line + 1)
                for k, child in enumerate(node.value)
            ]
        pairs = self._pairs(node, keys, len(keys)).items()
        return {key: self.build(child, (*keys, key), at) for key, (child, at) in pairs}

    def _pairs(self, node: Any, keys: Keys, depth: int) -> dict[str, tuple[Any, int]]:
        """Per key, its value's node and its line, with those that `<<` merges in."""
        if node.id != "mapping":
            raise self._error(node.start_mark.line + 1, "only a mapping can be merged with <<")
        own: dict[str, tuple[Any, int]] = {}
        merged: dict[str, tuple[Any, int]] = {}
        for key, child in node.value:
            line = key.start_mark.line + 1
            self._count(depth, line)
            if key.id != "scalar":
                raise self._error(line, "a key must be a name; put quotes around it")
            if key.tag.endswith(":merge"):
                for other in child.value if child.id == "sequence" else [child]:
                    self._count(depth, line)
                    merged = self._pairs(other, keys, depth + 1) | merged
                continue
            if key.value in own:
                message = f"{key.value!r} is given twice, first in line {own[key.value][1]}"
                self.problems.append(Problem(message, (*keys, key.value)))
            own[key.value] = child, line
        return merged | own

    def _count(self, depth: int, line: int, extra: int = 0) -> None:
        self.n_values += 1 + extra
        if depth > MAX_DEPTH:
            raise self._error(line, f"values nest more than {MAX_DEPTH} deep")
        if self.n_values > MAX_VALUES:
            raise self._error(line, f"its aliases expand past the limit of {MAX_VALUES:,} values")

    def _error(self, line: int, message: str) -> InputError:
        return InputError(f"{self.path}, line {line}: {message}")


def _scalar(tag: str, typed: str) -> Any:
    """Decimal numbers, true, false and null. Dates and all else stay as typed."""
    try:
        if tag in ("int", "float"):
            return int(typed) if tag == "int" else float(typed)
    except ValueError:
        return typed
    return {"bool": typed.lower() == "true", "null": None}.get(tag, typed)
