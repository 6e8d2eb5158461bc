"""What the rules' sentences have in common."""

from collections.abc import Sequence

from irtcmp.plugin import Candidate, Difference, Index, Verdict


def trivial_verdict(index: Index, candidates: Sequence[Candidate]) -> Verdict | None:
    """The verdict where there is nothing to compare."""
    if index.scale == "absolute":
        return Verdict(None, f"{index.label} describes each model's fit and picks no winner.")
    if not candidates:
        return Verdict(None, f"No model has a value of {index.label}.")
    if len(candidates) == 1:
        return Verdict(None, f"Only {candidates[0].name} has a value of {index.label}.")
    return None


def described(gap: Difference) -> str:
    """Its size and errors, such as "41.2 (standard error 9.8, Monte Carlo error 0.7)"."""
    errors = {"standard error": gap.se, "Monte Carlo error": gap.mcse}
    if (gap.integration_error or 0.0) > abs(gap.value) / 10:
        errors["integration error"] = gap.integration_error
    known = ", ".join(f"{name} {_rounded(error)}" for name, error in errors.items() if error)
    return _rounded(abs(gap.value)) + (f" ({known})" if known else "")


def _rounded(x: float) -> str:
    return f"{x:,.1f}" if x >= 1 else f"{x:.2f}"
