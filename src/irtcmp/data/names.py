"""Items by name, by range (A1..A5) and by pattern (A*)."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

from irtcmp.data.problems import Keys, Problem, hint
from irtcmp.data.text import tidy
from irtcmp.errors import InputError

_ID = r"((person|subject|respondent|response|participant|student|case|user|record|p|s)_?)?id"
_ID_NAME = re.compile(rf"{_ID}|.*_id|person|subject|respondent|participant|case|rownames")
_BACKGROUND = re.compile(
    r"id_.*|row|index|no|nr|unnamed.*|age(_.*|group)?|sex|gender|(fe)?male|educ(ation)?|race"
    r"|ethnicity|country|language|region|site|school|class|grade|group|condition|cohort|wave"
    r"|booklet|form|version|year|month|day|(start|end|recorded)?_?(date|time)|timestamp"
    r"|duration.*|progress|finished|status|consent|(sampling_|case_)?weights?|wt|filter_.*"
    r"|(.*_)?(total|sum|mean)(_.*)?|score|item|comments?|notes?"
)


def is_id(name: str) -> bool:
    """By a usual name, or by an ending as in RespID."""
    return bool(_ID_NAME.fullmatch(_snake(name)) or re.search(r"[a-z]I[Dd]$", name))


def is_background(name: str) -> bool:
    """Whether the name is that of an id, a demographic or a survey tool's bookkeeping."""
    if stem_and_number(name) and not name.casefold().startswith("unnamed"):
        return False
    return is_id(name) or _BACKGROUND.fullmatch(_snake(name)) is not None


def _snake(name: str) -> str:
    return re.sub(r"[ .-]", "_", name.casefold())


@lru_cache(maxsize=2**15)
def stem_and_number(name: str) -> tuple[str, int] | None:
    """("A", 1) for A1, and for A1r or A1_R, as reversed items are often called."""
    match = re.fullmatch(r"(.*?)([0-9]{1,9})(?:[_.]?(?:r|R|rev))?", name[:200])
    return (match[1], int(match[2])) if match else None


def series(names: Iterable[str]) -> dict[str, list[str]]:
    """Per stem, the names that differ only in their number, where there are several."""
    found: dict[str, list[str]] = {}
    for name in names:
        if parts := stem_and_number(name):
            found.setdefault(parts[0], []).append(name)
    return {stem: members for stem, members in found.items() if len(members) > 1}


class NameFinder:
    """Expands entries into `names`. An entry that names nothing is added to `problems`."""

    def __init__(self, names: Iterable[str], where: str = "the data") -> None:
        self.names = list(names)
        self.where = where
        self.problems: list[Problem] = []
        self._position = {name: j for j, name in enumerate(self.names)}

    def find(self, entry: str, keys: Keys) -> list[str]:
        try:
            return self._expand(tidy(entry))
        except InputError as error:
            self.problems.append(Problem(str(error), keys))
            return []

    def find_all(self, entries: Sequence[str], keys: Keys) -> list[str]:
        return [name for k, entry in enumerate(entries) for name in self.find(entry, (*keys, k))]

    def _expand(self, entry: str) -> list[str]:
        if entry in self._position:
            return [entry]
        if ".." in entry:
            first, _, last = entry.partition("..")
            return self._range(self._known(first.strip()), self._known(last.strip()))
        if "*" in entry or "?" in entry:
            pattern = entry.replace("[", "[[]")
            found = [n for n in self.names if fnmatchcase(n, pattern) and not is_background(n)]
            if not found:
                raise InputError(f"no item in {self.where} matches {entry!r}")
            return found
        return [self._known(entry)]

    def _known(self, name: str) -> str:
        if name not in self._position:
            raise InputError(f"there is no {name!r} in {self.where}{hint(name, self.names)}")
        return name

    def _range(self, first: str, last: str) -> list[str]:
        """By number if the ends share a stem; else the columns from one end to the other."""
        low, high = stem_and_number(first), stem_and_number(last)
        if low and high and low[0] == high[0]:
            numbered = sorted((p, name) for name in self.names if (p := stem_and_number(name)))
            found = [name for parts, name in numbered if low <= parts <= high]
        else:
            found = self.names[self._position[first] : self._position[last] + 1]
        if not found:
            raise InputError(f"the range runs backwards; write {last}..{first}")
        return found
