"""The orchestrator: plan a model x backend x index grid, run it, and judge the results.

    plan = make_plan(responses, models, backends, indices, rule, seed)
    comparison = run_plan(plan, Store(), jobs=1)

That runs in memory; a `RunDirectory` is a store that keeps files. `run_plan` is `fill_grid`, which
fits and computes, and then `conclude`. A study's replications need only the first.
"""

from irtcmp.comparison.crew import Watcher, thread_count
from irtcmp.comparison.directory import RunDirectory, open_comparison
from irtcmp.comparison.folder import Folder
from irtcmp.comparison.plan import Plan, make_plan
from irtcmp.comparison.records import (
    Agreement,
    Column,
    DataSummary,
    Decision,
    FitResult,
    Headline,
    IndexResult,
    TestResult,
)
from irtcmp.comparison.request import plan_request
from irtcmp.comparison.result import Comparison
from irtcmp.comparison.running import fill_grid, run_plan
from irtcmp.comparison.store import Store

__all__ = [
    "Agreement",
    "Column",
    "Comparison",
    "DataSummary",
    "Decision",
    "FitResult",
    "Folder",
    "Headline",
    "IndexResult",
    "Plan",
    "RunDirectory",
    "Store",
    "TestResult",
    "Watcher",
    "fill_grid",
    "make_plan",
    "open_comparison",
    "plan_request",
    "run_plan",
    "thread_count",
]
