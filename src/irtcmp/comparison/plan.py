"""Lay out the grid before anything is fitted, and refuse what cannot be done."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil

from irtcmp.comparison.records import Column, DataSummary
from irtcmp.errors import InputError
from irtcmp.fits.description import model_options
from irtcmp.indices import irtcmp_indices
from irtcmp.plugin import Backend, Index, Model, Responses, Rule
from irtcmp.plugin.passes.integrated import most_kept_bytes

# Those that a backend can feed are computed when no index is asked for.
_DEFAULT_INDICES: Sequence[tuple[str, Any]] = (
    ("loo", "integrated"),
    ("lpml", "integrated"),
    ("loo", "marginal"),
    ("loo", "conditional"),  # It needs no integration, so it serves any number of factors.
    ("aic", None),
    ("bic", None),
    ("lrt", None),
)
_PRODUCTS = {
    "draws": "posterior draws",
    "traits": "draws of the traits",
    "maximum": "a maximum of the likelihood",
}
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


@dataclass(frozen=True, eq=False)
class Cell:
    """One model on one backend.

    Attributes:
        label: The backend's name in results.
        unsupported: Why it cannot be fitted, if it cannot.
        columns: Per index of this backend, why it cannot be computed, or None.
    """

    model: Model
    backend: Backend
    label: str
    unsupported: str | None
    columns: Mapping[Column, str | None]

    @property
    def name(self) -> str:
        return f"{self.model.name} on {self.label}"

    @property
    def wanted(self) -> list[Column]:
        return [column for column, obstacle in self.columns.items() if obstacle is None]


@dataclass(frozen=True, eq=False)
class Plan:
    """The whole grid. `cells` run by model, then backend. `reading` holds the data options."""

    responses: Responses
    cells: tuple[Cell, ...]
    indices: Mapping[Column, Index]
    rule: Rule
    seed: int
    reading: Mapping[str, Any] = field(default_factory=dict)

    @property
    def data(self) -> DataSummary:
        read = self.responses
        categories = dict(zip(read.items, read.categories))
        return DataSummary(
            read.n_persons, read.n_rows, read.n_observed, categories, read.notes, read.digest
        )

    @property
    def settings(self) -> dict[str, Any]:
        models = {cell.model.name: cell.model for cell in self.cells}
        backends = {cell.label: cell.backend for cell in self.cells}
        indices = {column.label: index for column, index in self.indices.items()}
        return {
            "data": self.reading,
            "models": {name: model_options(model) for name, model in models.items()},
            "backends": {name: each.model_dump(mode="json") for name, each in backends.items()},
            "indices": {name: each.model_dump(mode="json") for name, each in indices.items()},
            "rule": self.rule.model_dump(mode="json"),
            "seed": self.seed,
        }

    def fits_at_once(self) -> int:
        """How many of the largest fits this machine's memory holds. Refuses if not even one."""
        needs = {
            cell: cell.backend.memory(cell.model, self.responses)
            for cell in self.cells
            if not cell.unsupported
        }
        largest, free = max(needs, key=needs.__getitem__), _free_memory()
        if needs[largest] > free:
            raise InputError(
                f"{largest.name} needs about {needs[largest] / 1e9:,.1f} GB of memory, and "
                f"{free / 1e9:,.1f} GB are free; ask for fewer draws or chains, use fewer persons "
                "or factors, or fit it by em"
            )
        terms = most_kept_bytes(self.responses.codes.size)
        return max(free // (needs[largest] + terms), 1)


def make_plan(
    responses: Responses,
    models: Sequence[Model],
    backends: Sequence[Backend],
    indices: Sequence[Index] | None,
    rule: Rule,
    seed: int = 0,
) -> Plan:
    """Ask each backend and index what it cannot do. `indices=None` takes the usual ones."""
    for name, times in Counter(model.name for model in models).items():
        if times > 1:
            raise InputError(f"{times} models are named {name!r}")
    labelled = _labelled([(backend.kind, backend) for backend in backends])
    offered = _default_indices() if indices is None else indices
    named = _labelled([(index.label, index) for index in offered])
    columns = {
        Column(label, index.kind, index.focus, name, index.scale): index
        for label, backend in labelled.items()
        for name, index in named.items()
        if indices is not None or index.needs <= backend.provides
    }
    cells = []
    for model in models:
        for label, backend in labelled.items():
            refusal = backend.unsupported(model, responses)
            obstacles = {
                column: refusal or _lacking(index, backend, label) or index.unsupported(model)
                for column, index in columns.items()
                if column.backend == label
            }
            cells.append(Cell(model, backend, label, refusal, obstacles))
    if all(cell.unsupported for cell in cells):
        reasons = "".join(f"\n  {cell.name}: {cell.unsupported}" for cell in cells)
        raise InputError(f"no model can be fitted{reasons}")
    return Plan(responses, tuple(cells), columns, rule, seed)


def _default_indices() -> list[Index]:
    classes = {cls.kind: cls for cls in irtcmp_indices()}
    return [classes[kind](focus=focus) for kind, focus in _DEFAULT_INDICES]


def _labelled(plugins: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    """By name, without repeats. A name that comes again with other options gets a number."""
    table: dict[str, Any] = {}
    times: Counter[str] = Counter()
    for name, plugin in plugins:
        if plugin not in table.values():
            times[name] += 1
            table[name if times[name] == 1 else f"{name}-{times[name]}"] = plugin
    return table


def _lacking(index: Index, backend: Backend, label: str) -> str | None:
    for product, words in _PRODUCTS.items():
        if product in index.needs - backend.provides:
            return f"needs {words}, which {label} does not give"
    return None


def _free_memory() -> int:
    free = int(psutil.virtual_memory().available)
    with suppress(OSError, ValueError):  # No container, or one without a limit.
        free = min(free, int(_CONTAINER_LIMIT.read_text()))
    return free
