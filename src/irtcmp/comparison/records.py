"""The cells of a comparison: plain records, as results.json holds them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from irtcmp.plugin import IndexValue, Test

Status: TypeAlias = Literal["ok", "unreliable", "unsupported", "failed"]
"""Every status but "ok" comes with a `reason`."""


@dataclass(frozen=True)
class DataSummary:
    """What was read. `categories` has each item's labels; `notes` the recodings and omissions."""

    n_persons: int
    n_rows: int
    n_observed: int
    categories: Mapping[str, tuple[str, ...]]
    notes: tuple[str, ...]
    digest: str

    def __str__(self) -> str:
        sizes = sorted({len(labels) for labels in self.categories.values()})
        span = str(sizes[0]) if len(sizes) == 1 else f"{sizes[0]} to {sizes[-1]}"
        missing = 1 - self.n_observed / (self.n_persons * len(self.categories))
        share = f"{missing:.1%} of" if missing >= 0.001 else "under 0.1% of" if missing else "no"
        return (
            f"{self.n_persons:,} persons, {len(self.categories):,} items with {span} categories, "
            f"{share} responses missing"
        )


@dataclass(frozen=True)
class FitResult:
    """One model on one backend. `Comparison.fit` gives the fit itself.

    Attributes:
        backend: Its kind, numbered if the comparison has that kind twice.
        method: "posterior", "ml" or "map"; None if there is no fit.
        notes: What a reader should know of the model and its estimate, a sentence each.
        info: The backend's facts about the run, with `chains` and `draws` for a posterior.
        key: A hash of all that the fit depends on.
        file: Its netCDF file, relative to the run directory.
        reused: Whether an earlier run had finished it.
        inspected: What the caller's `inspect` made of the fit.
    """

    model: str
    backend: str
    status: Status
    reason: str | None = None
    n_parameters: int = 0
    method: str | None = None
    loglik: float | None = None
    loglik_error: float | None = None
    seconds: float = 0.0
    notes: tuple[str, ...] = ()
    info: Mapping[str, Any] = field(default_factory=dict)
    key: str | None = None
    file: str | None = None
    reused: bool = False
    inspected: Any = None


@dataclass(frozen=True)
class Column:
    """An index on a backend: the values that may be compared with each other.

    Attributes:
        index: Its kind.
        focus: "conditional", "integrated" or "marginal", where the index has a focus.
        label: Its name in tables, unique within the comparison.
        scale: "log" if higher is better, "deviance" if lower is, else "absolute".
    """

    backend: str
    index: str
    focus: str | None
    label: str
    scale: str


@dataclass(frozen=True)
class IndexResult:
    """One index of one fit.

    Attributes:
        result: None if the status is "unsupported" or "failed".
        difference: The value minus the column's best, on the index's scale, with its errors.
        weight: The model's stacking weight, for LOO.
        note: Set if the value comes from a longer run than the saved fit.
        key: A hash of all that the value depends on.
    """

    model: str
    column: Column
    status: Status
    reason: str | None = None
    result: IndexValue | None = None
    difference: float | None = None
    difference_se: float | None = None
    difference_mcse: float | None = None
    weight: float | None = None
    note: str | None = None
    key: str | None = None


@dataclass(frozen=True)
class TestResult:
    """A test of two fits against each other."""

    column: Column
    test: Test


@dataclass(frozen=True)
class Decision:
    """The verdict of one column.

    Attributes:
        winner: None if there is none, or if it would rest on an unreliable fit.
        reason: A sentence that says how sure the answer is.
        at_face_value: The winner if unreliable fits are taken as they are.
        settled: False if too few models have values, or if unreliable fits decide the matter.
        needs_draws: Whether only Monte Carlo error stands in the way of another verdict.
    """

    column: Column
    winner: str | None
    reason: str
    at_face_value: str | None = None
    settled: bool = True
    needs_draws: bool = False


@dataclass(frozen=True)
class Headline:
    """The comparison's answer: a short `sentence`, its `reason`, and what qualifies it.

    `column` is the one that it rests on; None if no column could give a verdict.
    """

    winner: str | None
    sentence: str
    reason: str
    column: Column | None = None
    caveats: tuple[str, ...] = ()


@dataclass(frozen=True)
class Agreement:
    """How near two backends' estimates of one model are.

    Attributes:
        largest_gap: The largest difference between estimates; `parameter` is where.
        median_gap_in_sd, largest_gap_in_sd: In posterior SDs, if either backend gives draws.
        largest_z: The largest difference over its Monte Carlo error, if both give draws.
    """

    model: str
    first: str
    second: str
    parameter: str
    largest_gap: float
    median_gap_in_sd: float | None = None
    largest_gap_in_sd: float | None = None
    largest_z: float | None = None
